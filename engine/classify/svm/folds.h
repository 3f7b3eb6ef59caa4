/* Seeded folds of a sample of the examples, for choosing parameters. */
#ifndef STIPPLE_CLASSIFY_SVM_FOLDS_H
#define STIPPLE_CLASSIFY_SVM_FOLDS_H

#include "classify/svm/examples.h"

#define FOLD_COUNT 3

/* The sample's classes are numbered afresh. */
struct fold {
    struct examples taught;
    struct examples taught_edits;
    struct examples held; /* examples, and then edited copies */
    size_t held_examples;
};

/*
 * A group, with its edited copies, is held out as a whole. A class with nothing to spare stays taught, and
 * only its copies are held out. Release the folds even on failure.
 */
stipple_status folds_make(const struct examples *examples, const struct examples *edited, uint32_t seed,
                          struct fold folds[FOLD_COUNT], stipple_error *error);
void folds_release(struct fold folds[FOLD_COUNT]);

#endif
