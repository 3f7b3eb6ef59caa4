/* Arithmetic on planes of 16-bit cells, for the sdpf2 descriptor. No output may overlap an input. */
#ifndef STIPPLE_KERNELS_SDPF2_H
#define STIPPLE_KERNELS_SDPF2_H

#include "kernels/kernels.h"

#include <stdint.h>

/* Fractions and bin positions are in units of 1 / SDPF2_ONE. */
#define SDPF2_ONE 256

struct sdpf2_kernels {
    /* Red, green, blue and luma planes, one after another, each 16 times the 8-bit value. */
    void (*split)(const uint8_t *rgb, size_t count, int16_t *planes);
    void (*halve)(const int16_t *plane, size_t side, int16_t *half);
    void (*smooth)(const int16_t *plane, size_t side, int16_t *smoothed);
    /* Planes of gradient strength, and of the Hessian's shape and size. */
    void (*hessian)(const int16_t *plane, size_t side, int16_t noise, int16_t *planes);
    /* Planes of hue, saturation and brightness. */
    void (*colour_axes)(const int16_t *rgb, size_t count, int16_t mean_value, int16_t *planes);
    void (*soft_bins)(const int16_t *positions, size_t count, size_t bins, int16_t period, int16_t *planes);
    void (*multiply)(const int16_t *a, const int16_t *b, size_t count, int16_t *product);
    void (*products)(const int16_t *a, size_t a_planes, const int16_t *b, size_t b_planes, size_t count,
                     int32_t *sums);
    void (*project)(const int8_t *rows, size_t row_count, const int16_t *values, size_t count, int32_t *sums);
};

#endif
