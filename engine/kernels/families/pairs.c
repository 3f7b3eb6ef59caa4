#include "kernels/families/pairs.h"

#include <stdbool.h>

#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
#include "kernels/x86/pairs_panel.h"
#else
static bool score_panel(const struct brief *queries, const int16_t *query_floors, const struct panel *panel,
                        const int16_t *row_floors, struct panel_scores *scores)
{
    uint32_t any = 0;
    for (size_t q = 0; q < PANEL_QUERIES; q++) {
        int16_t dots[PANEL_ROWS] = {0};
        for (size_t pair = 0; pair < BRIEF_VALUES / 2; pair++) {
            const int8_t *query = queries[q].values[pair];
            for (size_t r = 0; r < PANEL_ROWS; r++)
                dots[r] = (int16_t)(dots[r] + query[0] * (int8_t)(panel->values[pair][r][0] - BRIEF_BIAS) +
                                    query[1] * (int8_t)(panel->values[pair][r][1] - BRIEF_BIAS));
        }
        uint32_t wanted = 0;
        for (size_t r = 0; r < PANEL_ROWS; r++) {
            scores->dots[q][r] = dots[r];
            wanted |= (uint32_t)((dots[r] > query_floors[q]) | (dots[r] > row_floors[r])) << r;
        }
        any |= scores->wanted[q] = wanted;
    }
    return any != 0;
}
#endif

static size_t find_wanted(const struct brief *queries, const int16_t *query_floors,
                          const struct panel *panels, const int16_t *row_floors, size_t count,
                          struct panel_scores *scores)
{
    size_t index = 0;
    while (index < count &&
           !score_panel(queries, query_floors, panels + index, row_floors + index * PANEL_ROWS, scores))
        index++;
    return index;
}

const struct pairs_kernels LEVEL_SYMBOL(pairs_kernels) = {.find_wanted = find_wanted};
