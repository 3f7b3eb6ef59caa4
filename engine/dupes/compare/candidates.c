/*
 * The nearest neighbours of every vector by cosine, on briefs: their leading values, scaled to one length.
 *
 * Copies are proposed by rank, as no distance tells them from other shots of a scene. Each pair is scored
 * once, and offered to both of its shortlists. Round r takes the blocks i and j with i + j = r modulo their
 * number, so no two of its tasks touch the same shortlist.
 */
#include "dupes/compare/candidates.h"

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

/*
 * Every neighbour is tried as an edit of the whole picture, which costs a few dot products. The search for a
 * crop is a hundred times dearer, so it is kept for the neighbours that stand out from the rest.
 */

enum {
    MOST_CROP_SEARCHES = 4,
    MOST_REVERSED_SEARCHES = 2,
    MOST_WHOLE_TRIALS = 4
};

#define CERTAIN_SCORE 0.97F
#define STANDING_OUT 0.8F /* of the squared distance to the last on the shortlist */

bool times_tell_apart(int64_t a, int64_t b)
{
    return a != 0 && b != 0 && a != b;
}

enum likeness likeness_of(const struct image_facts *a, const struct image_facts *b)
{
    if (a->pixels != b->pixels)
        return UNLIKE_FILES;
    const bool weigh_alike = a->bytes - a->bytes / 8 <= b->bytes && b->bytes - b->bytes / 8 <= a->bytes;
    if (weigh_alike)
        return LIKE_FILES;
    /* Two exports of one exposure may well be cropped differently. */
    return a->taken != 0 && a->taken == b->taken ? UNLIKE_FILES : SAME_PIXEL_COUNT;
}

static bool stands_out(const struct shortlist *list, size_t rank)
{
    const int last = list->count == PROPOSED ? list->dots[PROPOSED - 1] : 0;
    return rank == 0 || (float)(PERFECT_DOT - list->dots[rank]) < STANDING_OUT * (float)(PERFECT_DOT - last);
}

/* Two images that are among each other's nearest few need only one search, by the one that ranks the other
 * higher. */
static bool is_left_to_other(const struct screening *screening, uint32_t image, uint32_t other,
                             size_t own_rank)
{
    const struct shortlist *list = &screening->shortlists[other];
    for (size_t rank = 0; rank < size_min(list->count, MOST_CROP_SEARCHES); rank++)
        if (list->images[rank] == image)
            return (rank < own_rank || (rank == own_rank && other < image)) && stands_out(list, rank);
    return false;
}

/* A crop has more pixels than the whole only if one was resized too, so only the nearest are tried that way.
 */
static float promise_of_crop(const struct study *larger, const struct study *smaller, size_t rank,
                             struct overlay *overlay)
{
    const float promise = sketches_promise_crop(larger, smaller, placement_of_part(larger, smaller), overlay);
    if (promise > 0 || rank >= MOST_REVERSED_SEARCHES)
        return promise;
    return sketches_promise_crop(smaller, larger, placement_of_part(smaller, larger), overlay);
}

static struct leads best_leads(const struct shortlist *list, float promises[PROPOSED])
{
    struct leads leads = {0};
    while (leads.count < MOST_LEADS) {
        size_t best = 0;
        for (size_t rank = 1; rank < PROPOSED; rank++)
            best = promises[rank] > promises[best] ? rank : best;
        if (promises[best] <= 0)
            break;
        leads.images[leads.count++] = list->images[best];
        promises[best] = 0;
    }
    return leads;
}

struct leads screening_find_leads(const struct screening *screening, uint32_t image, struct overlay *overlay)
{
    const struct shortlist *list = &screening->shortlists[image];
    const struct image_facts *facts = &screening->facts[image];
    if (screening->sketches[image].shape <= 0)
        return (struct leads){0};
    struct study own, theirs;
    sketch_study(&screening->sketches[image], &own);

    float promises[PROPOSED] = {0};
    size_t searches = 0, trials = 0;
    for (size_t rank = 0; rank < list->count; rank++) {
        const uint32_t other = list->images[rank];
        const struct sketch *sketch = &screening->sketches[other];
        if (sketch->shape <= 0 || times_tell_apart(facts->taken, screening->facts[other].taken) ||
            is_left_to_other(screening, image, other, rank))
            continue;
        const struct placement whole = placement_of_whole(sketch, &own);
        if (whole.score > CERTAIN_SCORE) {
            promises[rank] = whole.score;
            continue;
        }
        const bool are_unlike = likeness_of(facts, &screening->facts[other]) == UNLIKE_FILES;
        const bool may_be_crop = are_unlike && searches < MOST_CROP_SEARCHES && stands_out(list, rank);
        const bool may_be_whole = whole.score >= LEAST_PLACEMENT_SCORE && trials < MOST_WHOLE_TRIALS;
        if (may_be_crop || may_be_whole)
            sketch_study(sketch, &theirs);
        if (may_be_whole) {
            promises[rank] = are_unlike
                                 ? sketches_promise(&theirs, &own, whole, overlay)
                                 : sketches_promise_uncropped(&theirs, &own, whole.orientation, overlay);
            trials++;
        }
        if (may_be_crop && promises[rank] <= 0) {
            promises[rank] = facts->pixels >= screening->facts[other].pixels
                                 ? promise_of_crop(&own, &theirs, rank, overlay)
                                 : promise_of_crop(&theirs, &own, rank, overlay);
            searches++;
        }
    }
    return best_leads(list, promises);
}

void leads_strike(struct leads *leads, uint32_t image)
{
    uint32_t kept = 0;
    for (size_t i = 0; i < leads->count; i++)
        if (leads->images[i] != image)
            leads->images[kept++] = leads->images[i];
    leads->count = kept;
}
