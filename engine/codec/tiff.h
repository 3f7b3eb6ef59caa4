/* The directories of a TIFF file, which is what most RAW files are. */
#ifndef STIPPLE_CODEC_TIFF_H
#define STIPPLE_CODEC_TIFF_H

#include "codec/format.h"

enum tiff_kind {
    TIFF_PLAIN,
    TIFF_RAW,
    TIFF_CUT_OFF /* the bytes end before they tell */
};

enum tiff_kind tiff_identify(struct span file);

/* Hashes the strips or tiles of sensor data. False if it finds none, as in a file of another form. */
bool tiff_add_sensor_data(struct span file, struct container *container);

#endif
