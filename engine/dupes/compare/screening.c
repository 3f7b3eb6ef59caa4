/*
 * Every neighbour is tried as an edit of the whole picture, which costs a few dot products. The search for a
 * crop is a hundred times dearer, so it is kept for the neighbours that stand out from the rest.
 */
#include "dupes/compare/screening.h"

#include "base/memory.h"

#include <math.h>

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
