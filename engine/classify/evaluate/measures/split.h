/* Choosing the images that each round of an evaluation tests. A group is never divided. */
#ifndef STIPPLE_CLASSIFY_EVALUATE_MEASURES_SPLIT_H
#define STIPPLE_CLASSIFY_EVALUATE_MEASURES_SPLIT_H

#include "common/error.h"

#include <stipple/evaluate.h>

/* Joins the groups of two images. Until groups_settle, `group` leads only towards a group's first image. */
void groups_join(stipple_evaluation *evaluation, uint32_t first, uint32_t second);

/* Counts the groups, and the images and groups of each class. */
stipple_status groups_settle(stipple_evaluation *evaluation, stipple_error *error);

/* Sets each image's fold: up to `folds`, or if that is 0, to 1 for what lies beyond the training share. */
stipple_status split_by_class(stipple_evaluation *evaluation, unsigned folds, double train_share,
                              uint32_t seed, stipple_error *error);

/* For images whose folds were given: leaves the rest of each tested group out of training. */
void split_leave_out_copies(stipple_evaluation *evaluation);

static inline bool image_is_taught(const stipple_evaluated_image *image, uint32_t round)
{
    return image->fold != round && !image->is_left_out;
}

#endif
