/* Reading a JPEG that has several scans, and stopping at those that a small picture needs. */
#ifndef STIPPLE_CODEC_JPEG_SCANS_H
#define STIPPLE_CODEC_JPEG_SCANS_H

#include "codec/jpeg/faults.h"

#include <stdint.h>

/* Both need libjpeg's buffered-image mode. This reads enough for `short_side` pixels. */
stipple_status scans_read_enough(j_decompress_ptr jpeg, uint32_t short_side, stipple_error *error);

/* Reads every scan, and fails unless they make the whole picture. */
stipple_status scans_read_all(j_decompress_ptr jpeg, stipple_error *error);

#endif
