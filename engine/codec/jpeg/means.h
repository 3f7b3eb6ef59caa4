/*
 * Decoding a large JPEG of several scans from the means of its blocks alone.
 *
 * libjpeg holds all 64 coefficients of every block until the last scan, which is 3 to 6 bytes a pixel. When
 * the means are enough, it is given only their scans, and storage that keeps one coefficient a block. A
 * file with a scan for each colour needs no more than that either, for what is shown at a pixel a block.
 */
#ifndef STIPPLE_CODEC_JPEG_MEANS_H
#define STIPPLE_CODEC_JPEG_MEANS_H

#include "codec/jpeg/faults.h"
#include "codec/span.h"

/* Given a file whose header has been read. */
bool means_are_enough(j_decompress_ptr jpeg, uint32_t short_side);

/* Copies a file, less its scans of detail. */
stipple_status means_extract(struct span file, struct buffer *means, stipple_error *error);

/*
 * Call it after jpeg_calc_output_dimensions, for a file that means_extract made, or for a sequential one that
 * is decoded at an eighth of its size. Gives the bytes that will be stored.
 */
uint64_t means_use_small_storage(j_decompress_ptr jpeg);

#endif
