/* One tile of dot products in NEON. */
#include "kernels/arm/lanes.h"

enum {
    STEP = 16,
    SHORTEST_TILED = STEP,
#ifdef __aarch64__
    QUERIES_IN_REGISTERS = TILE_QUERIES
#else
    QUERIES_IN_REGISTERS = 1 /* ARMv7 has half as many */
#endif
};

static ALWAYS_INLINE void tile_step(const int8_t *queries, size_t query_count, const int8_t *rows,
                                    size_t length, int8x16_t keep, int32x4_t sums[][TILE_ROWS])
{
    for (size_t q = 0; q < query_count; q++)
        for (size_t r = 0; r < TILE_ROWS; r++)
            sums[q][r] = add_byte_products(sums[q][r], vld1q_s8(queries + q * length) & keep,
                                           vld1q_s8(rows + r * length));
}

static ALWAYS_INLINE void tile(const int8_t *queries, size_t query_count, const int8_t *rows, size_t length,
                               int32_t *out, size_t out_stride)
{
    /* The values that fill no whole step go first, with the rest of their step masked out. */
    const size_t odd = (length - 1) % STEP + 1, together = size_min(query_count, QUERIES_IN_REGISTERS);
    const int8x16_t lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t first = 0; first < query_count; first += together, queries += together * length) {
        int32x4_t sums[QUERIES_IN_REGISTERS][TILE_ROWS] = {0};
        tile_step(queries, together, rows, length, lanes < vdupq_n_s8((int8_t)odd), sums);
        for (size_t i = odd; i < length; i += STEP)
            tile_step(queries + i, together, rows + i, length, vdupq_n_s8(-1), sums);
        for (size_t q = 0; q < together; q++)
            vst1q_s32(out + (first + q) * out_stride, sum_each_of_four(sums[q]));
    }
}
