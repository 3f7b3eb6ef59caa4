/* One tile of dot products in AVX2. Values widen to 16 bits first, because pmaddubsw would saturate. */
#include "kernels/x86/lanes.h"

enum {
    STEP = 16,
    SHORTEST_TILED = STEP
};

static ALWAYS_INLINE void tile_step(const int8_t *queries, size_t query_count, const int8_t *rows,
                                    size_t length, __m256i keep, __m256i sums[][TILE_ROWS])
{
    __m256i wide[TILE_QUERIES];
    for (size_t q = 0; q < query_count; q++)
        wide[q] = _mm256_and_si256(widen(queries + q * length), keep);
    for (size_t r = 0; r < TILE_ROWS; r++) {
        const __m256i row = widen(rows + r * length);
        for (size_t q = 0; q < query_count; q++)
            sums[q][r] = add_products(sums[q][r], wide[q], row);
    }
}

static ALWAYS_INLINE void tile(const int8_t *queries, size_t query_count, const int8_t *rows, size_t length,
                               int32_t *out, size_t out_stride)
{
    __m256i sums[TILE_QUERIES][TILE_ROWS] = {0};

    /* The values that fill no whole step go first, with the rest of their step masked out. */
    const size_t odd = (length - 1) % STEP + 1;
    const __m256i lanes = _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    tile_step(queries, query_count, rows, length, _mm256_cmpgt_epi16(_mm256_set1_epi16((short)odd), lanes),
              sums);
    for (size_t i = odd; i < length; i += STEP)
        tile_step(queries + i, query_count, rows + i, length, _mm256_set1_epi16(-1), sums);

    for (size_t q = 0; q < query_count; q++)
        _mm_storeu_si128((__m128i *)(out + q * out_stride), sum_each_of_four(sums[q]));
}
