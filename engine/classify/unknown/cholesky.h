/* Cholesky's factorisation, on square matrices of which only the lower triangle is used. */
#ifndef STIPPLE_CLASSIFY_UNKNOWN_CHOLESKY_H
#define STIPPLE_CLASSIFY_UNKNOWN_CHOLESKY_H

#include <stddef.h>

/* Replaces a positive definite matrix A with the L for which L L' = A. */
void cholesky_factorise(double *matrix, size_t side);

/* Replaces `values` with L^-1 times them. The first `zeros` of them are 0, which saves time. */
void cholesky_solve(const double *factor, size_t side, size_t zeros, double *values);

#endif
