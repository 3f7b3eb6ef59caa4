/* From labelled vectors in memory to a finished model, for predict.h. */
#ifndef STIPPLE_CLASSIFY_SVM_TRAIN_H
#define STIPPLE_CLASSIFY_SVM_TRAIN_H

#include "base/work.h"
#include "classify/svm/model.h"

#include <stipple/classify.h>

/*
 * Chooses the open parameters, fits and calibrates. `edited` holds altered copies of some of the examples,
 * each with the image, group and class of its source, and may be empty. Of the options, only `parameters`,
 * `always_name` and `seed` are used.
 */
stipple_status model_train(const struct examples *examples, const struct examples *edited,
                           const stipple_train_options *options, const struct work *work, struct model *model,
                           stipple_training *training, stipple_error *error);

/* Makes the supplement (see struct knowledge) of a trained model from the examples added since. */
stipple_status model_supplement(const struct model *trained, const struct examples *added,
                                const struct examples *edited, const struct work *work,
                                struct model *supplement, stipple_error *error);

#endif
