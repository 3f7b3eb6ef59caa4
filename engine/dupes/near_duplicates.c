/*
 * Clusters near-duplicates in three stages, each finer and costlier than the last: descriptors propose
 * neighbours, sketches screen them, and thumbnails decide. Every image gets a fixed number of comparisons in
 * the last two, so only the first takes quadratic time.
 *
 * That finds the copies that are upright. Then keypoints place those of the nearest neighbours that are left,
 * to find the ones that were straightened, zoomed or framed.
 */
#include "dupes/near_duplicates.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/union_find.h"
#include "db/images.h"
#include "db/statement.h"
#include "dupes/cluster_search.h"

#include <stipple/describe.h>

#include <math.h>
#include <string.h>

enum {
    IMAGES_A_SLICE = 8192,
    SKETCHING_SIDE = 32
};

_Static_assert(THUMBNAIL_LONGEST_SIDE <= AREA_MOST_SIDE, "a thumbnail must fit an area table");

stipple_status cluster_list_add(struct cluster_list *list, int64_t root_id, int64_t image_id,
                                stipple_error *error)
{
    if (!array_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items))
        return FAIL_NO_MEMORY(error);
    list->items[list->count++] = (struct clustered_image){root_id, image_id};
    return STIPPLE_OK;
}

static stipple_status add_image(struct cluster_search *search, const struct rows *row, stipple_error *error)
{
    size_t size;
    const int8_t *vector = rows_blob(row, 1, &size);
    if (!vector || size < TRUNCATED_VALUES || !selection_has_image(search->selection, rows_integer(row, 0)))
        return STIPPLE_OK;
    if (!array_reserve(&search->facts, &search->fact_capacity, search->count + 1, sizeof *search->facts))
        return FAIL_NO_MEMORY(error);
    search->facts[search->count++] = (struct image_facts){
        .id = rows_integer(row, 0),
        .pixels = (uint64_t)rows_integer(row, 2) * (uint64_t)rows_integer(row, 3),
        .bytes = (uint64_t)rows_integer(row, 4),
        .taken = rows_integer(row, 5),
        .aspect = (float)rows_integer(row, 2) / fmaxf((float)rows_integer(row, 3), 1),
        .may_be_transparent = rows_integer(row, 6),
    };
    return neighbours_add(&search->nearest, vector, error);
}

