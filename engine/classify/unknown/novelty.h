/* Telling unknown things from known ones: a profile of each class, the limit on its residual, and the
 * familiarity of a query. */
#ifndef STIPPLE_CLASSIFY_UNKNOWN_NOVELTY_H
#define STIPPLE_CLASSIFY_UNKNOWN_NOVELTY_H

#include "base/work.h"
#include "classify/svm/model.h"
#include "classify/svm/predict.h"

/* A profile is made from at most this many examples of a class, and as many augmented copies. */
#define PROFILE_SAMPLE 32

/* The rows that a model of these examples needs for each class. 0 if memory ran out. */
uint32_t profile_rows_needed(const struct examples *examples, const struct examples *augmented);

/* An example or an augmented copy that a profile was made from, and its residual when it was held out. */
struct held_out {
    const int8_t *vector; /* NULL for a place that is not used */
    float residual;
};

/* A residual is the squared distance that a profile does not explain, where a typical vector is 1 long. */
struct class_residuals {
    double high;     /* few held-out members have more; 0 if none could be held out */
    double chance;   /* that of a vector which resembles nothing */
    double stranger; /* the least novelty score of its examples when it is hidden; 0 if not measured */
};

/* Fills in a model's profiles. For each class, `held` has profile_rows zeroed places, and `residuals` one. */
stipple_status profiles_fit(const struct model *model, const struct examples *examples,
                            const struct examples *augmented, const struct work *work, struct held_out *held,
                            struct class_residuals *residuals, stipple_error *error);

double profile_residual(const struct model *model, uint32_t class_index, const int8_t *vector);

/* What the novelty score of a query, as a member of one class, is computed from. */
struct evidence {
    uint32_t class_index;
    double residual;
    double rival; /* the squared distance to the nearest other class, in units; 0 if there is none */
};

/*
 * About the query that a pass measured last. Its model must have profiles. The rival is sought in
 * `distances`, one for each of `class_count` classes.
 */
struct evidence evidence_gather(const struct distance_pass *pass, uint32_t class_index,
                                const uint32_t *distances, uint32_t class_count);

/* What is held to the class's limit. */
double novelty_score(const struct model *model, const struct evidence *evidence);

/* The chance that the query is no stranger. `margin` is the class's over its closest rival, or NAN. */
double familiarity(const struct distance_pass *pass, const struct evidence *evidence, double margin,
                   struct unrelated unrelated);

/* Shares from 0 to 1, or NAN where there was nothing to measure them on. */
struct calibration_report {
    double known_accepted;    /* of held-out examples and augmented copies */
    double strangers_refused; /* of examples whose own class was hidden */
};

/*
 * Fits the profiles of a model that has room for them, and sets their limits. If `trained` is not NULL, its
 * typical limit and whitening are taken over, for a delta model whose few examples could not set them as
 * well.
 */
stipple_status calibrate(const struct model *model, const struct examples *examples,
                         const struct examples *augmented, const struct model *trained,
                         const struct work *work, struct calibration_report *report, stipple_error *error);

#endif
