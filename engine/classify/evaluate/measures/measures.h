/* The figures of an evaluation, from its answers and its vectors. */
#ifndef STIPPLE_CLASSIFY_EVALUATE_MEASURES_MEASURES_H
#define STIPPLE_CLASSIFY_EVALUATE_MEASURES_MEASURES_H

#include "base/work.h"
#include "common/error.h"
#include "search/exact/space.h"

#include <stipple/evaluate.h>

bool image_has_class(const stipple_evaluated_image *image, uint32_t class_index);
bool images_share_a_class(const stipple_evaluated_image *a, const stipple_evaluated_image *b);

/* Sets the outcomes of the images in folds 1 to `rounds`, the results by class, and the totals. */
stipple_status scores_count(stipple_evaluation *evaluation, uint32_t rounds, stipple_error *error);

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

/* Clears each suspect whose nearest images, among all outside its group, include one with its label. */
stipple_status suspects_review(stipple_evaluation *evaluation, const struct space *space, const void *vectors,
                               unsigned threads, stipple_error *error);

#endif
