/* What each class looks like, by which a query is judged known or unknown. */
#ifndef STIPPLE_CLASSIFY_UNKNOWN_PROFILE_H
#define STIPPLE_CLASSIFY_UNKNOWN_PROFILE_H

#include "base/work.h"
#include "classify/svm/model.h"

/* A profile is made from at most this many examples of a class, and as many edited copies. */
#define PROFILE_SAMPLE 32

/* The rows that a model of these examples needs for each class. 0 if memory ran out. */
uint32_t profile_rows_needed(const struct examples *examples, const struct examples *edited);

/* An example or an edited copy that a profile was made from, and its residual when it was held out. */
struct held_out {
    const int8_t *vector; /* NULL for a place that is not used */
    float residual;
};

/* Fills in a model's profiles and spreads. `held` has profile_rows zeroed places for each class. */
stipple_status profiles_fit(const struct model *model, const struct examples *examples,
                            const struct examples *edited, const struct work *work, struct held_out *held,
                            stipple_error *error);

/*
 * The residual is the part of a vector that a class does not explain: a squared distance, where a typical
 * vector is 1 long. The angle, to the class's centre, is given as 1 less its cosine.
 */
void profile_measure(const struct model *model, const struct kernels *cpu, uint32_t class_index,
                     const int8_t *vector, double *residual, double *angle);

#endif
