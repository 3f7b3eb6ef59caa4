/* The loops of alignment: summed-area tables, band-pass filtering, gradients and least-squares sums. */
#include "kernels/families/align.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum {
    MIDDLE_LEVEL = 128,
    STRIPS = 8
};

#define FAINT_GRADIENT 6.0F
#define DETAIL_NOISE 1.0F /* squared levels */

static void sum_areas(const uint8_t *restrict levels, size_t width, size_t height, float *restrict sums)
{
    const size_t stride = width + 1;
    memset(sums, 0, stride * sizeof *sums);
    int32_t along[AREA_MOST_SIDE + 1] = {0};
    for (size_t y = 0; y < height; y++, levels += width, sums += stride) {
        int32_t total = 0;
#pragma GCC unroll 4
        for (size_t x = 0; x < width; x++)
            along[x + 1] = total += levels[x];
        for (int32_t x = 0; x <= (int32_t)width; x++)
            sums[stride + (size_t)x] = sums[x] + (float)(along[x] - MIDDLE_LEVEL * x);
    }
}

/* The running sum along row `y` of the cells. */
static inline void cut_strip(const float *restrict sums, size_t stride, const struct cuts *rows, size_t y,
                             float *restrict strip)
{
    const float *from = sums + (size_t)rows->befores[y] * stride;
    const float *to = sums + (size_t)rows->befores[y + 1] * stride;
    const float upper = rows->parts[y], lower = rows->parts[y + 1];
    for (size_t x = 0; x < stride; x++)
        strip[x] = to[x] - from[x] + lower * (to[x + stride] - to[x]) - upper * (from[x + stride] - from[x]);
}

/* Each step takes several rows, as a load stalls if it spans stores that were only just made. */
static void sample(const float *restrict sums, size_t stride, const struct cuts *columns,
                   const struct cuts *rows, float per_area, float *restrict grid)
{
    float strips[STRIPS][AREA_MOST_SIDE + 1], running[STRIPS][GRID_MOST_SIDE + 1];
    const size_t count = columns->cells;
    for (size_t top = 0; top < rows->cells; top += STRIPS) {
        const size_t height = size_min(STRIPS, rows->cells - top);
        for (size_t y = 0; y < STRIPS; y++)
            cut_strip(sums, stride, rows, top + size_min(y, height - 1), strips[y]);
        for (size_t x = 0; x <= count; x++) {
            const size_t before = (size_t)columns->befores[x];
            for (size_t y = 0; y < STRIPS; y++)
                running[y][x] =
                    strips[y][before] + columns->parts[x] * (strips[y][before + 1] - strips[y][before]);
        }
        for (size_t y = 0; y < height; y++, grid += count)
            for (size_t x = 0; x < count; x++)
                grid[x] = (running[y][x + 1] - running[y][x]) * per_area + MIDDLE_LEVEL;
    }
}

/* Weights of 1, 2, 1 at cells `step` apart, over whole rows at once. */
static inline void blur_run(const float *restrict from, size_t step, size_t count, float *restrict to)
{
    for (size_t i = step; i + step < count; i++)
        to[i] = (from[i - step] + from[i + step] + 2 * from[i]) * 0.25F;
}

/* Near an edge it does not blur along that axis, so that a linear gradient is unchanged. */
static inline void blur(const float *restrict grid, size_t side, size_t radius, float *restrict blurred)
{
    float across[GRID_MOST_SIDE * GRID_MOST_SIDE];
    const size_t count = side * side, margin = radius * side;
    blur_run(grid, radius, count, across);
    for (size_t row = 0; row < count; row += side) {
        memcpy(across + row, grid + row, radius * sizeof *grid);
        memcpy(across + row + side - radius, grid + row + side - radius, radius * sizeof *grid);
    }
    blur_run(across, margin, count, blurred);
    memcpy(blurred, across, margin * sizeof *grid);
    memcpy(blurred + count - margin, across + count - margin, margin * sizeof *grid);
}

static void find_detail(const float *restrict grid, size_t side, float *restrict scratch,
                        float *restrict detail)
{
    blur(grid, side, 1, detail);
    blur(detail, side, 2, scratch);
    for (size_t i = 0; i < side * side; i++)
        detail[i] -= scratch[i];
}

static void sum_moments(const float *restrict inner, const float *restrict outer, size_t side, float gain,
                        float moments[restrict MOMENT_COUNT][GRID_MOST_SIDE])
{
    for (size_t moment = 0; moment < MOMENT_COUNT; moment++)
        memset(moments[moment], 0, side * sizeof(float));
    for (size_t y = 1; y + 1 < side; y++) {
        const float downward = ((float)y + 0.5F) / (float)side;
        for (size_t x = 0, i = y * side; x < side; x++, i++) {
            const float across = (inner[i + 1] - inner[i - 1] + gain * (outer[i + 1] - outer[i - 1])) * 0.25F;
            const float down =
                (inner[i + side] - inner[i - side] + gain * (outer[i + side] - outer[i - side])) * 0.25F;
            const float difference = inner[i] - gain * outer[i];
            const float weight =
                1 / (DETAIL_NOISE + across * across + down * down + 4 * difference * difference);
            moments[MOMENT_XX][x] += weight * across * across;
            moments[MOMENT_XY][x] += weight * across * down;
            moments[MOMENT_XYD][x] += weight * across * down * downward;
            moments[MOMENT_YY][x] += weight * down * down;
            moments[MOMENT_YYD][x] += weight * down * down * downward;
            moments[MOMENT_YYDD][x] += weight * down * down * downward * downward;
            moments[MOMENT_XE][x] += weight * across * difference;
            moments[MOMENT_YE][x] += weight * down * difference;
            moments[MOMENT_YED][x] += weight * down * difference * downward;
            moments[MOMENT_II][x] += weight * inner[i] * inner[i];
            moments[MOMENT_OO][x] += weight * outer[i] * outer[i];
            moments[MOMENT_IO][x] += weight * inner[i] * outer[i];
        }
    }
}

static void average_fours(const float *restrict upper, size_t down, size_t count, float *restrict even,
                          float *restrict odd)
{
    for (size_t i = 0; i < count; i++) {
        even[i] = (upper[2 * i] + upper[2 * i + down]) * 0.25F;
        odd[i] = (upper[2 * i + 1] + upper[2 * i + 1 + down]) * 0.25F;
    }
    for (size_t i = 0; i + 1 < count; i++) {
        const float middle = odd[i];
        odd[i] = middle + even[i + 1];
        even[i] += middle;
    }
}

static void find_gradients(const float *restrict cells, size_t down, size_t count, int8_t *restrict gradients)
{
    for (size_t i = 0; i < count; i++) {
        const float falling = cells[i + down + 1] - cells[i], rising = cells[i + 1] - cells[i + down];
        const float scale = 127 / (sqrtf(falling * falling + rising * rising) + FAINT_GRADIENT);
        gradients[2 * i] = (int8_t)(falling * scale);
        gradients[2 * i + 1] = (int8_t)(rising * scale);
    }
}

static void to_grey(const uint8_t *restrict rgb, size_t count, uint8_t *restrict levels)
{
    for (size_t i = 0; i < count; i++)
        levels[i] =
            (uint8_t)((uint16_t)(77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2] + 128) >> 8);
}

const struct align_kernels LEVEL_SYMBOL(align_kernels) = {
    .sum_areas = sum_areas,
    .sample = sample,
    .find_detail = find_detail,
    .sum_moments = sum_moments,
    .average_fours = average_fours,
    .find_gradients = find_gradients,
    .to_grey = to_grey,
};
