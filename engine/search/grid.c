#include "search/grid.h"

#include "base/memory.h"

#include <string.h>

/* Levels are summed less this, which keeps the sums small enough for a float to hold them exactly. */
enum {
    MIDDLE_LEVEL = 128
};

void grid_sum_areas(struct area_table *table, const unsigned char *levels)
{
    const size_t stride = table->width + 1;
    memset(table->sums, 0, stride * sizeof *table->sums);
    for (size_t y = 0; y < table->height; y++) {
        const float *above = table->sums + y * stride;
        float *row = table->sums + (y + 1) * stride;
        int along = 0;
        row[0] = 0;
        for (size_t x = 1; x < stride; x++) {
            along += *levels++ - MIDDLE_LEVEL;
            row[x] = above[x] + (float)along;
        }
    }
}

/* A line between cells, which lies `part` of the way from one line of the table to the next. */
struct cut {
    int before;
    float part;
};

static struct cut cut_at(float place, size_t size)
{
    const int before = place < (float)size ? (int)place : (int)size - 1;
    return (struct cut){before, place - (float)before};
}

void grid_sample(const struct area_table *table, struct window window, size_t columns, size_t rows,
                 float *grid)
{
    const float left = window.left * (float)table->width, top = window.top * (float)table->height;
    const float cell_width = (window.right * (float)table->width - left) / (float)columns;
    const float cell_height = (window.bottom * (float)table->height - top) / (float)rows;
    const float per_area = 1 / (cell_width * cell_height);
    struct cut cuts[GRID_MOST_SIDE + 1];
    for (size_t x = 0; x <= columns; x++)
        cuts[x] = cut_at(left + (float)x * cell_width, table->width);

    const size_t stride = table->width + 1;
    float strip[AREA_MOST_SIDE + 1] = {0}, running[GRID_MOST_SIDE + 1] = {0};
    for (size_t y = 0; y < rows; y++) {
        const struct cut upper = cut_at(top + (float)y * cell_height, table->height);
        const struct cut lower = cut_at(top + (float)(y + 1) * cell_height, table->height);
        const float *from = table->sums + (size_t)upper.before * stride;
        const float *to = table->sums + (size_t)lower.before * stride;
        for (size_t x = 0; x < stride; x++)
            strip[x] = to[x] - from[x] + lower.part * (to[x + stride] - to[x]) -
                       upper.part * (from[x + stride] - from[x]);
        for (size_t x = 0; x <= columns; x++) {
            const float *pair = strip + cuts[x].before;
            running[x] = pair[0] + cuts[x].part * (pair[1] - pair[0]);
        }
        for (size_t x = 0; x < columns; x++)
            grid[y * columns + x] = (running[x + 1] - running[x]) * per_area + MIDDLE_LEVEL;
    }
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

/* Weights of 1, 2, 1 at cells `reach` apart. Near an edge it leaves that axis alone, so a slope stays one. */
static void blur(const float *restrict grid, size_t side, size_t reach, float *restrict blurred)
{
    float line[GRID_MOST_SIDE] = {0};
    for (size_t y = 0; y < side; y++) {
        const size_t step = size_min(reach, size_min(y, side - 1 - y)) * side;
        const float *row = grid + y * side, *above = row - step, *below = row + step;
        float *out = blurred + y * side;
        for (size_t x = 0; x < side; x++)
            out[x] = line[x] = (above[x] + below[x] + 2 * row[x]) * 0.25F;
        for (size_t x = reach; x + reach < side; x++)
            out[x] = (line[x - reach] + line[x + reach] + 2 * line[x]) * 0.25F;
    }
}

void grid_find_detail(const float *grid, size_t side, float *spare, float *detail)
{
    blur(grid, side, 1, detail);
    blur(detail, side, 2, spare);
    for (size_t i = 0; i < side * side; i++)
        detail[i] -= spare[i];
}
