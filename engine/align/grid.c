#include "align/grid.h"

struct area_table grid_sum_areas(const uint8_t *levels, size_t width, size_t height, float *sums)
{
    const struct area_table table = {width, height, sums, kernels_get()->align};
    table.kernels->sum_areas(levels, width, height, sums);
    return table;
}

/* Gives the size of a cell. */
static float cut_evenly(float from, float to, size_t size, size_t cells, struct cuts *cuts)
{
    const float first = from * (float)size, step = (to * (float)size - first) / (float)cells;
    const int32_t last = (int32_t)size - 1;
    cuts->cells = cells;
    for (int32_t i = 0; i <= (int32_t)cells; i++) {
        const float place = first + (float)i * step;
        cuts->befores[i] = (int32_t)place < last ? (int32_t)place : last;
        cuts->parts[i] = place - (float)cuts->befores[i];
    }
    return step;
}

void grid_sample(const struct area_table *table, struct window window, size_t columns, size_t rows,
                 float *grid)
{
    struct cuts across, down;
    const float area = cut_evenly(window.left, window.right, table->width, columns, &across) *
                       cut_evenly(window.top, window.bottom, table->height, rows, &down);
    table->kernels->sample(table->sums, table->width + 1, &across, &down, 1 / area, grid);
}

void grid_orient(const float *grid, size_t side, unsigned orientation, float *oriented)
{
    const size_t across = orientation & SWAP_AXES ? side : 1, down = orientation & SWAP_AXES ? 1 : side;
    for (size_t y = 0; y < side; y++) {
        const float *row = grid + (orientation & FLIP_DOWN ? side - 1 - y : y) * side;
        for (size_t x = 0; x < side; x++)
            oriented[y * down + x * across] = row[orientation & FLIP_ACROSS ? side - 1 - x : x];
    }
}
