/* Fitting a model with given parameters. To have them chosen and the model calibrated, see train.h. */
#ifndef STIPPLE_CLASSIFY_SVM_FIT_H
#define STIPPLE_CLASSIFY_SVM_FIT_H

#include "base/work.h"
#include "classify/svm/model.h"

struct fit_settings {
    struct kernel kernel; /* for vectors divided by their unit */
    double cost;
    double whitening;                           /* its strength, or 0 for none */
    const struct whitening *borrowed_whitening; /* copied in place of fitting one; may be NULL */
    uint32_t profile_rows;                      /* room to leave for calibrate */
    bool profiles_whitened;                     /* likewise */
    bool neighbours_only;                       /* solve no SVM */
    bool balanced;                              /* weigh each class's errors by the inverse of its size */
};

/*
 * The model is not calibrated. It has no SVM if there is only one class, or so many
 * that their pairs would not fit. `edited` is as for whitening_fit.
 */
stipple_status model_fit(const struct examples *examples, const struct examples *edited,
                         const struct fit_settings *settings, const struct work *work, struct model *model,
                         stipple_error *error);

#endif
