/* Exact nearest neighbours. Ties go to the lower id. */
#ifndef STIPPLE_SEARCH_EXACT_NEAREST_H
#define STIPPLE_SEARCH_EXACT_NEAREST_H

#include "base/ids.h"
#include "search/exact/chunk.h"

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
