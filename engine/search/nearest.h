/* Exact nearest neighbours. Ties go to the lower id. */
#ifndef STIPPLE_SEARCH_NEAREST_H
#define STIPPLE_SEARCH_NEAREST_H

#include "search/chunk.h"

struct neighbour {
    int64_t id;
    uint32_t sum; /* see space_distance_of_sum */
};

/* Ids that ascend, with no repeats. A zeroed struct is empty; release `ids` with free. */
struct id_set {
    int64_t *ids;
    size_t count;
    size_t capacity;
};

/* Adds an id in any order. The set can be used after id_set_finish. */
stipple_status id_set_add(struct id_set *set, int64_t id, stipple_error *error);
void id_set_finish(struct id_set *set);

/* The place of the first id that is at least `id`, or the count. */
size_t id_set_seek(const struct id_set *set, int64_t id);

/* Keeps the ids that `other` has too. */
void id_set_intersect(struct id_set *set, const struct id_set *other);

struct nearest_request {
    const void *queries; /* packed, in their stored form */
    size_t query_count;
    size_t k;
    const struct id_set *allowed;  /* NULL for every row */
    const struct neighbour *after; /* if set, only what ranks behind it: the next page of one query */
    unsigned threads;              /* for a batch; 0 for one a core */
};

/* Query q has `count` neighbours from neighbours[q * stride], nearest first. Release `neighbours` with free.
 */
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

#endif
