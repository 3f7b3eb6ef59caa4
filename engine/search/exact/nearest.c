/*
 * Exact top k by the partial distance search of vector quantisers.
 *
 * A row's sum of squares grows slice by slice, and the row drops out once the sum reaches that of the k-th
 * best so far. Departure: a whole chunk advances together, so a slice that no row still needs is never read.
 * Descriptors put their widest components first, so the early slices settle most rows.
 *
 * A few queries read slices on demand, on the caller's thread. A batch needs nearly every slice anyway, so
 * the caller's thread copies a window of chunks, and all threads run their own queries over it.
 */
#include "search/exact/nearest.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <string.h>

enum {
    MOST_IN_GROUP = 256,  /* queries that pass over a chunk together */
    FEWEST_IN_GROUP = 16, /* fewer are not worth a thread */
    BULK_SPEEDUP = 4,
    WINDOW_BYTES = 4 << 20
};

/* The rows of a chunk that the request allows. */
struct open_chunk {
    struct chunk chunk;
    size_t allowed_count;
    uint8_t allowed[CHUNK_ROOM];
    size_t index;
    const uint8_t *slices; /* NULL to read them from the source */
};

/* The rows of the present chunk that can still be among one query's nearest. */
struct survivors {
    size_t count;
    bool in_bulk; /* every row's sum is being kept up, and `rows` is not */
    uint8_t rows[CHUNK_ROOM];
};

struct search {
    const struct space *space;
    const struct chunk_source *source;
    const struct nearest_request *request;
    const struct search_kernels *kernels;
    slice_adder *add;
    uint8_t *queries;

    size_t k;
    struct neighbour *heaps; /* k for each query, the farthest on top; empty places are farthest of all */

    size_t group_size;
    uint32_t (*sums)[CHUNK_ROOM]; /* group_size for each thread */
    struct survivors *survivors;  /* likewise */

    struct open_chunk *open_chunks;
    size_t open_count;
};

static void replace_top(struct neighbour *heap, size_t count, struct neighbour entering)
{
    size_t place = 0;
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        child += child + 1 < count && neighbour_ranks_before(heap[child], heap[child + 1]);
        if (!neighbour_ranks_before(entering, heap[child]))
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = entering;
}

static void sort_heap(struct neighbour *heap, size_t count)
{
    while (count-- > 1) {
        const struct neighbour farthest = heap[0];
        replace_top(heap, count, heap[count]);
        heap[count] = farthest;
    }
}

/* Ids only rise during a search and ties go to the lower, so a row must stay below this sum. */
static uint32_t limit_of(const struct search *search, size_t query)
{
    return search->heaps[query * search->k].sum;
}

static const void *query_slice(const struct search *search, size_t query, size_t slice)
{
    return search->queries + query * space_prepared_size(search->space) +
           slice * space_slice_size(search->space);
}

static void offer(const struct search *search, size_t query, const struct chunk *chunk,
                  const struct survivors *survivors, const uint32_t *sums)
{
    const struct neighbour *after = search->request->after;
    for (size_t i = 0; i < survivors->count; i++) {
        const uint8_t row = survivors->rows[i];
        const struct neighbour found = {.id = chunk->first_id + chunk->members[row], .sum = sums[row]};
        if (found.sum < limit_of(search, query) && (!after || neighbour_ranks_before(*after, found)))
            replace_top(search->heaps + query * search->k, search->k, found);
    }
}

/* The queries that one thread takes over a chunk. */
struct group {
    size_t first;
    size_t count;
    uint32_t (*sums)[CHUNK_ROOM];
    struct survivors *survivors;
};

/* Bytes are several times as fast in bulk, so it pays to carry dropped rows along while many survive. */
static void begin_chunk(const struct search *search, const struct group *group,
                        const struct open_chunk *opened)
{
    const bool in_bulk = space_prepares_bytes(search->space) && opened->allowed_count == opened->chunk.count;
    memset(group->sums, 0, group->count * sizeof *group->sums);
    for (size_t q = 0; q < group->count; q++) {
        group->survivors[q].count = opened->allowed_count;
        group->survivors[q].in_bulk = in_bulk;
        if (!in_bulk)
            memcpy(group->survivors[q].rows, opened->allowed, opened->allowed_count);
    }
}

static void add_in_bulk(const struct search *search, const struct group *group, size_t slice,
                        const void *rows, size_t row_count)
{
    const int8_t *queries[MOST_IN_GROUP];
    uint32_t *sums[MOST_IN_GROUP];
    size_t count = 0;
    for (size_t q = 0; q < group->count; q++)
        if (group->survivors[q].in_bulk) {
            queries[count] = query_slice(search, group->first + q, slice);
            sums[count++] = group->sums[q];
        }
    if (count > 0)
        search->kernels->add_all_bytes(queries, count, rows, row_count, sums);
}

