/* How search sees the rows: in chunks of neighbouring ids, each cut into slices that are read on demand. */
#ifndef STIPPLE_SEARCH_EXACT_CHUNK_H
#define STIPPLE_SEARCH_EXACT_CHUNK_H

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

#endif
