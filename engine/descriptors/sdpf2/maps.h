/* What sdpf2 measures at each cell of its 32x32 grid, before anything is counted. */
#ifndef STIPPLE_SDPF2_MAPS_H
#define STIPPLE_SDPF2_MAPS_H

#include "image/image.h"
#include "kernels/families/sdpf2.h"

enum sdpf2_channel {
    SDPF2_LUMA,
    SDPF2_RED_GREEN,
    SDPF2_YELLOW_BLUE,
    SDPF2_CHANNELS
};

/* A radius at the salience's root-mean-square distance from its centroid. */
#define SDPF2_TYPICAL_RADIUS 100

struct sdpf2_maps {
    struct sdpf2_jet medium[SDPF2_CHANNELS], coarse[SDPF2_CHANNELS];
    struct sdpf2_texture fine_texture, medium_texture, coarse_texture;
    struct sdpf2_plane salience; /* 1 to 255 */
    struct sdpf2_plane weight;   /* the salience, fading away from its centroid */
    struct sdpf2_polar place;    /* about that centroid */
    struct sdpf2_polar chroma;   /* hue and saturation */

    /* Working space. */
    int16_t luma[SQUARE_SIDE * SQUARE_SIDE];
    int16_t halved[SDPF2_CHANNELS][SQUARE_SIDE * SQUARE_SIDE / 4];
    struct sdpf2_jet fine_bands[4];

    int16_t mean_luma, luma_spread; /* by weight */
};

void sdpf2_measure(const struct sdpf2_kernels *run, const struct image *square, struct sdpf2_maps *maps);

#endif