/* Adds a slice to every surviving row's sum, and says whether any still survives. */
static bool add_slice(const struct search *search, const struct group *group, size_t slice, const void *rows,
                      size_t row_count)
{
    add_in_bulk(search, group, slice, rows, row_count);
    const bool is_last = slice + 1 == space_slice_count(search->space);
    bool any = false;
    for (size_t q = 0; q < group->count; q++) {
        struct survivors *left = &group->survivors[q];
        const uint32_t limit = limit_of(search, group->first + q);
        if (left->in_bulk) {
            left->count = search->kernels->count_below(group->sums[q], row_count, limit);
            left->in_bulk = !is_last && left->count * BULK_SPEEDUP > row_count;
            if (!left->in_bulk && left->count > 0)
                search->kernels->keep_below(group->sums[q], row_count, limit, left->rows);
        } else if (left->count > 0) {
            left->count = search->add(query_slice(search, group->first + q, slice), rows, left->rows,
                                      left->count, limit, group->sums[q]);
        }
        any |= left->count > 0;
    }
    return any;
}

static stipple_status search_chunk(const struct search *search, const struct group *group,
                                   const struct open_chunk *opened, stipple_error *error)
{
    begin_chunk(search, group, opened);
    for (size_t slice = 0; slice < space_slice_count(search->space); slice++) {
        const void *rows;
        if (opened->slices)
            rows = opened->slices + slice * chunk_slice_size(search->space);
        else
            TRY(search->source->read(search->source->context, opened->index, slice, &rows, error));
        if (!add_slice(search, group, slice, rows, opened->chunk.count))
            return STIPPLE_OK;
    }
    for (size_t q = 0; q < group->count; q++)
        offer(search, group->first + q, &opened->chunk, &group->survivors[q], group->sums[q]);
    return STIPPLE_OK;
}

static stipple_status search_window(void *context, size_t index, unsigned worker, stipple_error *error)
{
    const struct search *search = context;
    const size_t first = index * search->group_size;
    const struct group group = {
        .first = first,
        .count = size_min(search->group_size, search->request->query_count - first),
        .sums = search->sums + worker * search->group_size,
        .survivors = search->survivors + worker * search->group_size,
    };
    for (size_t i = 0; i < search->open_count; i++)
        TRY(search_chunk(search, &group, &search->open_chunks[i], error));
    return STIPPLE_OK;
}

