/* The steps of the default descriptor, for those that need more than its vector. */
#ifndef STIPPLE_SDPF2_H
#define STIPPLE_SDPF2_H

#include "descriptors/descriptor.h"
#include "kernels/kernels.h"

#define SDPF2_LENGTH 256
#define SDPF2_GRID_SIDE 32
#define SDPF2_SCRATCH_SIZE (384 * 1024)

#define SDPF2_FEATURES 800
#define SDPF2_LUMA_FEATURES 312 /* the first ones, which ignore colour */

/* Square-rooted histograms, before projection. */
struct sdpf2_features {
    int16_t values[SDPF2_FEATURES];
    int16_t colourfulness; /* 0 for a grey picture, and 256 for any with more than a trace of colour */
};

/* In both of these, `square` and `scratch` are as for sdpf2_descriptor.describe. */

/* How much each cell of the grid counts, by rows from the top: 0 for nothing, up to 255. */
void sdpf2_salience(const struct image *square, void *scratch,
                    uint8_t map[SDPF2_GRID_SIDE * SDPF2_GRID_SIDE]);

void sdpf2_features(const struct kernels *kernels, const struct image *square, void *scratch,
                    struct sdpf2_features *features);

#endif
