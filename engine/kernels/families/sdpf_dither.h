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

/* The sRGB curve as a cubic, 0.305 v^3 + 0.682 v^2 + 0.013 v, since vector units have no large tables. */
static inline int16_t dither_linear_level(uint8_t value)
{
    const uint16_t fraction = (uint16_t)(value << 8 | value);
    uint16_t sum = (uint16_t)(78 * value + 44530);
    sum = (uint16_t)((uint16_t)((uint32_t)sum * fraction >> 16) + 862);
    sum = (uint16_t)((uint16_t)((uint32_t)sum * fraction >> 16) + 128);
    return (int16_t)(sum >> 8);
}

struct sdpf_dither_kernels {
    /* Gives each pixel of a square a colour: 4 for red, plus 2 for green, plus 1 for blue. */
    void (*dither)(const uint8_t *rgb, const struct dither_shares *shares, uint8_t *colours);
};

#endif
