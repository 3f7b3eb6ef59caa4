/* Tiny copies of frames, for telling whether the exposure has settled and whether anything has moved. */
#ifndef STIPPLE_CAMERA_SEGMENT_GLIMPSE_H
#define STIPPLE_CAMERA_SEGMENT_GLIMPSE_H

#include "image/image.h"

#include <stdbool.h>
#include <stddef.h>

#define GLIMPSE_SIDE 24

struct glimpse {
    uint8_t rgb[3 * GLIMPSE_SIDE * GLIMPSE_SIDE];
};

stipple_status glimpse_make(const struct image *image, struct glimpse *glimpse, stipple_error *error);

bool glimpse_is_black(const struct glimpse *glimpse);

/* By more than noise, compression and flicker explain. */
bool glimpses_differ(const struct glimpse *a, const struct glimpse *b);

/* Of each channel. An object that moves changes one of the two, and exposure changes both. */
struct exposure {
    int mean[3];
    int bright[3]; /* the level that a twentieth of the picture passes */
};

struct exposure exposure_of(const struct glimpse *glimpse);

/* How many of a stream's first frames are exposed unlike all those of their last third. */
size_t exposure_count_warm_up(const struct exposure *exposures, size_t count);

#endif
