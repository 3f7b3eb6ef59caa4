/*
 * The nearest neighbours of every vector by cosine, on briefs: their leading values, scaled to one length.
 *
 * Copies are proposed by rank, as no distance tells them from other shots of a scene. Each pair is scored
 * once, and offered to both of its shortlists. Round r takes the blocks i and j with i + j = r modulo their
 * number, so no two of its tasks touch the same shortlist.
 */
#include "dupes/compare/proposal.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK_PANELS = 64,
    BLOCK_ROWS = BLOCK_PANELS * PANEL_ROWS
};

static size_t panel_count(const struct proposal *proposal)
{
    return (proposal->count + PANEL_ROWS - 1) / PANEL_ROWS;
}

stipple_status proposal_add(struct proposal *proposal, const int8_t *vector, stipple_error *error)
{
    const size_t index = proposal->count / PANEL_ROWS, row = proposal->count % PANEL_ROWS;
    if (!array_reserve(&proposal->panels, &proposal->panel_capacity, index + 1, sizeof(struct panel)))
        return FAIL_NO_MEMORY(error);
    struct panel *panel = &proposal->panels[index];
    if (row == 0)
        memset(panel, BRIEF_BIAS, sizeof *panel);
    int32_t squares = 1;
    for (size_t i = 0; i < BRIEF_VALUES; i++)
        squares += vector[i] * vector[i];
    const float scale = BRIEF_LENGTH / sqrtf((float)squares);
    for (size_t i = 0; i < BRIEF_VALUES; i++)
        panel->values[i / 2][row][i % 2] = (uint8_t)((float)vector[i] * scale + BRIEF_BIAS + 0.5F);
    proposal->count++;
    return STIPPLE_OK;
}

size_t proposal_round_count(const struct proposal *proposal)
{
    return (proposal->count + BLOCK_ROWS - 1) / BLOCK_ROWS;
}

static struct brief brief_of(const struct proposal *proposal, size_t image)
{
    const struct panel *panel = &proposal->panels[image / PANEL_ROWS];
    struct brief brief = {0};
    for (size_t pair = 0; pair < BRIEF_VALUES / 2; pair++)
        for (size_t i = 0; i < 2; i++) {
            const int value = panel->values[pair][image % PANEL_ROWS][i] - BRIEF_BIAS;
            brief.values[pair][i] = brief.values[pair][i + 2] = (int8_t)value;
            brief.total = (int16_t)(brief.total + value);
        }
    return brief;
}

static void offer(const struct proposal *proposal, size_t image, size_t other, int16_t dot)
{
    if (dot <= proposal->floors[image])
        return;
    struct shortlist *list = &proposal->shortlists[image];
    list->count += list->count < PROPOSED;
    size_t place = list->count - 1;
    for (; place > 0 && list->dots[place - 1] < dot; place--) {
        list->dots[place] = list->dots[place - 1];
        list->images[place] = list->images[place - 1];
    }
    list->dots[place] = dot;
    list->images[place] = (uint32_t)other;
    if (list->count == PROPOSED)
        proposal->floors[image] = list->dots[PROPOSED - 1];
}

/* The rows that pad the last panel are zeros, and so pass no floor. */
static void compare_queries(const struct proposal *proposal, const struct pairs_kernels *kernels,
                            size_t first, size_t panel, size_t end)
{
    struct brief queries[PANEL_QUERIES];
    for (size_t q = 0; q < PANEL_QUERIES; q++)
        queries[q] = brief_of(proposal, first + q);
    for (; panel < end; panel++) {
        struct panel_scores scores;
        panel += kernels->find_wanted(queries, proposal->floors + first, proposal->panels + panel,
                                      proposal->floors + panel * PANEL_ROWS, end - panel, &scores);
        for (size_t q = 0; panel < end && q < PANEL_QUERIES; q++)
            for (uint32_t wanted = scores.wanted[q]; wanted; wanted &= wanted - 1) {
                const size_t row = (size_t)__builtin_ctz(wanted), other = panel * PANEL_ROWS + row;
                if (other > first + q) {
                    offer(proposal, first + q, other, scores.dots[q][row]);
                    offer(proposal, other, first + q, scores.dots[q][row]);
                }
            }
    }
}

struct round {
    const struct proposal *proposal;
    size_t number;
};

static stipple_status compare_block(void *context, size_t block, unsigned worker, stipple_error *error)
{
    (void)worker, (void)error;
    const struct round *round = context;
    const struct proposal *proposal = round->proposal;
    const size_t blocks = proposal_round_count(proposal), other = (round->number + blocks - block) % blocks;
    if (other < block)
        return STIPPLE_OK;
    const struct pairs_kernels *kernels = kernels_get()->pairs;
    const size_t last = size_min((block + 1) * BLOCK_ROWS, proposal->count);
    for (size_t first = block * BLOCK_ROWS; first < last; first += PANEL_QUERIES)
        compare_queries(proposal, kernels, first, size_max(other * BLOCK_PANELS, first / PANEL_ROWS),
                        size_min((other + 1) * BLOCK_PANELS, panel_count(proposal)));
    return STIPPLE_OK;
}

stipple_status proposal_run_round(struct proposal *proposal, size_t round, unsigned threads,
                                  stipple_error *error)
{
    if (round == 0) {
        proposal->shortlists = array_zeroed(proposal->count, sizeof *proposal->shortlists);
        proposal->floors = array_zeroed(panel_count(proposal) * PANEL_ROWS, sizeof *proposal->floors);
        if (!proposal->shortlists || !proposal->floors)
            return FAIL_NO_MEMORY(error);
    }
    return parallel_for(threads, proposal_round_count(proposal), compare_block,
                        &(struct round){proposal, round}, error);
}

void proposal_release(struct proposal *proposal)
{
    free(proposal->shortlists);
    free(proposal->panels);
    free(proposal->floors);
    *proposal = (struct proposal){0};
}
