/*
 * The loops of sdpf2 that count. Each bin of an axis is a plane of shares, so a joint histogram is a matrix
 * product, with no scattered stores.
 */
#include "base/memory.h"
#include "kernels/families/sdpf2_lanes.h"

#include <math.h>

enum {
    TILE_ROWS = 4,
    TILE_COLUMNS = 3
};

static void bin_line(const struct sdpf2_plane *restrict values, int16_t low, int16_t high, size_t count,
                     struct sdpf2_plane *restrict bins)
{
    /* The range is stretched to nearly fill a lane, so that the gain loses little to rounding. */
    const int16_t stretch = (int16_t)(INT16_MAX / (high - low));
    const int span = stretch * (high - low);
    const int16_t gain = (int16_t)((((int)count - 1) * SDPF2_ONE * 65536 + span - 1) / span);
    struct sdpf2_plane places;
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        places.at[i] = high_product((int16_t)((clamp(values->at[i], low, high) - low) * stretch), gain);
    for (size_t bin = 0; bin < count; bin++)
#pragma GCC unroll 4
        for (size_t i = 0; i < SDPF2_CELLS; i++)
            bins[bin].at[i] = tent((int16_t)(places.at[i] - (int16_t)(bin * SDPF2_ONE)));
}

static void bin_circle(const struct sdpf2_plane *restrict angles, size_t count,
                       struct sdpf2_plane *restrict bins)
{
    struct sdpf2_plane places;
    const int16_t period = (int16_t)(count * SDPF2_ONE);
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        places.at[i] = (int16_t)((uint16_t)(angles->at[i] * (int16_t)count) / (SDPF2_TURN / SDPF2_ONE));
        bins[0].at[i] = tent(least(places.at[i], (int16_t)(period - places.at[i])));
    }
    for (size_t bin = 1; bin < count; bin++)
#pragma GCC unroll 4
        for (size_t i = 0; i < SDPF2_CELLS; i++)
            bins[bin].at[i] = tent((int16_t)(places.at[i] - (int16_t)(bin * SDPF2_ONE)));
}

static void weigh(const struct sdpf2_plane *restrict shares, size_t count,
                  const struct sdpf2_plane *restrict weight, struct sdpf2_plane *restrict weighted)
{
    for (size_t plane = 0; plane < count; plane++)
#pragma GCC unroll 4
        for (size_t i = 0; i < SDPF2_CELLS; i++)
            weighted[plane].at[i] = share_product(shares[plane].at[i], weight->at[i]);
}

#if defined(KERNELS_NEON) && !defined(__aarch64__)
#include "kernels/arm/sdpf2_products.h"
#else
static ALWAYS_INLINE void product_tile(const struct sdpf2_plane *rows, size_t height,
                                       const struct sdpf2_plane *columns, size_t width, int32_t *sums,
                                       size_t stride)
{
    int32_t tile[TILE_ROWS][TILE_COLUMNS] = {{0}};
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        for (size_t r = 0; r < height; r++)
            for (size_t c = 0; c < width; c++)
                tile[r][c] += rows[r].at[i] * columns[c].at[i];
    for (size_t r = 0; r < height; r++)
        for (size_t c = 0; c < width; c++)
            sums[r * stride + c] = tile[r][c];
}
#endif

static ALWAYS_INLINE void product_strip(const struct sdpf2_plane *rows, size_t height,
                                        const struct sdpf2_plane *columns, size_t column_count, int32_t *sums)
{
    size_t c = 0;
    for (; c + TILE_COLUMNS <= column_count; c += TILE_COLUMNS)
        product_tile(rows, height, columns + c, TILE_COLUMNS, sums + c, column_count);
    for (; c < column_count; c++)
        product_tile(rows, height, columns + c, 1, sums + c, column_count);
}

static void products(const struct sdpf2_plane *rows, size_t row_count, const struct sdpf2_plane *columns,
                     size_t column_count, int32_t *sums)
{
    size_t r = 0;
    for (; r + TILE_ROWS <= row_count; r += TILE_ROWS)
        product_strip(rows + r, TILE_ROWS, columns, column_count, sums + r * column_count);
    for (; r < row_count; r++)
        product_strip(rows + r, 1, columns, column_count, sums + r * column_count);
}

/* IEEE 754 fixes how each of these steps rounds, so every CPU agrees. */
static void normalise(const int32_t *restrict sums, size_t count, int16_t scale, int16_t *restrict roots)
{
    int32_t total = 1;
    for (size_t i = 0; i < count; i++)
        total += sums[i];
    const float gain = (float)scale / sqrtf((float)total);
    for (size_t i = 0; i < count; i++)
        roots[i] = (int16_t)(gain * sqrtf((float)sums[i]));
}

#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
#include "kernels/x86/sdpf2_project.h"
#else
static ALWAYS_INLINE void project_tile(const int8_t *rows, const int16_t *values, size_t length,
                                       int32_t *sums)
{
    int32_t tile[TILE_ROWS] = {0};
    for (size_t i = 0; i < length; i++)
        for (size_t r = 0; r < TILE_ROWS; r++)
            tile[r] += rows[r * length + i] * values[i];
    for (size_t r = 0; r < TILE_ROWS; r++)
        sums[r] = tile[r];
}
#endif

static void project(const int8_t *rows, size_t row_count, const int16_t *values, size_t length, int32_t *sums)
{
    for (size_t first = 0; first < row_count; first += TILE_ROWS)
        project_tile(rows + first * length, values, length, sums + first);
}
