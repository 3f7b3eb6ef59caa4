/* The last stages of the search for near-duplicates: verifying pairs of images, and joining their sets. */
#include "dupes/cluster_search.h"

#include "base/parallel.h"
#include "base/union_find.h"

#include <math.h>
#include <string.h>

enum {
    MOST_FAILURES = 3 /* per image, which keeps a burst of near-identical frames cheap */
};

#define LEAST_INSET_OVERLAP 0.25F /* of the smaller */

stipple_status thumbnail_decode(const struct buffer *jpeg, struct decoded_thumbnail *decoded,
                                stipple_error *error)
{
    decoded->prepared.image = NULL;
    image_release(&decoded->thumbnail);
    TRY(codec_read_thumbnail(jpeg, &decoded->thumbnail, error));
    if (decoded->thumbnail.rgb &&
        thumbnail_prepare(&decoded->thumbnail, &decoded->prepared, NULL) == STIPPLE_NO_MEMORY)
        return FAIL_NO_MEMORY(error);
    return STIPPLE_OK;
}

static stipple_status prepare_pair(struct cluster_search *search, size_t index, struct scratch *scratch,
                                   stipple_error *error)
{
    TRY(thumbnail_decode(&search->blobs[2 * index], &scratch->decoded[0], error));
    return thumbnail_decode(&search->blobs[2 * index + 1], &scratch->decoded[1], error);
}

static stipple_status verify_upright(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct cluster_search *search = context;
    struct pair *pair = &search->pairs[index];
    struct scratch *scratch = &search->scratch[worker];
    const struct prepared_thumbnail *a = &scratch->decoded[0].prepared, *b = &scratch->decoded[1].prepared;
    TRY(prepare_pair(search, index, scratch, error));
    const enum size_match sizes =
        size_match_of(&search->facts[pair->images[0]], &search->facts[pair->images[1]]);
    pair->is_match = a->image && b->image && thumbnails_match(a, b, sizes, &scratch->overlay);
    return STIPPLE_OK;
}

static stipple_status place_pair(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct cluster_search *search = context;
    struct pair *pair = &search->pairs[index];
    const uint32_t *images = pair->images;
    const float aspects[] = {search->facts[images[0]].aspect, search->facts[images[1]].aspect};
    const struct window insets[] = {search->frames[images[0]].inset, search->frames[images[1]].inset};
    struct keypoints points[2] = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < 2 && status == STIPPLE_OK; i++)
        status = keypoints_unpack(search->blobs[2 * index + i].bytes, search->blobs[2 * index + i].size,
                                  &points[i], error);
    pair->is_match = warp_find(points, aspects, false, &pair->warp);
    keypoints_release(&points[0]);
    keypoints_release(&points[1]);

    if (!pair->is_match &&
        sketches_differ_in_backdrop(&search->sketches[images[0]], &search->sketches[images[1]]))
        pair->is_match = warp_onto(aspects, 0, WHOLE_WINDOW, &pair->warp);
    /* A small, plain photo leaves too few points in a screenshot. */
    if (!pair->is_match && (insets[0].right > 0) != (insets[1].right > 0))
        pair->is_match = warp_onto(aspects, insets[1].right > 0, insets[insets[1].right > 0], &pair->warp);
    return status;
}

static stipple_status verify_warped(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct cluster_search *search = context;
    struct pair *pair = &search->pairs[index];
    struct scratch *scratch = &search->scratch[worker];
    const struct prepared_thumbnail *both[] = {&scratch->decoded[0].prepared, &scratch->decoded[1].prepared};
    TRY(prepare_pair(search, index, scratch, error));
    pair->is_match =
        both[0]->image && both[1]->image && warp_shows_copy(both, &pair->warp, &scratch->overlay);
    return STIPPLE_OK;
}

/* Takes the image's next candidate that could still join its set, and drops the pair from both lists. */
static bool take_candidate(struct cluster_search *search, uint32_t image, uint32_t *other)
{
    struct candidates *candidates = &search->candidates[image];
    while (candidates->count > 0 && search->failures[image] < MOST_FAILURES) {
        *other = candidates->images[0];
        candidates_remove(candidates, *other);
        candidates_remove(&search->candidates[*other], image);
        if (copy_sets_can_join(&search->sets, image, *other))
            return true;
    }
    return false;
}

/* A collage holds several pictures, which are no copies of one another. So only one place in a frame counts.
 */
