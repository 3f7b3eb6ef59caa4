/* Dot products as a blocked matrix product: a tile of queries and rows shares each load. */
#include "kernels/families/vector.h"

#include "base/memory.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    TILE_QUERIES = 3,
    TILE_ROWS = 4,
    CACHED_ROW_BYTES = 128 * 1024 /* rows that stay in the second-level cache while every query passes */
};

#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
#include "kernels/x86/vector_tile.h"
#elif defined(KERNELS_NEON)
#include "kernels/arm/vector_tile.h"
#else
enum {
    SHORTEST_TILED = 1
};

static ALWAYS_INLINE void tile(const int8_t *queries, size_t query_count, const int8_t *rows, size_t length,
                               int32_t *out, size_t out_stride)
{
    int32_t sums[TILE_QUERIES][TILE_ROWS] = {{0}};
    for (size_t i = 0; i < length; i++)
        for (size_t q = 0; q < query_count; q++)
            for (size_t r = 0; r < TILE_ROWS; r++)
                sums[q][r] += queries[q * length + i] * rows[r * length + i];
    for (size_t q = 0; q < query_count; q++)
        for (size_t r = 0; r < TILE_ROWS; r++)
            out[q * out_stride + r] = sums[q][r];
}
#endif

static int32_t dot(const int8_t *a, const int8_t *b, size_t length)
{
    int32_t sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += a[i] * b[i];
    return sum;
}

static ALWAYS_INLINE void strip(const int8_t *queries, size_t query_count, const int8_t *rows,
                                size_t row_count, size_t length, int32_t *out, size_t out_stride)
{
    size_t r = 0;
    if (length >= SHORTEST_TILED)
        for (; r + TILE_ROWS <= row_count; r += TILE_ROWS)
            tile(queries, query_count, rows + r * length, length, out + r, out_stride);
    for (; r < row_count; r++)
        for (size_t q = 0; q < query_count; q++)
            out[q * out_stride + r] = dot(queries + q * length, rows + r * length, length);
}

static void dots(const int8_t *queries, size_t query_count, const int8_t *rows, size_t row_count,
                 size_t length, int32_t *out)
{
    const size_t block = (CACHED_ROW_BYTES / TILE_ROWS / size_max(length, 1) + 1) * TILE_ROWS;
    for (size_t first = 0; first < row_count; first += block) {
        const int8_t *cached = rows + first * length;
        const size_t count = size_min(block, row_count - first);
        size_t q = 0;
        for (; q + TILE_QUERIES <= query_count; q += TILE_QUERIES)
            strip(queries + q * length, TILE_QUERIES, cached, count, length, out + q * row_count + first,
                  row_count);
        for (; q < query_count; q++)
            strip(queries + q * length, 1, cached, count, length, out + q * row_count + first, row_count);
    }
}

const struct vector_kernels LEVEL_SYMBOL(vector_kernels) = {.dots = dots};
