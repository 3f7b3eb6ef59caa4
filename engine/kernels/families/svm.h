/* The arithmetic of training and prediction. Sums have a fixed order, so every CPU rounds alike. */
#ifndef STIPPLE_KERNELS_SVM_H
#define STIPPLE_KERNELS_SVM_H

#include "kernels/kernels.h"

#include <stdint.h>
#include <string.h>

#define LARGEST_EXPONENT 700 /* beyond it, 2^n is no normal number */

/*
 * exp(x) for |x| up to LARGEST_EXPONENT, alike on every machine. It is 2^n exp(r) for the whole n nearest
 * x / ln 2, with exp(r) from its Taylor series.
 */
static inline double exponential(double x)
{
    static const double series[] = {1. / 362880, 1. / 40320, 1. / 5040, 1. / 720, 1. / 120,
                                    1. / 24,     1. / 6,     1. / 2,    1,        1};
    const double ln2 = 0.6931471805599453;
    const double rounder = 0x1.8p52; /* adding it leaves a whole number in the low bits */
    const double shifted = x * (1 / ln2) + rounder, rest = x - (shifted - rounder) * ln2;
    double sum = 0, power;
    for (size_t i = 0; i < sizeof series / sizeof *series; i++)
        sum = sum * rest + series[i];
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, sizeof power);
    return sum * power;
}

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
