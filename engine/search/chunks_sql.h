/* Vectors in the chunks that search reads, and their packed copy (schema/003_search.sql). */
#ifndef STIPPLE_SEARCH_CHUNKS_SQL_H
#define STIPPLE_SEARCH_CHUNKS_SQL_H

#include "base/text.h"
#include "db/statement.h"
#include "descriptors/kinds.h"
#include "search/exact/chunk.h"

#define PACKED_MOST_SLICES (SPACE_LONGEST_ROUNDED / SLICE_VALUES)

struct stored_chunk {
    struct chunk chunk; /* only its first id is known, unless it is packed */
    bool is_packed;
};

/* A zeroed struct is empty. Release `items` with free. */
struct chunk_list {
    struct stored_chunk *items;
    size_t count;
    size_t capacity;
};

/* Differs whenever any vector does. 0 if that cannot be told. */
stipple_status store_vector_stamp(struct store *store, int64_t *stamp, stipple_error *error);

/* Appends the chunks that hold any of the kind's vectors. */
stipple_status store_list_chunks(struct store *store, int64_t kind_id, struct chunk_list *list,
                                 stipple_error *error);

/* Thousands of reads on a few statements, which even a borrowed connection then prepares only once. */
struct chunk_reader {
    struct store *store;
    struct rows files;
    struct rows vectors;
    struct rows vector;
    struct rows slices;
};

typedef void vector_visitor(void *context, int64_t image_id, const void *vector);

/* Visits the vectors of a chunk in order, but for any of the wrong size, or whose image has no file. */
stipple_status chunk_reader_vectors(struct chunk_reader *reader, const struct stored_kind *kind,
                                    int64_t first_id, vector_visitor *visit, void *context,
                                    stipple_error *error);

/* One vector, valid until the next is read. NULL if there is none of the right size. */
stipple_status chunk_reader_vector(struct chunk_reader *reader, const struct stored_kind *kind,
                                   int64_t image_id, const void **vector, stipple_error *error);

/* A packed slice, valid until the next is read. NULL if it is gone or does not fit its chunk. */
stipple_status chunk_reader_slice(struct chunk_reader *reader, int64_t kind_id, const struct chunk *chunk,
                                  size_t slice, const void **rows, stipple_error *error);

void chunk_reader_finish(struct chunk_reader *reader);

/*
 * Shrinks the page cache for a scan that reads each page once, since reusing a few buffers costs far less
 * than faulting in a cache full. Give the result to store_restore_cache. A borrowed connection is left alone.
 */
int64_t store_shrink_cache(struct store *store);
void store_restore_cache(struct store *store, int64_t size);

/* Whether the ids of the packed copy have room for this chunk. */
bool store_can_pack(int64_t kind_id, int64_t first_id);

stipple_status store_put_chunk(struct store *store, int64_t kind_id, const struct space *space,
                               const struct chunk *chunk, const uint8_t *slices, stipple_error *error);

#endif
