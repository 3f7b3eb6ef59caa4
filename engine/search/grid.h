/* Small grids of grey levels, cut from any rectangle of a picture. */
#ifndef STIPPLE_SEARCH_GRID_H
#define STIPPLE_SEARCH_GRID_H

#include "base/error.h"

#include <stddef.h>

enum {
    GRID_MOST_SIDE = 96,
    GRID_MOST_CELLS = GRID_MOST_SIDE * GRID_MOST_SIDE,
    AREA_MOST_SIDE = 384
};

/* Any sum of these is an orientation. Rows and columns swap last. */
enum {
    FLIP_ACROSS = 1,
    FLIP_DOWN = 2,
    SWAP_AXES = 4,
    ORIENTATION_COUNT = 8
};

/* A rectangle, in fractions of a picture's width and height. */
struct window {
    float left;
    float right;
    float top;
    float bottom;
};

#define WHOLE_WINDOW ((struct window){0, 1, 0, 1})

/* A summed-area table (Crow, 1984): `sums` has a row and a column more than the picture, of zeros. */
struct area_table {
    size_t width;
    size_t height;
    float *sums;
};

/* Fills a table whose size and storage are set, from packed grey levels. */
void grid_sum_areas(struct area_table *table, const unsigned char *levels);

/* The mean level of each cell of a window, which must lie inside the picture. */
void grid_sample(const struct area_table *table, struct window window, size_t columns, size_t rows,
                 float *grid);

/* The rest take square grids, and write to another than they read. */
void grid_orient(const float *grid, size_t side, unsigned orientation, float *oriented);

/* Keeps what is a few cells across, and drops both noise and shading. A gradient becomes zeros. */
void grid_find_detail(const float *grid, size_t side, float *spare, float *detail);

#endif
