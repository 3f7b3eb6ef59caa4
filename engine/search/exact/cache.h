/* Memory of a fixed size that keeps chunks' slices between searches. It is filled once, and evicts nothing.
 */
#ifndef STIPPLE_SEARCH_EXACT_CACHE_H
#define STIPPLE_SEARCH_EXACT_CACHE_H

#include "search/exact/chunk.h"

struct shelf;

/* The most that one shelf takes: STIPPLE_MAX_SEARCH_CACHE_BYTES, or a quarter of the machine's memory. */
size_t shelf_most_bytes(void);

/* NULL if memory is short; search then does without. */
struct shelf *shelf_create(const struct space *space, size_t chunk_count, size_t most_bytes);
void shelf_destroy(struct shelf *shelf);

/* NULL if the slice is not kept. Accepts a NULL shelf, as does shelf_keep. */
const void *shelf_find(const struct shelf *shelf, size_t index, size_t slice);

/*
 * Keeps a copy of the slice if there is room. A chunk's slices must be offered in order. Where not all fit,
 * every chunk keeps its first few, but one that `needs_all` keeps all or none.
 */
void shelf_keep(struct shelf *shelf, size_t index, size_t row_count, bool needs_all, size_t slice,
                const void *rows);

#endif
