/* Dot products of short vectors in 16 bits, for comparing everything with everything. */
#ifndef STIPPLE_KERNELS_PAIRS_H
#define STIPPLE_KERNELS_PAIRS_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    TRUNCATED_VALUES = 96,
    TRUNCATED_NORM = 88, /* the greatest length before rounding, so that no sum overflows */
    PACKED_BIAS = 128,
    PACKED_ROWS = 32,
    QUERIES_AT_ONCE = 4
};

struct pairs_query {
    /* Each pair of values is stored twice, since a 32-bit word is the cheapest to broadcast. */
    int8_t values[TRUNCATED_VALUES / 2][4];
    int16_t total; /* of the values */
};

/* Truncated vectors side by side, two values at a time, each plus PACKED_BIAS. */
struct packed_block {
    uint8_t values[TRUNCATED_VALUES / 2][PACKED_ROWS][2];
};

struct block_scores {
    int16_t dots[QUERIES_AT_ONCE][PACKED_ROWS];
    uint32_t wanted[QUERIES_AT_ONCE]; /* a bit for each row whose dot is above its threshold or the query's */
};

struct pairs_kernels {
    /*
     * Scores QUERIES_AT_ONCE queries against blocks in turn, and gives the index of the first that has a
     * wanted pair, with its scores; or else `count`.
     */
    size_t (*find_wanted)(const struct pairs_query *queries, const int16_t *query_thresholds,
                          const struct packed_block *blocks, const int16_t *row_thresholds, size_t count,
                          struct block_scores *scores);
};

#endif