/* Reads the selected images that have a default descriptor, by rising id. */
static stipple_status read_images(struct cluster_search *search, stipple_error *error)
{
    static const char sql[] =
        "SELECT v.image_id, v.vector, i.width, i.height, min(f.bytes),"
        " strftime('%s', substr(min(taken_at), 1, 19)),"
        " i.format NOT IN ('jpeg', 'raw')"
        " FROM vectors AS v CROSS JOIN images AS i ON i.id = v.image_id"
        " CROSS JOIN files AS f USING (image_id)"
        " WHERE kind_id = (SELECT id FROM descriptor_kinds WHERE kind = '" STIPPLE_DEFAULT_KIND
        "' AND version <> 0)"
        " AND v.image_id > ? AND " SQL_IS_ON_A_DISK " GROUP BY 1 ORDER BY 1 LIMIT ?";
    int64_t last = 0;
    for (size_t count = IMAGES_A_SLICE; count == IMAGES_A_SLICE;) {
        struct rows rows =
            store_select(&search->catalogue->store, sql, ARGS(INTEGER(last), INTEGER(IMAGES_A_SLICE)), error);
        for (count = 0; rows_next(&rows); count++) {
            last = rows_integer(&rows, 0);
            rows.status = add_image(search, &rows, error);
        }
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}

static int compare_ids(const void *id, const void *facts)
{
    const int64_t wanted = *(const int64_t *)id, found = ((const struct image_facts *)facts)->id;
    return (wanted > found) - (wanted < found);
}

static stipple_status read_decisions(struct cluster_search *search, stipple_error *error)
{
    struct rows rows =
        store_select(&search->catalogue->store, "SELECT decision, image_id FROM not_copies", NO_ARGS, error);
    while (rows_next(&rows)) {
        const int64_t image_id = rows_integer(&rows, 1);
        const struct image_facts *facts =
            bsearch(&image_id, search->facts, search->count, sizeof *facts, compare_ids);
        if (facts)
            rows.status = copy_sets_add_decision(&search->sets, (uint32_t)(facts - search->facts),
                                                 rows_integer(&rows, 0), error);
    }
    return rows_finish(&rows);
}

static stipple_status find_neighbours(struct cluster_search *search, stipple_error *error)
{
    const size_t rounds = neighbours_round_count(&search->nearest);
    for (size_t round = 0; round < rounds; round++) {
        TRY(work_report(&search->catalogue->work, "comparing", search->count * (uint64_t)round / rounds,
                        search->count, error));
        TRY(neighbours_run_round(&search->nearest, round, search->catalogue->work.threads, error));
    }
    return STIPPLE_OK;
}

static void scratch_release(struct scratch *scratch)
{
    for (size_t i = 0; i < COUNT_OF(scratch->decoded); i++) {
        prepared_thumbnail_release(&scratch->decoded[i].prepared);
        image_release(&scratch->decoded[i].thumbnail);
    }
    buffer_release(&scratch->grey.levels);
    free(scratch->sums);
    buffer_release(&scratch->vector);
}

/* Releases the view. */
static stipple_status describe_view(const stipple_describer *describer, struct image *view,
                                    struct buffer *vector, struct views *views, stipple_error *error)
{
    stipple_status status = buffer_reserve(vector, describer->kind.shape.size, error);
    if (status == STIPPLE_OK)
        status = describer_describe(describer, view, vector->bytes, error);
    if (status == STIPPLE_OK)
        memcpy(views->vectors[views->count++], vector->bytes, TRUNCATED_VALUES);
    image_release(view);
    return status;
}

/* The small grey copy that the sketch was made from tells whether the thumbnail is worth decoding. */
static stipple_status find_views(struct cluster_search *search, size_t index, struct scratch *scratch,
                                 stipple_error *error)
{
    const struct grey_thumbnail *grey = &scratch->grey;
    const size_t image = search->first + index;
    const bool may_be_on_black = search->facts[image].may_be_transparent &&
                                 view_may_be_on_black(grey->levels.bytes, grey->levels.size);
    struct window inset;
    if (!search->describer ||
        !(may_be_on_black || inset_find(grey->levels.bytes, grey->columns, grey->rows, &inset)))
        return STIPPLE_OK;
    const struct prepared_thumbnail *thumbnail = &scratch->decoded[0].prepared;
    TRY(thumbnail_decode(&search->blobs[index], &scratch->decoded[0], error));
    struct image view;
    if (thumbnail->image &&
        inset_find(thumbnail->levels, thumbnail->grey.width, thumbnail->grey.height, &inset)) {
        search->frames[image].inset = inset;
        TRY(view_of_inset(thumbnail->image, inset, &view, error));
        TRY(describe_view(search->describer, &view, &scratch->vector, &search->views[index], error));
    }
    if (!thumbnail->image || !may_be_on_black)
        return STIPPLE_OK;
    TRY(view_on_black(thumbnail, &view, error));
    return describe_view(search->describer, &view, &scratch->vector, &search->views[index], error);
}

static stipple_status sketch_one(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct cluster_search *search = context;
    struct scratch *scratch = &search->scratch[worker];
    struct grey_thumbnail *grey = &scratch->grey;
    const stipple_status status = codec_decode_grey(&search->blobs[index], SKETCHING_SIDE, grey, NULL);
    if (status != STIPPLE_OK)
        return status == STIPPLE_NO_MEMORY ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
    if (!array_reserve(&scratch->sums, &scratch->sum_capacity, ((size_t)grey->columns + 1) * (grey->rows + 1),
                       sizeof *scratch->sums))
        return FAIL_NO_MEMORY(error);
    const struct area_table table =
        grid_sum_areas(grey->levels.bytes, grey->columns, grey->rows, scratch->sums);
    sketch_make(&table, grey->width, grey->height, &search->sketches[search->first + index]);
    return find_views(search, index, scratch, error);
}

static stipple_status add_views(struct cluster_search *search, size_t count, stipple_error *error)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t view = 0; view < search->views[i].count; view++) {
            TRY(neighbours_add(&search->nearest, search->views[i].vectors[view], error));
            TRY(id_list_add(&search->view_images, (int64_t)(search->first + i), error));
        }
        search->views[i].count = 0;
    }
    return STIPPLE_OK;
}

