/* What the files that call libjpeg share. */
#ifndef STIPPLE_CODEC_FORMATS_JPEG_INTERNAL_H
#define STIPPLE_CODEC_FORMATS_JPEG_INTERNAL_H

#include "codec/format.h"
#include "codec/span.h"
#include "common/error.h"
#include "image/planes.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Turns libjpeg's errors, and the warnings that mean lost pixels, into a status and a longjmp. */

#include <jpeglib.h>

#include <jerror.h>

struct error_handler {
    struct jpeg_error_mgr manager;
    jmp_buf escape; /* for the caller to set */
    stipple_status status;
    stipple_error *error;
    bool ran_out; /* the file ended before its end marker */
};

/* Gives the value for a libjpeg object's `err`. */
struct jpeg_error_mgr *error_handler_start(struct error_handler *handler, stipple_error *error);

stipple_status fail_truncated(stipple_error *error);

/* Reading a JPEG that has several scans, and stopping at those that a small picture needs. */

/* Both need libjpeg's buffered-image mode. This reads enough for `short_side` pixels. */
stipple_status scans_read_enough(j_decompress_ptr jpeg, uint32_t short_side, stipple_error *error);

/* Reads every scan, and fails unless they make the whole picture. */
stipple_status scans_read_all(j_decompress_ptr jpeg, stipple_error *error);

/*
 * Decoding a large JPEG of several scans from the means of its blocks alone.
 *
 * libjpeg holds all 64 coefficients of every block until the last scan, which is 3 to 6 bytes a pixel. When
 * the means are enough, it is given only their scans, and storage that keeps one coefficient a block. A
 * file with a scan for each colour needs no more than that either, for what is shown at a pixel a block.
 */

/* Whether the means of the blocks give `short_side` pixels. Call it after the header has been read. */
bool dc_is_enough(j_decompress_ptr jpeg, uint32_t short_side);

/* Copies a file, less its scans of detail. */
stipple_status dc_extract(struct span file, struct buffer *dc_scans, stipple_error *error);

/*
 * Call it after jpeg_calc_output_dimensions, for a file that dc_extract made, or for a sequential one that
 * is decoded at an eighth of its size. Gives the bytes that will be stored.
 */
uint64_t dc_use_small_storage(j_decompress_ptr jpeg);

/* A JPEG's own luma and chroma, with no conversion to RGB and back. */

/* Sets the steps and, if `wants_pixels`, the planes. Sets neither unless coded as luma and chroma. */
stipple_status jpeg_read_planes(struct span file, bool wants_pixels, struct sink *sink, struct planes *planes,
                                stipple_error *error);

#endif
