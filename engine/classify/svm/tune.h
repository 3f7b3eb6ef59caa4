/* Choosing the parameters that a user left open. */
#ifndef STIPPLE_CLASSIFY_SVM_TUNE_H
#define STIPPLE_CLASSIFY_SVM_TUNE_H

#include "classify/svm/parameters.h"

struct tuning {
    stipple_parameters parameters; /* complete */
    double sharpness;              /* 0 if nothing was open, or nothing could be held out */
    size_t tested;
    size_t right;
};

stipple_status tune(const struct examples *examples, const struct examples *edited,
                    const stipple_parameters *given, uint32_t seed, const struct work *work,
                    struct tuning *tuning, stipple_error *error);

#endif