static stipple_status sketch_all(struct cluster_search *search, stipple_error *error)
{
    struct store *store = &search->catalogue->store;
    search->nearest.image_count = search->count;
    /* Vectors of another version can still be compared with each other, but not with a view's. */
    if (stipple_describer_create(search->catalogue, STIPPLE_DEFAULT_KIND, &search->describer, NULL) ==
        STIPPLE_NO_MEMORY)
        return FAIL_NO_MEMORY(error);
    for (search->first = 0; search->first < search->count; search->first += COUNT_OF(search->blobs)) {
        const size_t count = size_min(COUNT_OF(search->blobs), search->count - search->first);
        TRY(work_report(&search->catalogue->work, "sketching", search->first, search->count, error));
        TRY(store_begin_read(store, error));
        stipple_status status = STIPPLE_OK;
        for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
            status =
                store_get_thumbnail(store, search->facts[search->first + i].id, &search->blobs[i], error);
        TRY(store_end(store, status, error));
        TRY(parallel_for(search->catalogue->work.threads, count, sketch_one, search, error));
        TRY(add_views(search, count, error));
    }
    return STIPPLE_OK;
}

static stipple_status screen_one(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)error;
    struct cluster_search *search = context;
    const struct screening screening = {search->facts, search->nearest.neighbours, search->sketches};
    search->candidates[index] =
        candidates_find(&screening, (uint32_t)index, &search->scratch[worker].overlay);
    return STIPPLE_OK;
}

static stipple_status run_search(struct cluster_search *search, struct cluster_list *found,
                                 stipple_error *error)
{
    TRY(read_images(search, error));
    if (search->count < 2)
        return STIPPLE_OK;
    TRY(copy_sets_start(&search->sets, search->facts, search->count, error));
    TRY(read_decisions(search, error));
    search->sketches = array_zeroed(search->count, sizeof *search->sketches);
    search->candidates = array_new(search->count, sizeof *search->candidates);
    search->frames = array_zeroed(search->count, sizeof *search->frames);
    search->failures = array_zeroed(search->count, sizeof *search->failures);
    search->worker_count = parallel_threads(search->catalogue->work.threads);
    search->scratch = array_zeroed(search->worker_count, sizeof *search->scratch);
    if (!search->sketches || !search->candidates || !search->frames || !search->failures || !search->scratch)
        return FAIL_NO_MEMORY(error);

    TRY(sketch_all(search, error));
    TRY(find_neighbours(search, error));
    TRY(work_run(&search->catalogue->work, "screening", search->count, screen_one, search, error));
    TRY(cluster_verify_upright(search, error));
    TRY(cluster_verify_warps(search, error));
    for (uint32_t image = 0; image < search->count; image++) {
        const uint32_t root = union_find_root(search->sets.parents, image);
        if (root != image)
            TRY(cluster_list_add(found, search->facts[root].id, search->facts[image].id, error));
    }
    return STIPPLE_OK;
}

stipple_status near_duplicates_find(stipple_catalogue *catalogue, const struct selection *selection,
                                    struct cluster_list *found, stipple_error *error)
{
    struct cluster_search *search = array_zeroed(1, sizeof *search);
    if (!search)
        return FAIL_NO_MEMORY(error);
    search->catalogue = catalogue;
    search->selection = selection;
    const stipple_status status = run_search(search, found, error);
    for (size_t i = 0; i < COUNT_OF(search->blobs); i++) {
        buffer_release(&search->blobs[i]);
    }
    stipple_describer_destroy(search->describer);
    id_list_release(&search->view_images);
    free(search->outlines);
    free(search->frames);
    neighbours_release(&search->nearest);
    copy_sets_release(&search->sets);
    free(search->facts);
    free(search->sketches);
    free(search->candidates);
    free(search->failures);
    for (size_t i = 0; search->scratch && i < search->worker_count; i++)
        scratch_release(&search->scratch[i]);
    free(search->scratch);
    free(search);
    return status;
}
