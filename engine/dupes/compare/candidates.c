/*
 * Choosing which pairs of images to compare. First come the nearest neighbours of every image, by the cosine
 * of truncated vectors: their leading values, scaled to one length.
 *
 * Copies are proposed by rank, as no distance tells them from other shots of a scene. Each pair is scored
 * once, and offered to both of its shortlists. Round r takes the tiles i and j with i + j = r modulo their
 * number, so no two of its tasks touch the same shortlist.
 */
#include "dupes/compare/copy_sets.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <math.h>
#include <string.h>

enum {
    TILE_BLOCKS = 64,
    TILE_ROWS = TILE_BLOCKS * PACKED_ROWS
};

static size_t block_count(const struct neighbour_search *search)
{
    return (search->count + PACKED_ROWS - 1) / PACKED_ROWS;
}

stipple_status neighbours_add(struct neighbour_search *search, const int8_t *vector, stipple_error *error)
{
    const size_t index = search->count / PACKED_ROWS, row = search->count % PACKED_ROWS;
    if (!array_reserve(&search->blocks, &search->block_capacity, index + 1, sizeof(struct packed_block)))
        return FAIL_NO_MEMORY(error);
    struct packed_block *block = &search->blocks[index];
    if (row == 0)
        memset(block, PACKED_BIAS, sizeof *block);
    int32_t squares = 1;
    for (size_t i = 0; i < TRUNCATED_VALUES; i++)
        squares += vector[i] * vector[i];
    const float scale = TRUNCATED_NORM / sqrtf((float)squares);
    for (size_t i = 0; i < TRUNCATED_VALUES; i++)
        block->values[i / 2][row][i % 2] = (uint8_t)((float)vector[i] * scale + PACKED_BIAS + 0.5F);
    search->count++;
    return STIPPLE_OK;
}

size_t neighbours_round_count(const struct neighbour_search *search)
{
    return (search->count + TILE_ROWS - 1) / TILE_ROWS;
}

static struct pairs_query query_of(const struct neighbour_search *search, size_t image)
{
    const struct packed_block *block = &search->blocks[image / PACKED_ROWS];
    struct pairs_query query = {0};
    for (size_t pair = 0; pair < TRUNCATED_VALUES / 2; pair++)
        for (size_t i = 0; i < 2; i++) {
            const int value = block->values[pair][image % PACKED_ROWS][i] - PACKED_BIAS;
            query.values[pair][i] = query.values[pair][i + 2] = (int8_t)value;
            query.total = (int16_t)(query.total + value);
        }
    return query;
}

static void insert(const struct neighbour_search *search, size_t image, size_t other, int16_t dot)
{
    if (dot <= search->thresholds[image] || other >= search->image_count)
        return;
    struct neighbours *list = &search->neighbours[image];
    list->count += list->count < NEIGHBOURS;
    size_t place = list->count - 1;
    for (; place > 0 && list->dots[place - 1] < dot; place--) {
        list->dots[place] = list->dots[place - 1];
        list->images[place] = list->images[place - 1];
    }
    list->dots[place] = dot;
    list->images[place] = (uint32_t)other;
    if (list->count == NEIGHBOURS)
        search->thresholds[image] = list->dots[NEIGHBOURS - 1];
}

/* The rows that pad the last block are zeros, and so pass no threshold. */
static void compare_queries(const struct neighbour_search *search, const struct pairs_kernels *kernels,
                            size_t first, size_t block, size_t end)
{
    struct pairs_query queries[QUERIES_AT_ONCE];
    for (size_t q = 0; q < QUERIES_AT_ONCE; q++)
        queries[q] = query_of(search, first + q);
    for (; block < end; block++) {
        struct block_scores scores;
        block += kernels->find_wanted(queries, search->thresholds + first, search->blocks + block,
                                      search->thresholds + block * PACKED_ROWS, end - block, &scores);
        for (size_t q = 0; block < end && q < QUERIES_AT_ONCE; q++)
            for (uint32_t wanted = scores.wanted[q]; wanted; wanted &= wanted - 1) {
                const size_t row = (size_t)__builtin_ctz(wanted), other = block * PACKED_ROWS + row;
                if (other > first + q) {
                    insert(search, first + q, other, scores.dots[q][row]);
                    insert(search, other, first + q, scores.dots[q][row]);
                }
            }
    }
}

