/*
 * Exact neighbours from a scan of rounded vectors, by filter and refine.
 *
 * The scan ranks candidates by a lower bound of their distance. They are measured in that order until a bound
 * passes the k-th distance found. If the candidates run out first, the scan is repeated for more.
 */
#include "search/search.h"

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
