/* Exact nearest neighbours. Ties go to the lower id. */
#ifndef STIPPLE_SEARCH_EXACT_NEAREST_H
#define STIPPLE_SEARCH_EXACT_NEAREST_H

#include "base/memory.h"
#include "search/exact/space.h"

struct chunk {
    int64_t first_id;
    uint8_t count;
    uint8_t members[CHUNK_ROWS]; /* row r has the id first_id + members[r]; they ascend */
};

/* The room that one slice of a full chunk takes. */
static inline size_t chunk_slice_size(const struct space *space)
{
    return CHUNK_ROWS * space_slice_size(space);
}

/* The room for all the slices of a chunk, end to end. */
static inline size_t chunk_size(const struct space *space)
{
    return CHUNK_ROWS * space_prepared_size(space);
}

/* Appends a stored vector to the chunk and its `slices`, unless no distance to it is defined. */
static inline void chunk_add(const struct space *space, struct chunk *chunk, uint8_t *slices, int64_t id,
                             const void *vector)
{
    if (space_prepare(space, vector, slices + chunk->count * space_slice_size(space),
                      chunk_slice_size(space)))
        chunk->members[chunk->count++] = (uint8_t)(id - chunk->first_id);
}

/* Only the thread that started a search calls these. */
struct chunk_source {
    size_t count; /* chunks, by rising id */
    void *context;

    /* Known without reading the chunk. */
    int64_t (*first_id)(void *context, size_t index);

    /* The chunk lasts until the next one is opened. */
    stipple_status (*open)(void *context, size_t index, const struct chunk **chunk, stipple_error *error);

    /* A slice of the chunk last opened, which lasts until the next call. */
    stipple_status (*read)(void *context, size_t index, size_t slice, const void **rows,
                           stipple_error *error);
};

struct neighbour {
    int64_t id;
    uint32_t sum; /* see space_distance_of_sum */
};

static inline bool neighbour_ranks_before(struct neighbour a, struct neighbour b)
{
    return a.sum != b.sum ? a.sum < b.sum : a.id < b.id;
}

struct nearest_request {
    const void *queries; /* packed, in their stored form */
    size_t query_count;
    size_t k;
    const struct id_list *allowed; /* in rising order; NULL for every row */
    const struct neighbour *after; /* if set, only what ranks behind it: the next page of one query */
    unsigned threads;              /* for a batch; 0 for one a core */
};

/* Query q has `count` neighbours from neighbours[q * stride], nearest first. Free `neighbours`. */
struct nearest_result {
    struct neighbour *neighbours;
    size_t count;
    size_t stride;
};

stipple_status nearest_find(const struct space *space, const struct chunk_source *source,
                            const struct nearest_request *request, struct nearest_result *result,
                            stipple_error *error);

/* The same among `row_count` packed vectors in their stored form, whose ids count from 0. */
stipple_status nearest_among(const struct space *space, const void *rows, size_t row_count,
                             const struct nearest_request *request, struct nearest_result *result,
                             stipple_error *error);

/* Memory of a fixed size that keeps slices between searches (cache.c). */
struct slice_cache;

/* The most that one cache takes: STIPPLE_MAX_SEARCH_CACHE_BYTES, or a quarter of the machine's memory. */
size_t slice_cache_most_bytes(void);

/* NULL if memory is short; search then does without. */
struct slice_cache *slice_cache_create(const struct space *space, size_t chunk_count, size_t most_bytes);
void slice_cache_destroy(struct slice_cache *cache);

/* NULL if the slice is not kept. Accepts a NULL cache, as does slice_cache_keep. */
const void *slice_cache_find(const struct slice_cache *cache, size_t index, size_t slice);

/*
 * Keeps a copy of the slice if there is room. A chunk's slices must be offered in order. Where not all fit,
 * every chunk keeps its first few, but one that `needs_all` keeps all or none.
 */
void slice_cache_keep(struct slice_cache *cache, size_t index, size_t row_count, bool needs_all, size_t slice,
                      const void *rows);

#endif
