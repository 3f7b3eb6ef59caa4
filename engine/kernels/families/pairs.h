/* Dot products of short vectors in 16 bits, for comparing everything with everything. */
#ifndef STIPPLE_KERNELS_PAIRS_H
#define STIPPLE_KERNELS_PAIRS_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    BRIEF_VALUES = 96,
    BRIEF_LENGTH = 88, /* no brief is longer than this and its rounding, so no sum overflows */
    BRIEF_BIAS = 128,
    PANEL_ROWS = 32,
    PANEL_QUERIES = 4
};

struct brief {
    int8_t values[BRIEF_VALUES / 2]
                 [4]; /* each two of them twice, as a 32-bit word is the cheapest to repeat */
    int16_t total;    /* of the values */
};

/* Briefs side by side, two values at a time, each plus BRIEF_BIAS. */
struct panel {
    uint8_t values[BRIEF_VALUES / 2][PANEL_ROWS][2];
};

struct panel_scores {
    int16_t dots[PANEL_QUERIES][PANEL_ROWS];
    uint32_t wanted[PANEL_QUERIES]; /* a bit for each row whose dot is above its floor or the query's */
};

struct pairs_kernels {
    /*
     * Scores PANEL_QUERIES queries against panels in turn, and gives the index of the first that has a wanted
     * pair, with its scores; or else `count`.
     */
    size_t (*find_wanted)(const struct brief *queries, const int16_t *query_floors,
                          const struct panel *panels, const int16_t *row_floors, size_t count,
                          struct panel_scores *scores);
};

#endif
