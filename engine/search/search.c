/* The public searches: from a filter to allowed images, and from nearest images to their files. */
#include "search/search.h"

#include "db/files.h"
#include "db/selection.h"

#include <stipple/search.h>

#include <math.h>
#include <string.h>

enum {
    EXTRA_CANDIDATES = 64,
    CANDIDATE_GROWTH = 8
};

struct refiner {
    stipple_catalogue *catalogue;
    const struct kind *kind;
    const struct nearest_request *request;
    struct space exact;
    struct space rounded;
    struct chunk_reader reader;
    uint8_t *query; /* prepared, as is the next */
    uint8_t *row;
};

static int compare_neighbours(const void *a, const void *b)
{
    const struct neighbour first = *(const struct neighbour *)a, second = *(const struct neighbour *)b;
    return neighbour_ranks_before(second, first) - neighbour_ranks_before(first, second);
}

/* Measures list[first] to list[end - 1], and moves those that the request wants to list[*kept] onwards. */
static stipple_status measure(struct refiner *refiner, struct neighbour *list, size_t first, size_t end,
                              size_t *kept, stipple_error *error)
{
    /* Without sums they sort by id, which is the order of the table. */
    for (size_t i = first; i < end; i++)
        list[i].sum = 0;
    qsort(list + first, end - first, sizeof *list, compare_neighbours);

    const struct neighbour *after = refiner->request->after;
    for (size_t i = first; i < end; i++) {
        const void *vector;
        TRY(chunk_reader_vector(&refiner->reader, &refiner->kind->parts[0].stored, list[i].id, &vector,
                                error));
        if (!vector ||
            !space_prepare(&refiner->exact, vector, refiner->row, space_slice_size(&refiner->exact)))
            return FAIL_PACKED_COPY(error, refiner->reader.store);
        list[i].sum = space_sum(&refiner->exact, refiner->query, refiner->row);
        if (!after || neighbour_ranks_before(*after, list[i]))
            list[(*kept)++] = list[i];
    }
    qsort(list, *kept, sizeof *list, compare_neighbours);
    return STIPPLE_OK;
}

/* Turns the start of `list` into `*kept` true neighbours. They are certain if a candidate was ruled out. */
static stipple_status refine(struct refiner *refiner, struct neighbour *list, size_t count, size_t *kept,
                             bool *is_certain, stipple_error *error)
{
    const size_t k = refiner->request->k;
    *kept = 0;
    for (size_t done = 0, end = 0;; done = end) {
        const double kth_distance =
            *kept < k ? INFINITY : space_distance_of_sum(&refiner->exact, list[k - 1].sum);
        const size_t most = done + size_min(size_max(done, k), count - done);
        while (end < most && space_least_distance(&refiner->rounded, list[end].sum) <= kth_distance)
            end++;
        *is_certain = end < count;
        if (end == done)
            return STIPPLE_OK;
        TRY(measure(refiner, list, done, end, kept, error));
    }
}

/* `list` has the `count` candidates that a pass for `asked` found, and gets the `*found` neighbours. */
static stipple_status answer(struct refiner *refiner, const void *query, struct neighbour *list, size_t count,
                             size_t asked, size_t *found, stipple_error *error)
{
    space_prepare(&refiner->exact, query, refiner->query, space_slice_size(&refiner->exact));
    bool is_certain;
    TRY(refine(refiner, list, count, found, &is_certain, error));

    struct nearest_request again = {
        .queries = query, .query_count = 1, .k = asked, .allowed = refiner->request->allowed};
    struct nearest_result more = {.count = count};
    stipple_status status = STIPPLE_OK;
    while (status == STIPPLE_OK && !is_certain && more.count == again.k) {
        free(more.neighbours);
        again.k = size_min(again.k, SIZE_MAX / CANDIDATE_GROWTH) * CANDIDATE_GROWTH;
        status = chunks_nearest(refiner->catalogue, refiner->kind, &again, false, &more, error);
        if (status == STIPPLE_OK)
            status = refine(refiner, more.neighbours, more.count, found, &is_certain, error);
    }
    *found = size_min(*found, size_min(refiner->request->k, count));
    if (status == STIPPLE_OK && more.neighbours)
        memcpy(list, more.neighbours, *found * sizeof *list);
    free(more.neighbours);
    return status;
}

static stipple_status answer_all(struct refiner *refiner, struct nearest_result *result, stipple_error *error)
{
    const struct nearest_request *request = refiner->request;
    struct nearest_request wider = *request;
    wider.k = size_min(request->k, SIZE_MAX / 8) * 4 + EXTRA_CANDIDATES;
    wider.after = NULL;
    TRY(chunks_nearest(refiner->catalogue, refiner->kind, &wider, !request->after, result, error));

    const size_t candidates = result->count;
    for (size_t q = 0; q < request->query_count && candidates > 0; q++)
        TRY(answer(refiner, (const uint8_t *)request->queries + q * refiner->kind->shape.size,
                   result->neighbours + q * result->stride, candidates, wider.k, &result->count, error));
    return STIPPLE_OK;
}

