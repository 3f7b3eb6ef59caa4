/* The public searches: from a filter to allowed images, and from nearest images to their files. */
#include "search/search.h"

#include "db/files.h"
#include "db/photos_sql.h"
#include "db/selection.h"

#include <stipple/search.h>

#include <math.h>
#include <string.h>

enum {
    SPARE_CANDIDATES = 64,
    CANDIDATE_GROWTH = 8
};

struct refining {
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
static stipple_status measure(struct refining *refining, struct neighbour *list, size_t first, size_t end,
                              size_t *kept, stipple_error *error)
{
    /* Without sums they sort by id, which is the order of the table. */
    for (size_t i = first; i < end; i++)
        list[i].sum = 0;
    qsort(list + first, end - first, sizeof *list, compare_neighbours);

    const struct neighbour *after = refining->request->after;
    for (size_t i = first; i < end; i++) {
        const void *vector;
        TRY(chunk_reader_vector(&refining->reader, &refining->kind->parts[0].stored, list[i].id, &vector,
                                error));
        if (!vector ||
            !space_prepare(&refining->exact, vector, refining->row, space_slice_size(&refining->exact)))
            return FAIL_PACKED_COPY(error, refining->reader.store);
        list[i].sum = space_sum(&refining->exact, refining->query, refining->row);
        if (!after || neighbour_ranks_before(*after, list[i]))
            list[(*kept)++] = list[i];
    }
    qsort(list, *kept, sizeof *list, compare_neighbours);
    return STIPPLE_OK;
}

/* Turns the start of `list` into `*kept` true neighbours. They are certain if a candidate was ruled out. */
static stipple_status refine(struct refining *refining, struct neighbour *list, size_t count, size_t *kept,
                             bool *is_certain, stipple_error *error)
{
    const size_t k = refining->request->k;
    *kept = 0;
    for (size_t done = 0, end = 0;; done = end) {
        const double reach = *kept < k ? INFINITY : space_distance_of_sum(&refining->exact, list[k - 1].sum);
        const size_t most = done + size_min(size_max(done, k), count - done);
        while (end < most && space_least_distance(&refining->rounded, list[end].sum) <= reach)
            end++;
        *is_certain = end < count;
        if (end == done)
            return STIPPLE_OK;
        TRY(measure(refining, list, done, end, kept, error));
    }
}

/* `list` has the `count` candidates that a scan for `asked` found, and gets the `*found` neighbours. */
static stipple_status answer(struct refining *refining, const void *query, struct neighbour *list,
                             size_t count, size_t asked, size_t *found, stipple_error *error)
{
    space_prepare(&refining->exact, query, refining->query, space_slice_size(&refining->exact));
    bool is_certain;
    TRY(refine(refining, list, count, found, &is_certain, error));

    struct nearest_request again = {
        .queries = query, .query_count = 1, .k = asked, .allowed = refining->request->allowed};
    struct nearest_result more = {.count = count};
    stipple_status status = STIPPLE_OK;
    while (status == STIPPLE_OK && !is_certain && more.count == again.k) {
        free(more.neighbours);
        again.k = size_min(again.k, SIZE_MAX / CANDIDATE_GROWTH) * CANDIDATE_GROWTH;
        status = catalogue_scan(refining->catalogue, refining->kind, &again, false, &more, error);
        if (status == STIPPLE_OK)
            status = refine(refining, more.neighbours, more.count, found, &is_certain, error);
    }
    *found = size_min(*found, size_min(refining->request->k, count));
    if (status == STIPPLE_OK && more.neighbours)
        memcpy(list, more.neighbours, *found * sizeof *list);
    free(more.neighbours);
    return status;
}

static stipple_status answer_all(struct refining *refining, struct nearest_result *result,
                                 stipple_error *error)
{
    const struct nearest_request *request = refining->request;
    struct nearest_request wider = *request;
    wider.k = size_min(request->k, SIZE_MAX / 8) * 4 + SPARE_CANDIDATES;
    wider.after = NULL;
    TRY(catalogue_scan(refining->catalogue, refining->kind, &wider, !request->after, result, error));

    const size_t candidates = result->count;
    for (size_t q = 0; q < request->query_count && candidates > 0; q++)
        TRY(answer(refining, (const uint8_t *)request->queries + q * refining->kind->shape.size,
                   result->neighbours + q * result->stride, candidates, wider.k, &result->count, error));
    return STIPPLE_OK;
}

stipple_status catalogue_nearest(stipple_catalogue *catalogue, const struct kind *kind,
                                 const struct nearest_request *request, struct nearest_result *result,
                                 stipple_error *error)
{
    struct refining refining = {
        .catalogue = catalogue,
        .kind = kind,
        .request = request,
        .exact = kind_space(kind),
        .rounded = kind_chunk_space(kind),
        .reader.store = &catalogue->store,
    };
    if (!refining.rounded.rounded || request->k == 0)
        return catalogue_scan(catalogue, kind, request, !request->after, result, error);

    *result = (struct nearest_result){0};
    uint8_t *room = array_new(2, space_prepared_size(&refining.exact));
    if (!room)
        return FAIL_NO_MEMORY(error);
    refining.query = room;
    refining.row = room + space_prepared_size(&refining.exact);
    const stipple_status status = answer_all(&refining, result, error);
    chunk_reader_finish(&refining.reader);
    free(room);
    if (status != STIPPLE_OK) {
        free(result->neighbours);
        *result = (struct nearest_result){0};
    }
    return status;
}

struct searching {
    stipple_catalogue *catalogue;
    const stipple_search *search;
    struct kind kind;
    struct space space;
    struct selection selection;
    struct nearest_result result;
};

/* Inside store_begin_read. Follow it with finish, even on failure. */
static stipple_status find_images(struct searching *searching, size_t k, stipple_error *error)
{
    stipple_catalogue *catalogue = searching->catalogue;
    const stipple_search *search = searching->search;
    TRY(kind_resolve(catalogue, search->kind, &searching->kind, error));
    TRY(selection_make(&catalogue->store, search->filter, &searching->selection, error));
    searching->space = kind_space(&searching->kind);
    const struct nearest_request request = {
        .queries = search->vectors,
        .query_count = search->count,
        .k = k,
        .allowed = searching->selection.is_everything ? NULL : &searching->selection.images,
        .threads = catalogue->work.threads,
    };
    return catalogue_nearest(catalogue, &searching->kind, &request, &searching->result, error);
}

static stipple_status finish(struct searching *searching, stipple_status status, stipple_error *error)
{
    selection_release(&searching->selection);
    free(searching->result.neighbours);
    return store_end(&searching->catalogue->store, status, error);
}

stipple_status stipple_search_images(stipple_catalogue *catalogue, const stipple_search *search,
                                     stipple_neighbour *neighbours, size_t *found, stipple_error *error)
{
    *found = 0;
    TRY(store_begin_read(&catalogue->store, error));
    struct searching searching = {.catalogue = catalogue, .search = search};
    const stipple_status status = find_images(&searching, search->k, error);
    const struct nearest_result *result = &searching.result;
    for (size_t query = 0; query < search->count; query++)
        for (size_t rank = 0; rank < result->count; rank++) {
            const struct neighbour *near = &result->neighbours[query * result->stride + rank];
            neighbours[query * search->k + rank] =
                (stipple_neighbour){near->id, space_distance_of_sum(&searching.space, near->sum)};
        }
    *found = result->count;
    return finish(&searching, status, error);
}

/* One query's way down its ranking. */
struct matching {
    const struct searching *searching;
    stipple_match_visitor *visit;
    void *context;
    size_t query;
    int64_t own_file_id;
    size_t wanted;
    double distance;
};

static stipple_status match_photo(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct matching *matching = context;
    const struct searching *searching = matching->searching;
    if (matching->wanted == 0 || photo->file_id == matching->own_file_id ||
        !selection_has_file(&searching->selection, photo->file_id))
        return STIPPLE_OK;
    matching->wanted--;
    return matching->visit(matching->context, matching->query, photo, matching->distance, error);
}

static stipple_status find_own_file(struct matching *matching, stipple_error *error)
{
    const char *const *paths = matching->searching->search->own_paths;
    struct store *store = &matching->searching->catalogue->store;
    if (!paths || !paths[matching->query])
        return STIPPLE_OK;
    char *text;
    int64_t image_id;
    TRY(store_resolve_path(store, paths[matching->query], &text, error));
    const stipple_status status = store_find_file(store, text, &matching->own_file_id, &image_id, error);
    free(text);
    return status;
}

static stipple_status match_query(struct matching *matching, stipple_error *error)
{
    const struct searching *searching = matching->searching;
    TRY(find_own_file(matching, error));
    const struct nearest_result *result = &searching->result;
    for (size_t rank = 0; rank < result->count && matching->wanted > 0; rank++) {
        const struct neighbour *near = &result->neighbours[matching->query * result->stride + rank];
        matching->distance = space_distance_of_sum(&searching->space, near->sum);
        TRY(store_visit_image(&searching->catalogue->store, near->id, match_photo, matching, error));
    }
    return STIPPLE_OK;
}

stipple_status stipple_search_photos(stipple_catalogue *catalogue, const stipple_search *search,
                                     stipple_match_visitor *visit, void *context, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    struct searching searching = {.catalogue = catalogue, .search = search};
    /* Every image has a file, but one of them may have only the query's own. */
    stipple_status status = find_images(&searching, size_min(search->k, SIZE_MAX - 1) + 1, error);
    for (size_t query = 0; query < search->count && status == STIPPLE_OK; query++) {
        struct matching matching = {
            .searching = &searching, .visit = visit, .context = context, .query = query, .wanted = search->k};
        status = match_query(&matching, error);
    }
    return finish(&searching, status, error);
}

stipple_status stipple_distance(stipple_catalogue *catalogue, const char *kind, const void *a, const void *b,
                                double *distance, stipple_error *error)
{
    struct kind resolved;
    TRY(kind_resolve(catalogue, kind, &resolved, error));
    const struct space space = kind_space(&resolved);
    return space_distance(&space, a, b, distance, error);
}
