/*
 * Searching one kind of a catalogue's vectors. A *chunk* is the vectors of a range of image ids, and a
 * *slice* is a run of values from each of them, so that a search can stop reading a chunk early.
 */
#ifndef STIPPLE_SEARCH_SEARCH_H
#define STIPPLE_SEARCH_SEARCH_H

#include "db/statement.h"
#include "descriptors/kinds.h"
#include "search/exact/nearest.h"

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

/* Runs `sql` with these integers, on the statement that `rows` kept from the last time. */
void select_again(struct store *store, struct rows *rows, const char *sql, struct arguments integers,
                  stipple_error *error);

/* The catalogue's row for the file that a query came from. Both ids are 0 if it has none. */
stipple_status find_query_file(struct store *store, const char *path, int64_t *file_id, int64_t *image_id,
                               stipple_error *error);

/* Differs whenever any vector does. 0 if that cannot be told. */
stipple_status read_vector_stamp(struct store *store, int64_t *stamp, stipple_error *error);

/* Appends the chunks that hold any of the kind's vectors. */
stipple_status chunks_list(struct store *store, int64_t kind_id, struct chunk_list *list,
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
 * Shrinks the page cache for a pass that reads each page once, since reusing a few buffers costs far less
 * than faulting in a cache full. Give the result to restore_page_cache. A borrowed connection is left alone.
 */
int64_t shrink_page_cache(struct store *store);
void restore_page_cache(struct store *store, int64_t size);

/* Whether the ids of the packed copy have room for this chunk. */
bool chunk_can_pack(int64_t kind_id, int64_t first_id);

stipple_status put_chunk(struct store *store, int64_t kind_id, const struct space *space,
                         const struct chunk *chunk, const uint8_t *slices, stipple_error *error);

#define FAIL_PACKED_COPY(error, store)                                                                       \
    FAIL_WITH(error, STIPPLE_DAMAGED, STIPPLE_REMEDY_REPACK,                                                 \
              "%s: the packed copy of its vectors is damaged; "                                              \
              "it is built again once the rows of packed_chunks are deleted",                                \
              store_path(store))

struct space kind_space(const struct kind *kind);

/* The space of its chunks, which is rounded where it can be. */
struct space kind_chunk_space(const struct kind *kind);

/* Builds chunks from the table `vectors`. Set the first two, zero the rest, and release it after use. */
struct chunk_loader {
    const struct kind *kind;
    struct chunk_reader reader;
    uint8_t *slices; /* of the chunk last loaded */
    uint8_t *joined;
};

/* Fills in the chunk that starts at chunk->first_id. */
stipple_status chunk_loader_load(struct chunk_loader *loader, struct chunk *chunk, stipple_error *error);
void chunk_loader_release(struct chunk_loader *loader);

/* As search_nearest, but by the sums of kind_chunk_space. Only `may_keep_rows` lets it fill the memory. */
stipple_status chunks_nearest(stipple_catalogue *catalogue, const struct kind *kind,
                              const struct nearest_request *request, bool may_keep_rows,
                              struct nearest_result *result, stipple_error *error);

/*
 * The nearest images, among the latest rows whoever wrote them. Call it inside store_begin_read. A first
 * search only streams the rows; if another finds them unchanged, it keeps them in memory, unless it merely
 * asks for a further page.
 */
stipple_status search_nearest(stipple_catalogue *catalogue, const struct kind *kind,
                              const struct nearest_request *request, struct nearest_result *result,
                              stipple_error *error);

#endif
