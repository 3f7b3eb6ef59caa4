/* Deciding how strange a query may be and still be named. */
#ifndef STIPPLE_CLASSIFY_UNKNOWN_CALIBRATE_H
#define STIPPLE_CLASSIFY_UNKNOWN_CALIBRATE_H

#include "base/work.h"
#include "classify/svm/model.h"

/* Shares from 0 to 1, or NAN where there was nothing to measure them on. */
struct gate_report {
    double known_accepted;    /* of held-out examples and edited copies */
    double strangers_refused; /* of examples whose own class was hidden */
};

/*
 * Fits the profiles of a model that has room for them, and sets its reach. If `established` is not NULL, its
 * reach and whitening are taken over, for a supplement whose few examples could not set them as well.
 */
stipple_status calibrate(const struct model *model, const struct examples *examples,
                         const struct examples *edited, const struct model *established,
                         const struct work *work, struct gate_report *report, stipple_error *error);

#endif
