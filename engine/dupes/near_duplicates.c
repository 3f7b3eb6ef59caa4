/*
 * Clusters near-duplicates in three stages, each finer and costlier than the last: descriptors propose
 * neighbours, sketches screen them, and thumbnails decide. Every image gets a fixed number of comparisons in
 * the last two, so only the first takes quadratic time.
 */
#include "dupes/near_duplicates.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/union_find.h"
#include "db/images.h"
#include "db/statement.h"
#include "dupes/compare/compare.h"

#include <stipple/describe.h>

/*
 * Union-find with cannot-link constraints: two sets are never joined if their times of exposure differ, or if
 * a person decided that an image of one is no copy of an image of the other. A zeroed struct is empty.
 */
struct copy_sets {
    uint32_t *parents;
    struct constraints {
        int64_t taken;
        uint32_t first_decision; /* a place in `decisions`, from 1; 0 ends a list */
    } * constraints;             /* one an image; that of a root holds for its whole set */
    struct decision_link {
        int64_t decision;
        uint32_t next;
    } * decisions;
    size_t decision_count;
    size_t decision_capacity;
};

static stipple_status copy_sets_start(struct copy_sets *sets, const struct image_facts *facts, size_t count,
                                      stipple_error *error)
{
    *sets = (struct copy_sets){.parents = union_find_create(count),
                               .constraints = array_new(count, sizeof *sets->constraints)};
    if (!sets->parents || !sets->constraints)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        sets->constraints[i] = (struct constraints){.taken = facts[i].taken};
    return STIPPLE_OK;
}

static stipple_status copy_sets_add_decision(struct copy_sets *sets, uint32_t image, int64_t decision,
                                             stipple_error *error)
{
    if (!array_reserve(&sets->decisions, &sets->decision_capacity, sets->decision_count + 1,
                       sizeof *sets->decisions))
        return FAIL_NO_MEMORY(error);
    uint32_t *first = &sets->constraints[image].first_decision;
    sets->decisions[sets->decision_count++] = (struct decision_link){decision, *first};
    *first = (uint32_t)sets->decision_count;
    return STIPPLE_OK;
}

static bool copy_sets_can_join(struct copy_sets *sets, uint32_t a, uint32_t b)
{
    const struct constraints *first = &sets->constraints[union_find_root(sets->parents, a)];
    const struct constraints *second = &sets->constraints[union_find_root(sets->parents, b)];
    if (first == second || times_tell_apart(first->taken, second->taken))
        return false;
    for (uint32_t i = first->first_decision; i; i = sets->decisions[i - 1].next)
        for (uint32_t j = second->first_decision; j; j = sets->decisions[j - 1].next)
            if (sets->decisions[i - 1].decision == sets->decisions[j - 1].decision)
                return false;
    return true;
}

static void copy_sets_join(struct copy_sets *sets, uint32_t a, uint32_t b)
{
    if (!copy_sets_can_join(sets, a, b))
        return;
    a = union_find_root(sets->parents, a);
    b = union_find_root(sets->parents, b);
    const uint32_t root = union_find_join(sets->parents, a, b);
    struct constraints *kept = &sets->constraints[root], *joined = &sets->constraints[root == a ? b : a];
    kept->taken = kept->taken ? kept->taken : joined->taken;
    uint32_t *end = &kept->first_decision;
    while (*end)
        end = &sets->decisions[*end - 1].next;
    *end = joined->first_decision;
}

static void copy_sets_release(struct copy_sets *sets)
{
    free(sets->parents);
    free(sets->constraints);
    free(sets->decisions);
}

enum {
    IMAGES_A_SLICE = 8192,
    BATCH = 512,
    MOST_FAILURES = 3, /* per image, which keeps a burst of near-identical frames cheap */
    SKETCHING_SIDE = 32
};

_Static_assert(THUMBNAIL_LONGEST_SIDE <= AREA_MOST_SIDE, "a thumbnail must fit an area table");

struct pair {
    uint32_t images[2];
    bool is_match;
};

struct decoded_thumbnail {
    struct image thumbnail;
    struct prepared_thumbnail prepared;
};

/* A worker's memory. Freeing it after each pair would have the heap shrink and grow each time. */
struct scratch {
    struct decoded_thumbnail decoded[2];
    struct overlay overlay;
    struct grey_thumbnail grey;
    float *sums;
    size_t sum_capacity;
};

struct cluster_search {
    stipple_catalogue *catalogue;
    const struct selection *selection;
    size_t count;
    struct image_facts *facts;
    size_t fact_capacity;
    struct neighbour_search nearest;
    struct sketch *sketches;
    struct candidates *candidates;
    uint8_t *failures;
    struct copy_sets sets;
    struct scratch *scratch;
    size_t worker_count;

    size_t first; /* image of the batch */
    struct pair pairs[BATCH];
    struct buffer thumbnails[2 * BATCH];
};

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
    };
    return neighbours_add(&search->nearest, vector, error);
}

