/* Whether one picture holds all that another does, judged by all of their pixels. */
#ifndef STIPPLE_DUPES_COMPARE_CONTAINMENT_H
#define STIPPLE_DUPES_COMPARE_CONTAINMENT_H

#include "align/align.h"

#include <stipple/dupes.h>

/* For each of two pictures. */
struct containment {
    bool holds_other[2];
    unsigned differences[2]; /* from the other: a sum of stipple_difference */
};

stipple_status containment_find(const struct planes *pictures[2], const struct preview *previews[2],
                                struct containment *containment, stipple_error *error);

/* Whether one picture was made from another by resizing and compressing it, and by nothing else. */

/* A supposed copy and its source, oriented alike. The maps lead from the copy's pixels to the source's. */
struct derivation {
    const struct planes *copy;
    const struct planes *source;
    struct axis_map maps[2];
};

/* How well the source explains a sample of the copy's blocks. Errors are mean squares, in levels. */
struct derivation_fit {
    enum resample_filter filter; /* the one that explains it best */
    float error;
    float excess;       /* the error that the copy's own compression cannot account for */
    float usual_excess; /* the median of the blocks */
    float variation;    /* of the picture within blocks */
    float rounding;     /* the error in a JPEG's coefficients, over what rounding them gives; 0 if unknown */
    float new_detail; /* what the copy has that is too fine for the source, over the finest that both can have
                       */
    float gain;       /* of middle frequencies */
};

stipple_status derivation_fit(const struct derivation *derivation, struct derivation_fit *fit,
                              stipple_error *error);

enum alteration {
    ALTERED_CONTENT = 1,
    ALTERED_TONE = 2,
    ALTERED_COLOUR = 4
};

/* Compares every pixel that they share, and gives the sum of the alterations found. */
stipple_status derivation_check(const struct derivation *derivation, const struct derivation_fit *fit,
                                unsigned *alterations, stipple_error *error);

#endif
