/* Splitting labelled images into folds. A group of near-identical images is never divided. */
#ifndef STIPPLE_CLASSIFY_EXAMPLES_FOLDS_H
#define STIPPLE_CLASSIFY_EXAMPLES_FOLDS_H

#include "classify/examples/examples.h"
#include "common/error.h"

#include <stipple/evaluate.h>

/* Folds of a sample of the examples, for choosing parameters. */

#define FOLD_COUNT 3

/* The sample's classes are numbered afresh. */
struct fold {
    struct examples training;
    struct examples training_augmented;
    struct examples held; /* examples, and then augmented copies */
    size_t held_examples;
};

/*
 * A group, with its augmented copies, is held out as a whole. A class that falls wholly into one fold is
 * always trained on, and only its copies are held out. Release the folds even on failure.
 */
stipple_status folds_make(const struct examples *examples, const struct examples *augmented, uint32_t seed,
                          struct fold folds[FOLD_COUNT], stipple_error *error);
void folds_release(struct fold folds[FOLD_COUNT]);

/* The folds of an evaluation. */

/*
 * Sets each image's group from `parents`, a union-find over the images' indexes. Counts the groups, and the
 * images and groups of each class.
 */
stipple_status groups_assign(stipple_evaluation *evaluation, uint32_t *parents, stipple_error *error);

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
