/* What each class looks like, by which a query is judged known or unknown. */
#ifndef STIPPLE_CLASSIFIER_PROFILE_H
#define STIPPLE_CLASSIFIER_PROFILE_H

#include "classifier/model.h"
#include "classifier/work.h"

/* A profile is made from at most this many examples of a class, and as many edited copies. */
#define PROFILE_SAMPLE 32

/* The rows that a model of these examples needs for each class. 0 if memory ran out. */
uint32_t profile_rows_needed(const struct examples *examples, const struct examples *edited);

/*
 * Fills in a model's profiles and spreads. `residuals` has room for profile_rows values a class, and gets
 * those of the class's own examples when they are held out, with NAN in the unused places.
 */
stipple_status profiles_fit(const struct model *model, const struct examples *examples,
                            const struct examples *edited, const struct work *work, float *residuals,
                            stipple_error *error);

/* The part of a vector that a class does not explain: a squared distance, where a typical vector is 1 long.
 */
double profile_residual(const struct model *model, const struct kernels *cpu, uint32_t class_index,
                        const int8_t *vector);

/* A residual over those that the class's own examples leave, which are known only roughly from few. */
static inline double profile_strangeness(const struct model *model, uint32_t class_index, double residual)
{
    return residual / (model->spreads[class_index] + 0.5 * model->header->calibration.typical_spread);
}

#endif
