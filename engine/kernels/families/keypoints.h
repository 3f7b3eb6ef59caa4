/* The loops that find, describe and match keypoints. A grey level here is a byte's value times GREY_ONE. */
#ifndef STIPPLE_KERNELS_KEYPOINTS_H
#define STIPPLE_KERNELS_KEYPOINTS_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    GREY_ONE = 128,
    BLUR_RADIUS = 2,
    PATCH_SIDE = 16,
    PATCH_SAMPLES = PATCH_SIDE * PATCH_SIDE,
    PATCH_DIRECTIONS = 16,
    PATCH_FEATURES = 128, /* 4 x 4 cells, with 8 directions each */
    RECTIFIED_SIDE = 64,
    CODE_BITS = 128,
    KEY_BITS = 16 /* the first of a code, which change least, and so serve to look it up */
};

struct grey_plane {
    uint16_t *levels;
    int32_t width; /* which is also the step between rows */
    int32_t height;
};

/* Sample (column, row) lies at origin + column * across + row * down. All are pixels times 65536. */
struct sampling_grid {
    int32_t origin[2];
    int32_t across[2];
    int32_t down[2];
};

/* The last row is there only so that the gradients of the one before can be computed alike. */
struct patch {
    int16_t levels[PATCH_SAMPLES + 2 * PATCH_SIDE];
};

struct code {
    uint64_t bits[CODE_BITS / 64];
};

/* How far each bit of a key is from being the opposite. */
struct key_margins {
    uint8_t bits[KEY_BITS];
};

/* Among some codes, the one at the least Hamming distance, and the distance of the runner-up. */
struct nearest_code {
    uint16_t index;
    uint8_t distance;
    uint8_t next_distance;
};

struct near_code {
    uint32_t index;
    uint32_t distance;
};

struct keypoints_kernels {
    void (*to_grey)(const uint8_t *rgb, size_t count, uint16_t *grey);

    /* A symmetric filter over five rows. The weights are from the middle one out, in 65536ths. */
    void (*blur)(const uint16_t *const rows[2 * BLUR_RADIUS + 1], const uint16_t *weights, size_t count,
                 uint16_t *blurred);

    /* The means of `count` blocks of 2 x 2. */
    void (*halve)(const uint16_t *upper, const uint16_t *lower, size_t count, uint16_t *half);

    /* The determinant of the Hessian at `count` pixels, each of which has all eight neighbours. */
    void (*hessians)(const uint16_t *row, ptrdiff_t stride, size_t count, int32_t *responses);

    /* Flags those of the middle row that pass `least` and their eight neighbours. A tie goes to the first. */
    void (*flag_peaks)(const int32_t *above, const int32_t *middle, const int32_t *below, int32_t least,
                       size_t count, uint8_t *flags);

    /* Bilinear samples, with the plane's edges repeated beyond it. */
    void (*sample)(const struct grey_plane *plane, const struct sampling_grid *grid, struct patch *patch);

    /* How much of the gradient near the middle lies in each direction, from the x axis towards the y axis. */
    void (*directions)(const struct patch *patch, int32_t histogram[PATCH_DIRECTIONS]);

    /* The square roots of the cells' shares of the gradient in each direction. */
    void (*features)(const struct patch *patch, int8_t features[PATCH_FEATURES]);

    /*
     * Takes the second derivatives along one row of two squares, and adds their products for each column: the
     * first's with themselves, the second's with themselves, and each with the other's. A level counts 16.
     */
    void (*add_bends)(const int16_t *first, const int16_t *second, int32_t sums[3][RECTIFIED_SIDE]);

    /* Makes codes of which of their CODE_BITS projections pass the thresholds. */
    void (*encode)(const int32_t *projections, const int32_t *thresholds, size_t count, struct code *codes,
                   struct key_margins *margins);

    /* For each query. There is at least one code, and there are at most 65536. */
    void (*nearest)(const struct code *queries, size_t query_count, const struct code *codes, size_t count,
                    struct nearest_code *nearest);

    /* Lists those of the codes that are within `farthest` of the query, and gives how many. */
    size_t (*within)(const struct code *query, const struct code *codes, size_t count, unsigned farthest,
                     struct near_code *found);

    /* The same for signatures, which are the bits of each word that are in `mask`. */
    size_t (*signatures_within)(uint64_t query, uint64_t mask, const uint8_t *words, size_t stride, size_t count,
                                unsigned farthest, struct near_code *found);
};

static inline unsigned code_distance(const struct code *a, const struct code *b)
{
    return (unsigned)(__builtin_popcountll(a->bits[0] ^ b->bits[0]) +
                      __builtin_popcountll(a->bits[1] ^ b->bits[1]));
}

/* The same value as `hessians` gives. */
static inline int32_t hessian_at(const uint16_t *at, ptrdiff_t stride)
{
    const int16_t xx = (int16_t)(at[-1] + at[1] - 2 * *at);
    const int16_t yy = (int16_t)(at[-stride] + at[stride] - 2 * *at);
    const int16_t xy =
        (int16_t)((int16_t)(at[-stride - 1] + at[stride + 1] - at[1 - stride] - at[stride - 1]) >> 2);
    return xx * yy - xy * xy;
}

#endif
