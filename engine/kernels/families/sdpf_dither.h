/* Error diffusion to the eight corners of the colour cube. */
#ifndef STIPPLE_KERNELS_SDPF_DITHER_H
#define STIPPLE_KERNELS_SDPF_DITHER_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    DITHER_SIDE = 128,
    DITHER_WHOLE = 128 /* the three shares of an error add up to this */
};

/* By linear level. Levels n and 255 - n have the same shares, and the rest goes straight down. */
struct dither_shares {
    uint8_t right[128];
    uint8_t down_left[128];
};

/* The sRGB curve to within 0.7 of a level, as a fitted cubic, since vector units have no large tables. */
static inline int16_t dither_linear_level(uint8_t value)
{
    const uint16_t square = (uint16_t)(value * (value + 1)), slope = (uint16_t)(77 * value + 45792);
    const uint16_t level = (uint16_t)((uint32_t)square * slope >> 16);
    return (int16_t)((uint16_t)(level + 240) >> 8);
}

struct sdpf_dither_kernels {
    /* Gives each pixel of a square a colour: 4 for red, plus 2 for green, plus 1 for blue. */
    void (*dither)(const uint8_t *rgb, const struct dither_shares *shares, uint8_t *colours);
};

#endif