struct round {
    const struct neighbour_search *search;
    size_t number;
};

static stipple_status compare_tile(void *context, size_t tile, unsigned worker, stipple_error *error)
{
    (void)worker, (void)error;
    const struct round *round = context;
    const struct neighbour_search *search = round->search;
    const size_t tiles = neighbours_round_count(search), other = (round->number + tiles - tile) % tiles;
    if (other < tile)
        return STIPPLE_OK;
    const struct pairs_kernels *kernels = kernels_get()->pairs;
    const size_t last = size_min((tile + 1) * TILE_ROWS, search->image_count);
    for (size_t first = tile * TILE_ROWS; first < last; first += QUERIES_AT_ONCE)
        compare_queries(search, kernels, first, size_max(other * TILE_BLOCKS, first / PACKED_ROWS),
                        size_min((other + 1) * TILE_BLOCKS, block_count(search)));
    return STIPPLE_OK;
}

stipple_status neighbours_run_round(struct neighbour_search *search, size_t round, unsigned threads,
                                    stipple_error *error)
{
    if (round == 0) {
        search->neighbours = array_zeroed(search->count, sizeof *search->neighbours);
        search->thresholds = array_zeroed(block_count(search) * PACKED_ROWS, sizeof *search->thresholds);
        if (!search->neighbours || !search->thresholds)
            return FAIL_NO_MEMORY(error);
    }
    return parallel_for(threads, neighbours_round_count(search), compare_tile, &(struct round){search, round},
                        error);
}

void neighbours_release(struct neighbour_search *search)
{
    free(search->neighbours);
    free(search->blocks);
    free(search->thresholds);
    *search = (struct neighbour_search){0};
}

/*
 * Every neighbour is tried as an edit of the whole picture, which costs a few dot products. The search for a
 * crop is a hundred times costlier, so it is kept for the neighbours that stand out from the rest.
 */

enum {
    MOST_CROP_SEARCHES = 4,
    MOST_REVERSED_SEARCHES = 2,
    MOST_WHOLE_TRIALS = 4,
    MOST_WARP_TRIALS = 3
};

#define CERTAIN_SCORE 0.97F
#define DISTANCE_RATIO 0.8F /* a neighbour stands out below this share of the last one's squared distance */

bool times_tell_apart(int64_t a, int64_t b)
{
    return a != 0 && b != 0 && a != b;
}

enum size_match size_match_of(const struct image_facts *a, const struct image_facts *b)
{
    if (a->pixels != b->pixels)
        return SIZES_DIFFER;
    const bool have_like_bytes = a->bytes - a->bytes / 8 <= b->bytes && b->bytes - b->bytes / 8 <= a->bytes;
    if (have_like_bytes)
        return SAME_PIXELS_AND_BYTES;
    /* Two exports of one exposure may well be cropped differently. */
    return a->taken != 0 && a->taken == b->taken ? SIZES_DIFFER : SAME_PIXEL_COUNT;
}

static bool stands_out(const struct neighbours *list, size_t rank)
{
    const int last = list->count == NEIGHBOURS ? list->dots[NEIGHBOURS - 1] : 0;
    return rank == 0 ||
           (float)(PERFECT_DOT - list->dots[rank]) < DISTANCE_RATIO * (float)(PERFECT_DOT - last);
}

/* Two images that are near neighbours of each other need one search, by whichever ranks the other higher. */
static bool is_left_to_other(const struct screening *screening, uint32_t image, uint32_t other,
                             size_t own_rank)
{
    const struct neighbours *list = &screening->neighbours[other];
    for (size_t rank = 0; rank < size_min(list->count, MOST_CROP_SEARCHES); rank++)
        if (list->images[rank] == image)
            return (rank < own_rank || (rank == own_rank && other < image)) && stands_out(list, rank);
    return false;
}

