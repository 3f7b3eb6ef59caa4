/* Linear maps that shrink the directions in which pictures of one thing differ. */
#ifndef STIPPLE_CLASSIFY_UNKNOWN_WHITENING_H
#define STIPPLE_CLASSIFY_UNKNOWN_WHITENING_H

#include "classify/examples/examples.h"

#include <stddef.h>

/* Fitting takes the cube of the length in time, so longer vectors are left as they are. */
#define WHITENING_MAX_LENGTH 1536

/* Borrows its arrays. A length of 0 means that there is none. */
struct whitening {
    size_t length;
    float *scales; /* of each row of the matrix */
    int8_t *matrix;
};

/*
 * Fills in the arrays from how examples and their augmented copies differ within classes. `strength`, above 0
 * and below 1, is the share of the measured covariance in its mix with a sphere. `augmented` may be empty.
 */
stipple_status whitening_fit_classes(const struct whitening *whitening, const struct examples *examples,
                                     const struct examples *augmented, double strength, stipple_error *error);

/* Likewise, from how the copies differ from their sources. The examples keep their typical length. */
stipple_status whitening_fit_augmented(const struct whitening *whitening, const struct examples *examples,
                                       const struct examples *augmented, double strength,
                                       stipple_error *error);

void whitening_copy(const struct whitening *to, const struct whitening *from);

/* The length to which whitened vectors are brought: as long as it can be while values seldom clip. */
static inline double whitening_unit(size_t length)
{
    return length < 64 ? 127 : 256;
}

/* Maps packed vectors, and brings each to the length `unit`, unless that is 0. */
void whitening_apply(const struct whitening *whitening, const int8_t *vectors, size_t count, double unit,
                     int8_t *whitened);

/* Cholesky's factorisation, on square matrices of which only the lower triangle is used. */

/* Replaces a positive definite matrix A with the L for which L L' = A. */
void cholesky_factorise(double *matrix, size_t side);

/* Replaces `values` with L^-1 times them. The first `zeros` of them are 0, which saves time. */
void cholesky_solve(const double *factor, size_t side, size_t zeros, double *values);

#endif
