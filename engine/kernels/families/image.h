/* Loops over rows of RGB pixels: resizing, flattening transparency, and measuring sharpness. */
#ifndef STIPPLE_KERNELS_IMAGE_H
#define STIPPLE_KERNELS_IMAGE_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    BLEND_BITS = 14,    /* the weights of one sum are not negative, and add up to 1 << BLEND_BITS */
    BLEND_TAP_STEP = 4, /* blend_columns takes a multiple of this many taps */
    BLEND_OVERREAD = 4  /* and may read this many bytes past its last one */
};

enum {
    CONTRAST_DISTANCE = 4 /* in pixels */
};

struct energies {
    uint64_t detail;   /* the sum of squared second differences */
    uint64_t contrast; /* the sum of squared differences, from CONTRAST_DISTANCE before to as far after */
};

struct image_kernels {
    /* out[i] is the rounded sum of weights[t] * rows[t][i]. */
    void (*blend_rows)(const uint8_t *const *rows, const int16_t *weights, size_t taps, size_t count,
                       uint8_t *out);

    /* RGB pixel x of `out` is the rounded sum of weights[x * taps + t] times pixel firsts[x] + t of `row`. */
    void (*blend_columns)(const uint8_t *row, const uint32_t *firsts, const int16_t *weights, size_t taps,
                          size_t width, uint8_t *out);

    /* Lays RGBA pixels over a grey level. */
    void (*flatten)(const uint8_t *rgba, size_t width, uint8_t backdrop, uint8_t *rgb);

    /* Adds the energies across and down, at `count` bytes that lie CONTRAST_DISTANCE inside the picture. */
    void (*add_energies)(const uint8_t *rgb, ptrdiff_t stride, size_t count, struct energies *sums);
};

#endif
