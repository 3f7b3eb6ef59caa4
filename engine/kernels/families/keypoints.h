/* The loops that find, describe and match keypoints. A grey level here is a byte's value times GREY_ONE. */
#ifndef STIPPLE_KERNELS_KEYPOINTS_H
#define STIPPLE_KERNELS_KEYPOINTS_H

#include "kernels/kernels.h"

#include <stdint.h>
#include <string.h>

enum {
    GREY_ONE = 128,
    BLUR_RADIUS = 2,
    PLANE_PADDING = 160, /* levels before and after a plane, which may be read but have no effect */
    WIDEST_PLANE = 4095,
    PEAK_BLOCK = 64,
    PATCH_SIDE = 16,
    PATCH_SAMPLES = PATCH_SIDE * PATCH_SIDE,
    FEATURE_SIDE = 12, /* of the patch that gives a point's features */
    DISC_PIXEL = 64,   /* steps of a disc's place and radius */
    WIDEST_DISC = 17 * DISC_PIXEL / 2,
    KEYPOINT_TURN = 256,  /* steps of an angle */
    PATCH_FEATURES = 128, /* 4 x 4 cells, with 8 directions each */
    RECTIFIED_SIDE = 64,
    POSTING_SIZE = 6,
    SIGNATURE_BITS = 28,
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

/* Rows of samples, with no gap between them. */
struct patch {
    _Alignas(32) int16_t levels[PATCH_SAMPLES];
};

/* A round part of a plane. The middle of the first pixel is at 0. */
struct disc {
    int32_t x;
    int32_t y;
    int32_t radius; /* from DISC_PIXEL to WIDEST_DISC */
};

/* A bit is set if its weighted sum of the features, modulo 65536, passes its threshold. */
struct projection {
    _Alignas(64) int16_t thresholds[CODE_BITS];
    int8_t weights[PATCH_FEATURES / 2][CODE_BITS][2];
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

    /* A symmetric filter each way, with the edges repeated. Its weights are from the middle out, in 65536ths.
     */
    void (*blur)(const struct grey_plane *plane, const uint16_t weights[BLUR_RADIUS + 1], uint16_t *blurred);

    /* The means of `count` blocks of 2 x 2. */
    void (*halve)(const uint16_t *upper, const uint16_t *lower, size_t count, uint16_t *half);

    /* The strength_of the Hessian at `count` pixels, a multiple of PEAK_BLOCK. */
    void (*strengths)(const uint16_t *levels, ptrdiff_t stride, size_t count, int16_t *strengths);

    /*
     * Lists which of `count` strengths, a multiple of PEAK_BLOCK, pass `least` and their eight neighbours,
     * and gives how many. A tie goes to the first. `places` needs room for PEAK_BLOCK more than half of them.
     */
    size_t (*list_peaks)(const int16_t *strengths, ptrdiff_t stride, int16_t least, size_t count,
                         uint32_t *places);

    /* The greatest hessian_at, or 0 if that is more, in the square of 3 or 4 pixels from `corner` on. */
    int32_t (*greatest_hessian)(const uint16_t *corner, ptrdiff_t stride, int32_t side);

    /*
     * The angle of the strongest gradients, from the x axis towards the y axis, and a second one if it is
     * nearly as strong. Gives how many.
     */
    size_t (*find_angles)(const struct grey_plane *plane, const struct disc *disc, uint8_t angles[2]);

    /* Bilinear samples, PATCH_SIDE or FEATURE_SIDE each way, with the plane's edges repeated beyond it. */
    void (*sample)(const struct grey_plane *plane, const struct sampling_grid *grid, int32_t side,
                   struct patch *patch);

    /* The square roots of the cells' shares of the gradient in each direction, for patches of FEATURE_SIDE.
     */
    void (*features)(const struct patch *patches, size_t count, int8_t (*features)[PATCH_FEATURES]);

    /*
     * Takes the second derivatives along one row of two squares, and adds their products for each column: the
     * first's with themselves, the second's with themselves, and each with the other's. A level counts 16.
     */
    void (*add_bends)(const int16_t *first, const int16_t *second, int32_t sums[3][RECTIFIED_SIDE]);

    /* No feature is negative. */
    void (*encode)(const struct projection *projection, const int8_t *features, size_t count,
                   struct code *codes, struct key_margins *margins);

    /* For each query. There is at least one code, and there are at most 65536. */
    void (*nearest)(const struct code *queries, size_t query_count, const struct code *codes, size_t count,
                    struct nearest_code *nearest);

    /* Lists those of the codes at `places` that are within `farthest` of the query, and gives how many. */
    size_t (*within)(const struct code *query, const struct code *codes, const uint32_t *places, size_t count,
                     unsigned farthest, struct near_code *found);

    /* The same for signatures, each of which is the last SIGNATURE_BITS of POSTING_SIZE bytes. */
    size_t (*signatures_within)(uint32_t query, const uint8_t *postings, size_t count, unsigned farthest,
                                struct near_code *found);
};

static inline unsigned code_distance(const struct code *a, const struct code *b)
{
    return (unsigned)(__builtin_popcountll(a->bits[0] ^ b->bits[0]) +
                      __builtin_popcountll(a->bits[1] ^ b->bits[1]));
}

/* The determinant of the Hessian. */
static inline int32_t hessian_at(const uint16_t *at, ptrdiff_t stride)
{
    const int16_t xx = (int16_t)(at[-1] + at[1] - 2 * *at);
    const int16_t yy = (int16_t)(at[-stride] + at[stride] - 2 * *at);
    const int16_t xy =
        (int16_t)((int16_t)(at[-stride - 1] + at[stride + 1] - at[1 - stride] - at[stride - 1]) >> 2);
    return xx * yy - xy * xy;
}

/* The high bits of a float, which rise by 128 each time that a positive response doubles. */
static inline int16_t strength_of(int32_t response)
{
    const float rounded = (float)response;
    int32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return (int16_t)(bits >> 16);
}

#endif