/* The place of the first id that is at least `id`, or the count. */
static size_t seek_id(const struct id_list *list, int64_t id)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (list->items[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Opens a chunk, unless the request allows no id in its range, and lists its allowed rows. */
static stipple_status open_allowed_rows(const struct search *search, size_t index, struct open_chunk *opened,
                                        stipple_error *error)
{
    const struct chunk_source *source = search->source;
    const struct id_list *allowed = search->request->allowed;
    const int64_t first_id = source->first_id(source->context, index);
    size_t place = allowed ? seek_id(allowed, first_id) : 0;
    opened->index = index;
    opened->allowed_count = 0;
    if (allowed && (place == allowed->count || allowed->items[place] - first_id >= CHUNK_ROWS))
        return STIPPLE_OK;

    const struct chunk *chunk;
    TRY(source->open(source->context, index, &chunk, error));
    opened->chunk = *chunk;
    if (!allowed) {
        for (size_t row = 0; row < CHUNK_ROOM; row++)
            opened->allowed[row] = (uint8_t)row;
        opened->allowed_count = chunk->count;
        return STIPPLE_OK;
    }
    for (uint8_t row = 0; row < chunk->count; row++) {
        const int64_t id = first_id + chunk->members[row];
        while (place < allowed->count && allowed->items[place] < id)
            place++;
        if (place < allowed->count && allowed->items[place] == id)
            opened->allowed[opened->allowed_count++] = row;
    }
    return STIPPLE_OK;
}

static stipple_status copy_slices(const struct search *search, struct open_chunk *opened, uint8_t *room,
                                  stipple_error *error)
{
    for (size_t slice = 0; slice < space_slice_count(search->space); slice++) {
        const void *rows;
        TRY(search->source->read(search->source->context, opened->index, slice, &rows, error));
        memcpy(room + slice * chunk_slice_size(search->space), rows,
               opened->chunk.count * space_slice_size(search->space));
    }
    opened->slices = room;
    return STIPPLE_OK;
}

/* With no `window`, there is one group of queries, and it searches each chunk as that is opened. */
static stipple_status search_chunks(struct search *search, uint8_t *window, size_t window_chunks,
                                    stipple_error *error)
{
    const size_t groups = (search->request->query_count - 1) / search->group_size + 1;
    for (size_t index = 0; index < search->source->count;) {
        search->open_count = 0;
        while (index < search->source->count && search->open_count < window_chunks) {
            struct open_chunk *opened = &search->open_chunks[search->open_count];
            TRY(open_allowed_rows(search, index++, opened, error));
            if (opened->allowed_count && window)
                TRY(copy_slices(search, opened, window + search->open_count * chunk_size(search->space),
                                error));
            search->open_count += opened->allowed_count > 0;
        }
        TRY(window ? parallel_for(search->request->threads, groups, search_window, search, error)
                   : search_window(search, 0, 0, error));
    }
    return STIPPLE_OK;
}

/* Groups of one size, as many as makes an equal share for each thread. */
static size_t choose_group_size(size_t query_count, size_t threads)
{
    const size_t rounds = (query_count - 1) / (threads * MOST_IN_GROUP) + 1;
    const size_t even = (query_count - 1) / (threads * rounds) + 1;
    return size_min((even + FEWEST_IN_GROUP - 1) / FEWEST_IN_GROUP * FEWEST_IN_GROUP, query_count);
}

static stipple_status run(struct search *search, stipple_error *error)
{
    const struct nearest_request *request = search->request;
    const size_t threads = request->query_count > FEWEST_IN_GROUP ? parallel_threads(request->threads) : 1;
    search->group_size = choose_group_size(request->query_count, threads);
    const bool batch = search->group_size < request->query_count;
    const size_t window_chunks = batch ? WINDOW_BYTES / chunk_size(search->space) + 1 : 1;

    uint8_t *window = batch ? array_new(window_chunks, chunk_size(search->space)) : NULL;
    search->open_chunks = array_zeroed(window_chunks, sizeof *search->open_chunks);
    search->sums = array_zeroed(threads * search->group_size, sizeof *search->sums);
    search->survivors = array_new(threads * search->group_size, sizeof *search->survivors);
    stipple_status status;
    if ((window || !batch) && search->open_chunks && search->sums && search->survivors)
        status = search_chunks(search, window, window_chunks, error);
    else
        status = FAIL_NO_MEMORY(error);
    free(window);
    free(search->open_chunks);
    free(search->sums);
    free(search->survivors);
    return status;
}

static stipple_status rank(struct search *search, struct nearest_result *result, stipple_error *error)
{
    const size_t query_count = search->request->query_count, k = search->k;
    if (query_count == 0 || k == 0)
        return STIPPLE_OK;
    search->heaps = k <= SIZE_MAX / query_count ? array_new(query_count * k, sizeof *search->heaps) : NULL;
    if (!search->heaps)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < query_count * k; i++)
        search->heaps[i] = (struct neighbour){.sum = UINT32_MAX};
    TRY(run(search, error));

    for (size_t q = 0; q < query_count; q++)
        sort_heap(search->heaps + q * k, k);
    *result = (struct nearest_result){.neighbours = search->heaps, .count = k, .stride = k};
    while (result->count && result->neighbours[result->count - 1].sum == UINT32_MAX)
        result->count--;
    return STIPPLE_OK;
}

stipple_status nearest_find(const struct space *space, const struct chunk_source *source,
                            const struct nearest_request *request, struct nearest_result *result,
                            stipple_error *error)
{
    const size_t most = request->allowed ? request->allowed->count : source->count * CHUNK_ROWS;
    struct search search = {
        .space = space,
        .source = source,
        .request = request,
        .kernels = kernels_get()->search,
        .add = space_adder(space),
        .k = size_min(request->k, most),
    };
    *result = (struct nearest_result){0};
    stipple_status status =
        space_prepare_all(space, request->queries, request->query_count, &search.queries, error);
    if (status == STIPPLE_OK)
        status = rank(&search, result, error);
    if (status != STIPPLE_OK)
        free(search.heaps);
    free(search.queries);
    return status;
}

struct array_source {
    const struct space *space;
    const uint8_t *rows;
    size_t row_count;
    struct chunk chunk;
    uint8_t *slices;
};

static int64_t array_first_id(void *context, size_t index)
{
    (void)context;
    return (int64_t)index * CHUNK_ROWS;
}

static stipple_status open_array_chunk(void *context, size_t index, const struct chunk **chunk,
                                       stipple_error *error)
{
    (void)error;
    struct array_source *array = context;
    array->chunk = (struct chunk){.first_id = array_first_id(context, index)};
    for (size_t row = index * CHUNK_ROWS; row < size_min((index + 1) * CHUNK_ROWS, array->row_count); row++)
        chunk_add(array->space, &array->chunk, array->slices, (int64_t)row,
                  array->rows + row * space_vector_size(array->space));
    *chunk = &array->chunk;
    return STIPPLE_OK;
}

static stipple_status read_array_slice(void *context, size_t index, size_t slice, const void **rows,
                                       stipple_error *error)
{
    (void)index, (void)error;
    const struct array_source *array = context;
    *rows = array->slices + slice * chunk_slice_size(array->space);
    return STIPPLE_OK;
}

stipple_status nearest_among(const struct space *space, const void *rows, size_t row_count,
                             const struct nearest_request *request, struct nearest_result *result,
                             stipple_error *error)
{
    struct array_source array = {
        .space = space, .rows = rows, .row_count = row_count, .slices = array_new(1, chunk_size(space))};
    if (!array.slices)
        return FAIL_NO_MEMORY(error);
    const struct chunk_source source = {
        .count = (row_count + CHUNK_ROWS - 1) / CHUNK_ROWS,
        .context = &array,
        .first_id = array_first_id,
        .open = open_array_chunk,
        .read = read_array_slice,
    };
    const stipple_status status = nearest_find(space, &source, request, result, error);
    free(array.slices);
    return status;
}