stipple_status search_nearest(stipple_catalogue *catalogue, const struct kind *kind,
                              const struct nearest_request *request, struct nearest_result *result,
                              stipple_error *error)
{
    struct refiner refiner = {
        .catalogue = catalogue,
        .kind = kind,
        .request = request,
        .exact = kind_space(kind),
        .rounded = kind_chunk_space(kind),
        .reader.store = &catalogue->store,
    };
    if (!refiner.rounded.rounded || request->k == 0)
        return chunks_nearest(catalogue, kind, request, !request->after, result, error);

    *result = (struct nearest_result){0};
    uint8_t *room = array_new(2, space_prepared_size(&refiner.exact));
    if (!room)
        return FAIL_NO_MEMORY(error);
    refiner.query = room;
    refiner.row = room + space_prepared_size(&refiner.exact);
    const stipple_status status = answer_all(&refiner, result, error);
    chunk_reader_finish(&refiner.reader);
    free(room);
    if (status != STIPPLE_OK) {
        free(result->neighbours);
        *result = (struct nearest_result){0};
    }
    return status;
}

struct search_run {
    stipple_catalogue *catalogue;
    const stipple_search *search;
    struct kind kind;
    struct space space;
    struct selection selection;
    struct nearest_result result;
};

/* Inside store_begin_read. Follow it with finish, even on failure. */
static stipple_status find_images(struct search_run *run, size_t k, stipple_error *error)
{
    stipple_catalogue *catalogue = run->catalogue;
    const stipple_search *search = run->search;
    TRY(kind_resolve(catalogue, search->kind, &run->kind, error));
    TRY(selection_make(&catalogue->store, search->filter, &run->selection, error));
    run->space = kind_space(&run->kind);
    const struct nearest_request request = {
        .queries = search->vectors,
        .query_count = search->count,
        .k = k,
        .allowed = run->selection.is_everything ? NULL : &run->selection.images,
        .threads = catalogue->work.threads,
    };
    return search_nearest(catalogue, &run->kind, &request, &run->result, error);
}

static stipple_status finish(struct search_run *run, stipple_status status, stipple_error *error)
{
    selection_release(&run->selection);
    free(run->result.neighbours);
    return store_end(&run->catalogue->store, status, error);
}

stipple_status stipple_search_images(stipple_catalogue *catalogue, const stipple_search *search,
                                     stipple_neighbour *neighbours, size_t *found, stipple_error *error)
{
    *found = 0;
    TRY(store_begin_read(&catalogue->store, error));
    struct search_run run = {.catalogue = catalogue, .search = search};
    const stipple_status status = find_images(&run, search->k, error);
    const struct nearest_result *result = &run.result;
    for (size_t query = 0; query < search->count; query++)
        for (size_t rank = 0; rank < result->count; rank++) {
            const struct neighbour *near = &result->neighbours[query * result->stride + rank];
            neighbours[query * search->k + rank] =
                (stipple_neighbour){near->id, space_distance_of_sum(&run.space, near->sum)};
        }
    *found = result->count;
    return finish(&run, status, error);
}

/* The state of one query while its nearest images are turned into photos. */
struct photo_matcher {
    const struct search_run *run;
    stipple_match_visitor *visit;
    void *context;
    size_t query;
    int64_t own_file_id;
    size_t wanted;
    double distance;
};

static stipple_status match_photo(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct photo_matcher *matcher = context;
    const struct search_run *run = matcher->run;
    if (matcher->wanted == 0 || photo->file_id == matcher->own_file_id ||
        !selection_has_file(&run->selection, photo->file_id))
        return STIPPLE_OK;
    matcher->wanted--;
    return matcher->visit(matcher->context, matcher->query, photo, matcher->distance, error);
}

stipple_status find_query_file(struct store *store, const char *path, int64_t *file_id, int64_t *image_id,
                               stipple_error *error)
{
    char *text;
    TRY(store_resolve_path(store, path, &text, error));
    const stipple_status status = store_find_file(store, text, file_id, image_id, error);
    free(text);
    return status;
}

static stipple_status match_query(struct photo_matcher *matcher, stipple_error *error)
{
    const struct search_run *run = matcher->run;
    const char *path = run->search->own_paths ? run->search->own_paths[matcher->query] : NULL;
    int64_t own_image_id;
    if (path)
        TRY(find_query_file(&run->catalogue->store, path, &matcher->own_file_id, &own_image_id, error));
    const struct nearest_result *result = &run->result;
    for (size_t rank = 0; rank < result->count && matcher->wanted > 0; rank++) {
        const struct neighbour *near = &result->neighbours[matcher->query * result->stride + rank];
        matcher->distance = space_distance_of_sum(&run->space, near->sum);
        TRY(store_visit_image(&run->catalogue->store, near->id, match_photo, matcher, error));
    }
    return STIPPLE_OK;
}

stipple_status stipple_search_photos(stipple_catalogue *catalogue, const stipple_search *search,
                                     stipple_match_visitor *visit, void *context, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    struct search_run run = {.catalogue = catalogue, .search = search};
    /* Every image has a file, but one of them may have only the query's own. */
    stipple_status status = find_images(&run, size_min(search->k, SIZE_MAX - 1) + 1, error);
    for (size_t query = 0; query < search->count && status == STIPPLE_OK; query++) {
        struct photo_matcher matcher = {
            .run = &run, .visit = visit, .context = context, .query = query, .wanted = search->k};
        status = match_query(&matcher, error);
    }
    return finish(&run, status, error);
}

stipple_status stipple_distance(stipple_catalogue *catalogue, const char *kind, const void *a, const void *b,
                                double *distance, stipple_error *error)
{
    struct kind resolved;
    TRY(kind_resolve(catalogue, kind, &resolved, error));
    const struct space space = kind_space(&resolved);
    return space_distance(&space, a, b, distance, error);
}
