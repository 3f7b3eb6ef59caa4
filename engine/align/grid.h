/* Small grids of grey levels, cut from any rectangle of a picture. */
#ifndef STIPPLE_ALIGN_GRID_H
#define STIPPLE_ALIGN_GRID_H

#include "image/planes.h"
#include "kernels/families/align.h"

enum {
    GRID_MOST_CELLS = GRID_MOST_SIDE * GRID_MOST_SIDE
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
    const struct align_kernels *kernels;
};

/* `sums` is the table's storage. */
struct area_table grid_sum_areas(const uint8_t *levels, size_t width, size_t height, float *sums);

/* The mean level of each cell of a window, which must lie inside the picture. */
void grid_sample(const struct area_table *table, struct window window, size_t columns, size_t rows,
                 float *grid);

/* For a square grid. */
void grid_orient(const float *grid, size_t side, unsigned orientation, float *oriented);

#endif
