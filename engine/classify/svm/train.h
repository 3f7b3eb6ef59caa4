/* From labelled vectors in memory to a finished model, for predict.h. */
#ifndef STIPPLE_CLASSIFY_SVM_TRAIN_H
#define STIPPLE_CLASSIFY_SVM_TRAIN_H

#include "base/work.h"
#include "classify/svm/model.h"

#include <stipple/classify.h>

struct fit_settings {
    struct kernel kernel; /* for vectors divided by their unit */
    double cost;
    double whitening;                           /* its strength, or 0 for none */
    const struct whitening *borrowed_whitening; /* copied in place of fitting one; may be NULL */
    uint32_t profile_rows;  /* room to leave for the profiles, which calibrate() fills in */
    bool profiles_whitened; /* likewise */
    bool neighbours_only;   /* solve no SVM */
    bool balanced;          /* weigh each class's errors by the inverse of its size */
};

/*
 * The model is not calibrated. It has no SVM if there is only one class, or so many
 * that their pairs would not fit. `augmented` is as for whitening_fit_classes.
 */
stipple_status model_fit(const struct examples *examples, const struct examples *augmented,
                         const struct fit_settings *settings, const struct work *work, struct model *model,
                         stipple_error *error);

/* Fails if one is out of range, or does not apply to the kernel. */
stipple_status parameters_check(const stipple_parameters *parameters, stipple_error *error);

/* For complete parameters. */
struct fit_settings parameters_settings(const stipple_parameters *parameters);

struct tuning {
    stipple_parameters parameters; /* complete */
    double sharpness;              /* 0 if nothing was open, or nothing could be held out */
    size_t tested;
    size_t right;
};

/* Chooses the parameters that are open in `given`, by cross-validation on a sample. */
stipple_status tune(const struct examples *examples, const struct examples *augmented,
                    const stipple_parameters *given, uint32_t seed, const struct work *work,
                    struct tuning *tuning, stipple_error *error);

/*
 * Chooses the open parameters, fits and calibrates. `augmented` holds altered copies of some of the
 * examples, each with the image, group and class of its source, and may be empty. Of the options, only
 * `parameters`, `always_name` and `seed` are used.
 */
stipple_status model_train(const struct examples *examples, const struct examples *augmented,
                           const stipple_train_options *options, const struct work *work, struct model *model,
                           stipple_training *training, stipple_error *error);

/* Makes the delta model (see struct updated_model) of a trained model from the examples added since. */
stipple_status model_train_delta(const struct model *trained, const struct examples *added,
                                 const struct examples *augmented, const struct work *work,
                                 struct model *delta, stipple_error *error);

#endif
