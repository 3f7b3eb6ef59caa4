/* Scoring truncated vectors against packed blocks of them, to find candidates for near-duplicates. */
#include "kernels/families/pairs.h"

#include <stdbool.h>

#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
#include "kernels/x86/pairs_block.h"
#else
static bool score_block(const struct pairs_query *queries, const int16_t *query_thresholds,
                        const struct packed_block *block, const int16_t *row_thresholds,
                        struct block_scores *scores)
{
    uint32_t any = 0;
    for (size_t q = 0; q < QUERIES_AT_ONCE; q++) {
        int16_t dots[PACKED_ROWS] = {0};
        for (size_t pair = 0; pair < TRUNCATED_VALUES / 2; pair++) {
            const int8_t *query = queries[q].values[pair];
            for (size_t r = 0; r < PACKED_ROWS; r++)
                dots[r] = (int16_t)(dots[r] + query[0] * (int8_t)(block->values[pair][r][0] - PACKED_BIAS) +
                                    query[1] * (int8_t)(block->values[pair][r][1] - PACKED_BIAS));
        }
        uint32_t wanted = 0;
        for (size_t r = 0; r < PACKED_ROWS; r++) {
            scores->dots[q][r] = dots[r];
            wanted |= (uint32_t)((dots[r] > query_thresholds[q]) | (dots[r] > row_thresholds[r])) << r;
        }
        any |= scores->wanted[q] = wanted;
    }
    return any != 0;
}
#endif

static size_t find_wanted(const struct pairs_query *queries, const int16_t *query_thresholds,
                          const struct packed_block *blocks, const int16_t *row_thresholds, size_t count,
                          struct block_scores *scores)
{
    size_t index = 0;
    while (index < count && !score_block(queries, query_thresholds, blocks + index,
                                         row_thresholds + index * PACKED_ROWS, scores))
        index++;
    return index;
}

const struct pairs_kernels LEVEL_SYMBOL(pairs_kernels) = {.find_wanted = find_wanted};
