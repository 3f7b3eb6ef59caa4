/* The parameters that a user may fix. */
#ifndef STIPPLE_CLASSIFY_SVM_PARAMETERS_H
#define STIPPLE_CLASSIFY_SVM_PARAMETERS_H

#include "classify/svm/fit.h"

#include <stipple/classify.h>

/* Fails if one is out of range, or does not apply to the kernel. */
stipple_status parameters_check(const stipple_parameters *parameters, stipple_error *error);

/* Gives the usual value to each that is open and applies. A kernel left open becomes the polynomial. */
stipple_parameters parameters_complete(const stipple_parameters *given);

/* For complete parameters. */
struct fit_settings parameters_settings(const stipple_parameters *parameters);

#endif
