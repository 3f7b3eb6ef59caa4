/* Resizes an image that arrives row by row, holding only the rows that one output row needs. */
#ifndef STIPPLE_IMAGE_RESIZER_H
#define STIPPLE_IMAGE_RESIZER_H

#include "image/image.h"

#include <stdbool.h>
#include <stddef.h>

/* Output i is made from counts[i] inputs from firsts[i] on, with the weights at i * taps. */
struct resize_filter {
    size_t taps;
    uint32_t *firsts;
    uint32_t *counts;
    int16_t *weights;
    bool is_copy;
};

/* A zeroed struct is empty. */
struct resizer {
    struct image image; /* complete once every row is in */
    struct resize_filter across;
    struct resize_filter down;
    size_t row_size;
    const uint8_t *source; /* row y is at y % source_rows */
    size_t source_rows;
    size_t source_stride;
    uint8_t *ring;
    const uint8_t **tapped_rows;
    uint8_t *blended_row;
    uint32_t rows_in;
    uint32_t rows_out;
};

/*
 * The rows will show an original that has already been shrunk by the whole number `reduction`, with its sides
 * rounded up, so that their last pixels may lie partly outside it. Release the resizer even after a failure.
 */
stipple_status resizer_start(struct resizer *resizer, uint32_t original_width, uint32_t original_height,
                             uint32_t reduction, uint32_t width, uint32_t height, stipple_error *error);

/* Where the next row of RGB pixels is to be written, before a call to resizer_push_row. */
uint8_t *resizer_next_row(struct resizer *resizer);
void resizer_push_row(struct resizer *resizer);

struct image resizer_take_image(struct resizer *resizer);
void resizer_release(struct resizer *resizer);

#endif