/* A crop outsizes the whole only if one was resized too, so only the nearest are tried that way. */
static float score_crop(const struct prepared_sketch *larger, const struct prepared_sketch *smaller,
                        size_t rank, struct overlay *overlay)
{
    const float score = sketches_score_crop(larger, smaller, placement_of_part(larger, smaller), overlay);
    if (score > 0 || rank >= MOST_REVERSED_SEARCHES)
        return score;
    return sketches_score_crop(smaller, larger, placement_of_part(smaller, larger), overlay);
}

static struct candidates best_candidates(const struct neighbours *list, float scores[NEIGHBOURS])
{
    struct candidates candidates = {0};
    while (candidates.count < MOST_CANDIDATES) {
        size_t best = 0;
        for (size_t rank = 1; rank < NEIGHBOURS; rank++)
            best = scores[rank] > scores[best] ? rank : best;
        if (scores[best] <= 0)
            break;
        candidates.images[candidates.count++] = list->images[best];
        scores[best] = 0;
    }
    return candidates;
}

struct candidates candidates_find(const struct screening *screening, uint32_t image, struct overlay *overlay)
{
    const struct neighbours *list = &screening->neighbours[image];
    const struct image_facts *facts = &screening->facts[image];
    if (screening->sketches[image].aspect <= 0)
        return (struct candidates){0};
    struct prepared_sketch own, theirs;
    sketch_prepare(&screening->sketches[image], &own);

    float scores[NEIGHBOURS] = {0};
    size_t searches = 0, trials = 0;
    for (size_t rank = 0; rank < list->count; rank++) {
        const uint32_t other = list->images[rank];
        const struct sketch *sketch = &screening->sketches[other];
        if (sketch->aspect <= 0 || times_tell_apart(facts->taken, screening->facts[other].taken) ||
            is_left_to_other(screening, image, other, rank))
            continue;
        const struct placement whole = placement_of_whole(sketch, &own);
        if (whole.score > CERTAIN_SCORE) {
            scores[rank] = whole.score;
            continue;
        }
        const bool are_unlike = size_match_of(facts, &screening->facts[other]) == SIZES_DIFFER;
        const bool may_be_crop = are_unlike && searches < MOST_CROP_SEARCHES && stands_out(list, rank);
        const bool may_be_whole = whole.score >= LEAST_PLACEMENT_SCORE && trials < MOST_WHOLE_TRIALS;
        if (may_be_crop || may_be_whole)
            sketch_prepare(sketch, &theirs);
        if (may_be_whole) {
            scores[rank] = are_unlike ? sketches_score(&theirs, &own, whole, overlay)
                                      : sketches_score_uncropped(&theirs, &own, whole.orientation, overlay);
            trials++;
        }
        if (may_be_crop && scores[rank] <= 0) {
            scores[rank] = facts->pixels >= screening->facts[other].pixels
                               ? score_crop(&own, &theirs, rank, overlay)
                               : score_crop(&theirs, &own, rank, overlay);
            searches++;
        }
    }
    return best_candidates(list, scores);
}

void candidates_add_nearest(struct candidates *candidates, const struct neighbours *list,
                            struct copy_sets *sets, uint32_t image)
{
    /* Many shots of one scene all stand out, and would be most of the work. */
    int most = MOST_WARP_TRIALS - (list->count > MOST_WARP_TRIALS && stands_out(list, MOST_WARP_TRIALS));
    for (size_t rank = 0; rank < list->count && stands_out(list, rank) && most > 0; rank++) {
        bool is_new =
            candidates->count < MOST_CANDIDATES && copy_sets_can_join(sets, image, list->images[rank]);
        for (size_t i = 0; i < candidates->count; i++)
            is_new &= candidates->images[i] != list->images[rank];
        if (is_new)
            candidates->images[candidates->count++] = list->images[rank];
        most -= is_new;
    }
}

void candidates_remove(struct candidates *candidates, uint32_t image)
{
    uint32_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->images[i] != image)
            candidates->images[kept++] = candidates->images[i];
    candidates->count = kept;
}
