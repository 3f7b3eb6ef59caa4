/* A linear map that shrinks the directions in which examples of one class differ. */
#ifndef STIPPLE_CLASSIFIER_WHITENING_H
#define STIPPLE_CLASSIFIER_WHITENING_H

#include "classifier/examples.h"

/* Fitting takes the cube of the length in time, so longer vectors are left as they are. */
#define WHITENING_MAX_LENGTH 1536

/* Borrows its arrays. */
struct whitening {
    size_t length;
    float *scales; /* of each row of the matrix */
    int8_t *matrix;
};

/*
 * Fills in the arrays. `strength`, above 0 and below 1, is the share of the measured covariance in its mix
 * with a sphere. `edited` holds altered copies of some examples, and may be empty.
 */
stipple_status whitening_fit(const struct whitening *whitening, const struct examples *examples,
                             const struct examples *edited, double strength, stipple_error *error);

/* The length of every whitened vector: as long as it can be while values seldom clip. */
static inline double whitening_unit(size_t length)
{
    return length < 64 ? 127 : 256;
}

void whitening_apply(const struct whitening *whitening, const int8_t *vectors, size_t count,
                     int8_t *whitened);

#endif