/* Reads the selected images that have a default descriptor, by rising id. */
static stipple_status read_images(struct cluster_search *search, stipple_error *error)
{
    static const char sql[] =
        "SELECT v.image_id, v.vector, i.width, i.height, min(f.bytes),"
        " strftime('%s', substr(min(taken_at), 1, 19))"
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

/* A thumbnail that is gone or damaged leaves `prepared` without an image, and matches nothing. */
static stipple_status prepare(const struct buffer *jpeg, struct decoded_thumbnail *decoded,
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

static void scratch_release(struct scratch *scratch)
{
    for (size_t i = 0; i < COUNT_OF(scratch->decoded); i++) {
        prepared_thumbnail_release(&scratch->decoded[i].prepared);
        image_release(&scratch->decoded[i].thumbnail);
    }
    buffer_release(&scratch->grey.levels);
    free(scratch->sums);
}

static stipple_status sketch_one(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct cluster_search *search = context;
    struct scratch *scratch = &search->scratch[worker];
    struct grey_thumbnail *grey = &scratch->grey;
    const stipple_status status = codec_decode_grey(&search->thumbnails[index], SKETCHING_SIDE, grey, NULL);
    if (status != STIPPLE_OK)
        return status == STIPPLE_NO_MEMORY ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
    if (!array_reserve(&scratch->sums, &scratch->sum_capacity, ((size_t)grey->columns + 1) * (grey->rows + 1),
                       sizeof *scratch->sums))
        return FAIL_NO_MEMORY(error);
    const struct area_table table =
        grid_sum_areas(grey->levels.bytes, grey->columns, grey->rows, scratch->sums);
    sketch_make(&table, grey->width, grey->height, &search->sketches[search->first + index]);
    return STIPPLE_OK;
}

static stipple_status sketch_all(struct cluster_search *search, stipple_error *error)
{
    struct store *store = &search->catalogue->store;
    for (search->first = 0; search->first < search->count; search->first += COUNT_OF(search->thumbnails)) {
        const size_t count = size_min(COUNT_OF(search->thumbnails), search->count - search->first);
        TRY(work_report(&search->catalogue->work, "sketching", search->first, search->count, error));
        TRY(store_begin_read(store, error));
        stipple_status status = STIPPLE_OK;
        for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
            status = store_get_thumbnail(store, search->facts[search->first + i].id, &search->thumbnails[i],
                                         error);
        TRY(store_end(store, status, error));
        TRY(parallel_for(search->catalogue->work.threads, count, sketch_one, search, error));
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

static stipple_status verify_one(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct cluster_search *search = context;
    struct pair *pair = &search->pairs[index];
    struct decoded_thumbnail *a = search->scratch[worker].decoded, *b = a + 1;
    TRY(prepare(&search->thumbnails[2 * index], a, error));
    TRY(prepare(&search->thumbnails[2 * index + 1], b, error));
    const enum size_match sizes =
        size_match_of(&search->facts[pair->images[0]], &search->facts[pair->images[1]]);
    pair->is_match = a->prepared.image && b->prepared.image &&
                     thumbnails_match(&a->prepared, &b->prepared, sizes, &search->scratch[worker].overlay);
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

static stipple_status verify_pairs(struct cluster_search *search, size_t count, stipple_error *error)
{
    struct store *store = &search->catalogue->store;
    TRY(store_begin_read(store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < 2 * count && status == STIPPLE_OK; i++)
        status = store_get_thumbnail(store, search->facts[search->pairs[i / 2].images[i % 2]].id,
                                     &search->thumbnails[i], error);
    TRY(store_end(store, status, error));
    TRY(parallel_for(search->catalogue->work.threads, count, verify_one, search, error));
    for (const struct pair *pair = search->pairs; pair < search->pairs + count; pair++)
        if (pair->is_match)
            copy_sets_join(&search->sets, pair->images[0], pair->images[1]);
        else
            search->failures[pair->images[0]]++;
    return STIPPLE_OK;
}

/*
 * Each pass verifies one candidate of each image, so most later ones are in its set already, and are skipped.
 */
static stipple_status verify_all(struct cluster_search *search, stipple_error *error)
{
    for (size_t pass = 0; pass < MOST_CANDIDATES; pass++)
        for (uint32_t image = 0; image < search->count;) {
            /* The first pass does about half of the work, and each other one half of what is left. */
            const uint64_t done = search->count - ((2 * (uint64_t)search->count - image) >> (pass + 1));
            TRY(work_report(&search->catalogue->work, "verifying", done, search->count, error));
            size_t count = 0;
            for (uint32_t other; image < search->count && count < BATCH; image++)
                if (take_candidate(search, image, &other))
                    search->pairs[count++] = (struct pair){.images = {image, other}};
            TRY(verify_pairs(search, count, error));
        }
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
    search->failures = array_zeroed(search->count, sizeof *search->failures);
    search->worker_count = parallel_threads(search->catalogue->work.threads);
    search->scratch = array_zeroed(search->worker_count, sizeof *search->scratch);
    if (!search->sketches || !search->candidates || !search->failures || !search->scratch)
        return FAIL_NO_MEMORY(error);

    TRY(find_neighbours(search, error));
    TRY(sketch_all(search, error));
    TRY(work_run(&search->catalogue->work, "screening", search->count, screen_one, search, error));
    TRY(verify_all(search, error));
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
    for (size_t i = 0; i < COUNT_OF(search->thumbnails); i++)
        buffer_release(&search->thumbnails[i]);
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
