/* From a dithered square to its salient patterns. Equations are those of Bandara et al. (2019). */
#ifndef STIPPLE_KERNELS_SDPF_H
#define STIPPLE_KERNELS_SDPF_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    SDPF_SIDE = 64, /* patterns in a row */
    SDPF_PATTERNS = SDPF_SIDE * SDPF_SIDE,
    SDPF_PADDED = SDPF_PATTERNS + 3 * SDPF_SIDE /* lets loops run whole vectors past the last row */
};

/* colours[n][y * SDPF_SIDE + x] is the nth lowest colour of a 2x2 block. */
struct sdpf_patterns {
    uint8_t colours[4][SDPF_PADDED];
};

/* How far each pattern is from those 1 and 2 to its right, and 1 and 2 below it. */
struct sdpf_dissimilarities {
    uint8_t right[2][SDPF_PADDED];
    uint8_t below[2][SDPF_PADDED];
};

struct sdpf_kernels {
    void (*sort_patterns)(const uint8_t *colours, struct sdpf_patterns *patterns);

    /*
     * Equations 4 to 10. Writes SDPF_PADDED strengths: 16 |det H| where that passes its threshold, and 0
     * elsewhere and on the border.
     */
    void (*hessian)(const struct sdpf_patterns *patterns, struct sdpf_dissimilarities *scratch,
                    int16_t *strengths);

    /* Equation 11. Lists the places of the 3x3 maxima in order, up to SDPF_PATTERNS, and counts them. */
    size_t (*suppress)(const int16_t *strengths, uint16_t *places);

    /* roots[i] = scale * sqrt(counts[i] / total), rounded, and at most 127. `total` is above 0. */
    void (*root_shares)(const uint16_t *counts, size_t length, uint32_t total, uint32_t scale, int8_t *roots);
};

#endif