static stipple_status join_warped(struct cluster_search *search, const struct pair *pair,
                                  stipple_error *error)
{
    struct frame *frame = &search->frames[search->frames[pair->images[!pair->warp.inner]].root];
    const struct outline outline = warp_outline(&pair->warp);
    if (!frame->outline) {
        if (!array_reserve(&search->outlines, &search->outline_capacity, search->outline_count + 1,
                           sizeof outline))
            return FAIL_NO_MEMORY(error);
        search->outlines[search->outline_count++] = outline;
        frame->outline = (uint32_t)search->outline_count;
    }
    const struct outline *first = &search->outlines[frame->outline - 1];
    if (outline_overlap(first, &outline) >
        LEAST_INSET_OVERLAP * fminf(outline_area(first), outline_area(&outline)))
        copy_sets_join(&search->sets, pair->images[0], pair->images[1]);
    return STIPPLE_OK;
}

typedef stipple_status blob_reader(struct store *store, int64_t image_id, struct buffer *blob,
                                   stipple_error *error);

/* Reads a blob of both images of each pair, and runs a task on the pairs. */
static stipple_status run_on_pairs(struct cluster_search *search, size_t count, blob_reader *read,
                                   parallel_task *task, stipple_error *error)
{
    struct store *store = &search->catalogue->store;
    TRY(store_begin_read(store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < 2 * count && status == STIPPLE_OK; i++)
        status = read(store, search->facts[search->pairs[i / 2].images[i % 2]].id, &search->blobs[i], error);
    TRY(store_end(store, status, error));
    return parallel_for(search->catalogue->work.threads, count, task, search, error);
}

/* Keeps only the pairs that a warp could lay over each other. */
static stipple_status place_pairs(struct cluster_search *search, size_t *count, stipple_error *error)
{
    TRY(run_on_pairs(search, *count, store_get_keypoints, place_pair, error));
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (search->pairs[i].is_match)
            search->pairs[kept++] = search->pairs[i];
    *count = kept;
    return STIPPLE_OK;
}

static stipple_status verify_pairs(struct cluster_search *search, size_t count, stipple_error *error)
{
    if (search->seeks_warps)
        TRY(place_pairs(search, &count, error));
    TRY(run_on_pairs(search, count, store_get_thumbnail, search->seeks_warps ? verify_warped : verify_upright,
                     error));
    for (const struct pair *pair = search->pairs; pair < search->pairs + count; pair++)
        if (!pair->is_match)
            search->failures[pair->images[0]]++;
        else if (search->seeks_warps)
            TRY(join_warped(search, pair, error));
        else
            copy_sets_join(&search->sets, pair->images[0], pair->images[1]);
    return STIPPLE_OK;
}

/*
 * Each pass verifies one candidate of each image, so most later ones are in its set already, and are skipped.
 */
static stipple_status verify_all(struct cluster_search *search, const char *stage, stipple_error *error)
{
    memset(search->failures, 0, search->count);
    for (size_t pass = 0; pass < MOST_CANDIDATES; pass++)
        for (uint32_t image = 0; image < search->count;) {
            /* The first pass does about half of the work, and each other one half of what is left. */
            const uint64_t done = search->count - ((2 * (uint64_t)search->count - image) >> (pass + 1));
            TRY(work_report(&search->catalogue->work, stage, done, search->count, error));
            size_t count = 0;
            for (uint32_t other; image < search->count && count < BATCH; image++)
                if (take_candidate(search, image, &other))
                    search->pairs[count++] = (struct pair){.images = {image, other}};
            TRY(verify_pairs(search, count, error));
        }
    return STIPPLE_OK;
}

stipple_status cluster_verify_upright(struct cluster_search *search, stipple_error *error)
{
    return verify_all(search, "verifying", error);
}

stipple_status cluster_verify_warps(struct cluster_search *search, stipple_error *error)
{
    const struct neighbours *lists = search->nearest.neighbours;
    memset(search->candidates, 0, search->count * sizeof *search->candidates);
    for (size_t view = 0; view < search->view_images.count; view++) {
        const uint32_t image = (uint32_t)search->view_images.items[view];
        candidates_add_nearest(&search->candidates[image], &lists[search->count + view], &search->sets,
                               image);
    }
    for (uint32_t image = 0; image < search->count; image++) {
        candidates_add_nearest(&search->candidates[image], &lists[image], &search->sets, image);
        search->frames[image].root = union_find_root(search->sets.parents, image);
    }
    search->seeks_warps = true;
    return verify_all(search, "verifying keypoints", error);
}
