/* The loops of the SVM: distances, polynomial and Gaussian kernels, and weighted sums. */
#include "kernels/families/svm.h"

#include <string.h>

enum {
    LANES = 8
};

/* Unsigned arithmetic wraps on the way, but the result always fits. */
static void distances(const int32_t *dots, const uint32_t *norms, uint32_t query_norm, size_t count,
                      uint32_t *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = query_norm + norms[i] - 2 * (uint32_t)dots[i];
}

static uint32_t minimum(const uint32_t *values, size_t count)
{
    uint32_t least = UINT32_MAX;
    for (size_t i = 0; i < count; i++)
        least = values[i] < least ? values[i] : least;
    return least;
}

static inline void raise_all(const int32_t *dots, size_t count, double gamma, double offset, uint32_t degree,
                             double *restrict values)
{
    for (size_t i = 0; i < count; i++) {
        double square = gamma * dots[i] + offset, power = 1;
        for (uint32_t rest = degree; rest; rest /= 2) {
            if (rest % 2)
                power *= square;
            square *= square;
        }
        values[i] = power;
    }
}

/* The loop vectorises only where the degree is a constant. */
static void polynomial(const int32_t *dots, size_t count, double gamma, double offset, uint32_t degree,
                       double *values)
{
    if (degree == 1)
        raise_all(dots, count, gamma, offset, 1, values);
    else if (degree == 2)
        raise_all(dots, count, gamma, offset, 2, values);
    else if (degree == 3)
        raise_all(dots, count, gamma, offset, 3, values);
    else
        raise_all(dots, count, gamma, offset, degree, values);
}

static void gaussian(const uint32_t *squared, size_t count, double gamma, double *restrict values)
{
    const uint32_t farthest =
        gamma * UINT32_MAX > LARGEST_EXPONENT ? (uint32_t)(LARGEST_EXPONENT / gamma) : UINT32_MAX;
    for (size_t i = 0; i < count; i++)
        values[i] = exponential(-gamma * (squared[i] < farthest ? squared[i] : farthest));
}

#define DEFINE_WEIGH(name, weight_type)                                                                      \
    static double name(const weight_type *weights, const double *values, size_t count)                       \
    {                                                                                                        \
        double sums[LANES] = {0}, rest = 0;                                                                  \
        for (; count >= LANES; count -= LANES, weights += LANES, values += LANES)                            \
            for (size_t lane = 0; lane < LANES; lane++)                                                      \
                sums[lane] += weights[lane] * values[lane];                                                  \
        for (size_t i = 0; i < count; i++)                                                                   \
            rest += weights[i] * values[i];                                                                  \
        return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7])) +   \
               rest;                                                                                         \
    }

DEFINE_WEIGH(weigh_narrow, uint8_t)
DEFINE_WEIGH(weigh_wide, uint16_t)
DEFINE_WEIGH(weigh_exact, double)

const struct svm_kernels LEVEL_SYMBOL(svm_kernels) = {
    .distances = distances,
    .minimum = minimum,
    .polynomial = polynomial,
    .gaussian = gaussian,
    .weigh_narrow = weigh_narrow,
    .weigh_wide = weigh_wide,
    .weigh_exact = weigh_exact,
};
