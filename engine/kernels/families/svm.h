/* The arithmetic of training and prediction. Sums have a fixed order, so every CPU rounds alike. */
#ifndef STIPPLE_KERNELS_SVM_H
#define STIPPLE_KERNELS_SVM_H

#include "kernels/kernels.h"

#include <stdint.h>

struct svm_kernels {
    /* Squared distances from a query to rows, given their dot products and squared norms. */
    void (*distances)(const int32_t *dots, const uint32_t *norms, uint32_t query_norm, size_t count,
                      uint32_t *distances);

    /* UINT32_MAX if there are no values. */
    uint32_t (*minimum)(const uint32_t *values, size_t count);

    /* (gamma * dot + offset) ^ degree, for a degree of 1 or more, rounded as LIBSVM rounds it. */
    void (*polynomial)(const int32_t *dots, size_t count, double gamma, double offset, uint32_t degree,
                       double *values);

    /* exp(-gamma * distance) for gamma >= 0, to 11 digits, without the C library, whose results vary. */
    void (*gaussian)(const uint32_t *distances, size_t count, double gamma, double *values);

    /* The sum of weights[i] * values[i], for each type of weight. */
    double (*weigh_narrow)(const uint8_t *weights, const double *values, size_t count);
    double (*weigh_wide)(const uint16_t *weights, const double *values, size_t count);
    double (*weigh_exact)(const double *weights, const double *values, size_t count);
};

#endif
