/* Error diffusion to the eight corners of the colour cube. */
#ifndef STIPPLE_KERNELS_SDPF_DITHER_H
#define STIPPLE_KERNELS_SDPF_DITHER_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    DITHER_SIDE = 128,
    DITHER_WHOLE = 128 /* the three shares of an error add up to this */
};

struct dither_tables {
    uint8_t linear[256]; /* by sRGB value */

    /* By linear level. Levels n and 255 - n have the same shares, and the rest goes straight down. */
    uint8_t right[128];
    uint8_t down_left[128];
};

struct sdpf_dither_kernels {
    /* Gives each pixel of a square a colour: 4 for red, plus 2 for green, plus 1 for blue. */
    void (*dither)(const uint8_t *rgb, const struct dither_tables *tables, uint8_t *colours);
};

#endif
