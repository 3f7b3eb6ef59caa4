/* Reading a JPEG that has several scans, and stopping at those that a small picture needs. */
#ifndef STIPPLE_CODEC_JPEG_SCANS_H
#define STIPPLE_CODEC_JPEG_SCANS_H

#include "codec/jpeg/faults.h"
#include "codec/span.h"

/* Both need libjpeg's buffered-image mode. The first reads enough for `short_side` pixels. */
stipple_status scans_read_enough(j_decompress_ptr jpeg, uint32_t short_side, stipple_error *error);

/* Finds out whether the scans that were not needed are all in the file. */
stipple_status scans_check_rest(j_decompress_ptr jpeg, struct span file, stipple_error *error);

#endif
