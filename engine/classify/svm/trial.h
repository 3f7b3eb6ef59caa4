/* Cross-validating one setting of the parameters. */
#ifndef STIPPLE_CLASSIFY_SVM_TRIAL_H
#define STIPPLE_CLASSIFY_SVM_TRIAL_H

#include "classify/svm/folds.h"
#include "classify/svm/parameters.h"

struct trial {
    stipple_parameters parameters;
    struct model models[FOLD_COUNT];
    double loss;      /* Brier's score, with every class counting alike, at the best sharpness */
    double sharpness; /* 0 if nothing was held out */
    size_t tested;    /* examples, leaving out edited copies */
    size_t right;
};

/*
 * Fills in a trial whose parameters are set. `earlier`, which may be NULL, lends its whitening if that is the
 * same. Release the trial even on failure.
 */
stipple_status trial_run(struct trial *trial, const struct fold folds[FOLD_COUNT],
                         const struct trial *earlier, unsigned threads, stipple_error *error);
void trial_release(struct trial *trial);

#endif
