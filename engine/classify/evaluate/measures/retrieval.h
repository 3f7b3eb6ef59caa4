/* How well nearest-neighbour search finds the images that share a label. */
#ifndef STIPPLE_CLASSIFY_EVALUATE_MEASURES_RETRIEVAL_H
#define STIPPLE_CLASSIFY_EVALUATE_MEASURES_RETRIEVAL_H

#include "base/work.h"
#include "search/exact/space.h"

#include <stipple/evaluate.h>

struct retrieval_request {
    struct space space;
    const void *vectors; /* of each image, packed, in their stored form */
    bool only_tested;    /* otherwise any image is a query */
    size_t most_queries; /* of more, a seeded sample is taken */
    uint32_t seed;
};

/* Sets retrieval_map and query_count. */
stipple_status retrieval_measure(stipple_evaluation *evaluation, const struct retrieval_request *request,
                                 const struct work *work, stipple_error *error);

#endif
