/* The steps of the default descriptor, for those that need more than its vector. */
#ifndef STIPPLE_SDPF2_H
#define STIPPLE_SDPF2_H

#include "descriptors/descriptor.h"
#include "kernels/kernels.h"

#define SDPF2_LENGTH 256
#define SDPF2_FEATURES 288
#define SDPF2_GRID_SIDE 32
#define SDPF2_SCRATCH_SIZE (512 * 1024)

/* In all of these, `square` and `scratch` are as for sdpf2_descriptor.describe. */

/* How much each cell of the grid counts, by rows from the top: 0 for nothing, up to 255. */
void sdpf2_salience(const struct image *square, void *scratch,
                    uint8_t map[SDPF2_GRID_SIDE * SDPF2_GRID_SIDE]);

/* The square-rooted histograms, before projection. */
void sdpf2_features(const struct kernels *kernels, const struct image *square, void *scratch,
                    int16_t features[SDPF2_FEATURES]);

#endif
