/* One tile of sdpf2's projection in AVX2, which widens the bytes straight from memory. */
#include "kernels/x86/lanes.h"

static ALWAYS_INLINE void project_tile(const int8_t *rows, const int16_t *values, size_t length,
                                       int32_t *sums)
{
    __m256i tile[TILE_ROWS] = {0};
    for (size_t i = 0; i < length; i += 16) {
        const __m256i some = pinned(_mm256_loadu_si256((const __m256i *)(values + i)));
        for (size_t r = 0; r < TILE_ROWS; r++)
            tile[r] = add_products(tile[r], widen(rows + r * length + i), some);
    }
    _mm_storeu_si128((__m128i *)sums, sum_each_of_four(tile));
}
