/*
 * The loops that compare two pictures at their full size. A block is 8 x 8 floats, a column at a time, so
 * that eight rows fill a vector and no sum runs across lanes.
 */
#ifndef STIPPLE_KERNELS_COMPARE_H
#define STIPPLE_KERNELS_COMPARE_H

#include "kernels/kernels.h"

#include <stdint.h>

/* Sums over a block of two pictures. A variation is the sum of squares about the mean. */
struct block_difference {
    float level; /* of the first */
    float sum;   /* of the first less the second */
    float squares;
    float lesser_variation;
};

struct compare_kernels {
    /* JPEG's conversion of `count` pixels. */
    void (*split_colours)(const uint8_t *rgb, size_t count, uint8_t *luma, uint8_t *blue, uint8_t *red);

    /* A weighted sum of `taps` rows. */
    void (*blend_rows)(const uint8_t *rows, size_t stride, const float *weights, size_t taps, size_t count,
                       float *blend);

    /* Turns eight rows into `count` columns. */
    void (*gather_columns)(const float *rows, size_t stride, size_t count, float *columns);

    /* Column i is a weighted sum of `taps` input columns from firsts[i] - `origin`, clamped to 0..255. */
    void (*blend_columns)(const float *columns, uint32_t origin, const uint32_t *firsts, const float *weights,
                          size_t taps, size_t count, float *blend);

    void (*measure_blocks)(const float *a, const float *b, size_t count,
                           struct block_difference *differences);

    /* JPEG's cosine transform, which keeps sums of squares. The result is by rows. */
    void (*transform)(const float *block, float *coefficients);

    /* The sum of squares by which the transform of `a` - `b` passes the bound of each coefficient. */
    float (*excess)(const float *a, const float *b, const float *bounds);
};

#endif
