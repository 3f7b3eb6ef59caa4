/* How the light on a background has changed since it was learnt, and whether a picture shows it at all. */
#ifndef STIPPLE_CAMERA_SEGMENT_LIGHTING_H
#define STIPPLE_CAMERA_SEGMENT_LIGHTING_H

#include "image/mask.h"

#include <math.h>

#define LIGHTING_TERMS 5

struct lighting {
    float weights[3][LIGHTING_TERMS]; /* for each channel; see lighting_expect */
    float noise;                      /* the mean error, in levels, where the background shows */
    float likeness;                   /* the share of the picture where it shows */
    bool is_same_place;
};

/* Compares the part within `window` of two small images of one size. */
struct lighting lighting_fit(const struct image *before, const struct image *now, struct box window);

/* What a level of the background has become, at a place from -0.5 to 0.5 across and down the picture. */
static inline float lighting_expect(const float weights[LIGHTING_TERMS], float level, float across,
                                    float down)
{
    const float expected =
        weights[0] + level * (weights[1] + weights[2] * across + weights[3] * down + weights[4] * level);
    return expected < 255 ? expected : 255;
}

/* Writes what the learnt pixels from (left, y) on should look like now. */
void lighting_apply(const struct lighting *lighting, const struct image *before, uint32_t left, uint32_t y,
                    uint32_t count, uint8_t *rgb);

#endif
