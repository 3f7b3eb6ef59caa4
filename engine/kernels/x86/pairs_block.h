/* Scores one packed block in AVX2. Sums may wrap around on the way, but the result fits in 16 bits. */
#include <immintrin.h>
#include <string.h>

static inline bool score_block(const struct pairs_query *queries, const int16_t *query_thresholds,
                               const struct packed_block *block, const int16_t *row_thresholds,
                               struct block_scores *scores)
{
    __m256i dots[QUERIES_AT_ONCE][2];
    for (size_t q = 0; q < QUERIES_AT_ONCE; q++)
        dots[q][0] = dots[q][1] = _mm256_set1_epi16((short)(-PACKED_BIAS * queries[q].total));
#pragma GCC unroll 2
    for (size_t pair = 0; pair < TRUNCATED_VALUES / 2; pair++) {
        const __m256i *rows = (const __m256i *)block->values[pair];
        const __m256i low = _mm256_loadu_si256(rows), high = _mm256_loadu_si256(rows + 1);
        for (size_t q = 0; q < QUERIES_AT_ONCE; q++) {
            int32_t word;
            memcpy(&word, queries[q].values[pair], sizeof word);
            const __m256i query = _mm256_set1_epi32(word);
            dots[q][0] = _mm256_add_epi16(dots[q][0], _mm256_maddubs_epi16(low, query));
            dots[q][1] = _mm256_add_epi16(dots[q][1], _mm256_maddubs_epi16(high, query));
        }
    }
    uint32_t any = 0;
    for (size_t q = 0; q < QUERIES_AT_ONCE; q++) {
        __m256i above[2];
        for (size_t half = 0; half < 2; half++) {
            const __m256i thresholds =
                _mm256_min_epi16(_mm256_set1_epi16(query_thresholds[q]),
                                 _mm256_loadu_si256((const __m256i *)row_thresholds + half));
            above[half] = _mm256_cmpgt_epi16(dots[q][half], thresholds);
            _mm256_storeu_si256((__m256i *)scores->dots[q] + half, dots[q][half]);
        }
        const __m256i bytes = _mm256_permute4x64_epi64(_mm256_packs_epi16(above[0], above[1]), 0xd8);
        any |= scores->wanted[q] = (uint32_t)_mm256_movemask_epi8(bytes);
    }
    return any != 0;
}
