/* Searching one kind of a catalogue's vectors. */
#ifndef STIPPLE_SEARCH_SEARCH_H
#define STIPPLE_SEARCH_SEARCH_H

#include "descriptors/kinds.h"
#include "search/chunks_sql.h"
#include "search/exact/nearest.h"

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

/* As catalogue_nearest, but by the sums of kind_chunk_space. Only `may_keep_rows` lets it fill the memory. */
stipple_status catalogue_scan(stipple_catalogue *catalogue, const struct kind *kind,
                              const struct nearest_request *request, bool may_keep_rows,
                              struct nearest_result *result, stipple_error *error);

/*
 * The nearest images, among the latest rows whoever wrote them. Call it inside store_begin_read. A first
 * search only streams the rows; if another finds them unchanged, it keeps them in memory, unless it merely
 * asks for a further page.
 */
stipple_status catalogue_nearest(stipple_catalogue *catalogue, const struct kind *kind,
                                 const struct nearest_request *request, struct nearest_result *result,
                                 stipple_error *error);

#endif
