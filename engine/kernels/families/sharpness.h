/* The energy of a picture's finest detail, and of its broad contrast. */
#ifndef STIPPLE_KERNELS_SHARPNESS_H
#define STIPPLE_KERNELS_SHARPNESS_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    CONTRAST_DISTANCE = 4 /* in pixels */
};

struct energies {
    uint64_t detail;   /* the sum of squared second differences */
    uint64_t contrast; /* the sum of squared differences, from CONTRAST_DISTANCE before to as far after */
};

struct sharpness_kernels {
    /* Adds those across and down, at `count` bytes of RGB that lie CONTRAST_DISTANCE inside the picture. */
    void (*add_energies)(const uint8_t *rgb, ptrdiff_t stride, size_t count, struct energies *sums);
};

#endif
