/* The loops that align two pictures. No sum runs across lanes, so every level rounds alike. */
#ifndef STIPPLE_KERNELS_ALIGN_H
#define STIPPLE_KERNELS_ALIGN_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    GRID_MOST_SIDE = 72,
    AREA_MOST_SIDE = 384
};

/* Lines between cells: line i lies parts[i] of the way from entry befores[i] of a table to the next. */
struct cuts {
    size_t cells;
    int32_t befores[GRID_MOST_SIDE + 1];
    float parts[GRID_MOST_SIDE + 1];
};

/*
 * Weighted sums down each column. X and Y are the slopes of the detail, E is the difference between the
 * pictures, I and O are the inner and outer detail, and D is how far down the cell is, from 0 to 1.
 */
enum {
    MOMENT_XX,
    MOMENT_XY,
    MOMENT_XYD,
    MOMENT_YY,
    MOMENT_YYD,
    MOMENT_YYDD,
    MOMENT_XE,
    MOMENT_YE,
    MOMENT_YED,
    MOMENT_II,
    MOMENT_OO,
    MOMENT_IO,
    MOMENT_COUNT
};

struct align_kernels {
    /* A summed-area table, `width` + 1 by `height` + 1, of the levels less 128. Floats hold it exactly. */
    void (*sum_areas)(const uint8_t *levels, size_t width, size_t height, float *sums);

    /* The mean level of each cell, whose area is 1 / `per_area`. */
    void (*sample)(const float *sums, size_t stride, const struct cuts *columns, const struct cuts *rows,
                   float per_area, float *grid);

    /* A square grid blurred a little, less the same blurred more. */
    void (*find_detail)(const float *grid, size_t side, float *scratch, float *detail);

    /* Leaves out the top and bottom rows. The sums of the first and last columns mean nothing. */
    void (*sum_moments)(const float *inner, const float *outer, size_t side, float gain,
                        float moments[MOMENT_COUNT][GRID_MOST_SIDE]);

    /*
     * The means of squares of four cells that start at even and at odd places, in rows `down` cells apart.
     * The last of the `count` of each means nothing.
     */
    void (*average_fours)(const float *cells, size_t down, size_t count, float *even, float *odd);

    /* The two diagonal gradients at each of `count` places, scaled to 127 g / (|g| + c). */
    void (*find_gradients)(const float *cells, size_t down, size_t count, int8_t *gradients);

    void (*to_grey)(const uint8_t *rgb, size_t count, uint8_t *levels);
};

#endif
