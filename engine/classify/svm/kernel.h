/* The SVM's kernel function, on byte vectors. */
#ifndef STIPPLE_CLASSIFY_SVM_KERNEL_H
#define STIPPLE_CLASSIFY_SVM_KERNEL_H

#include "kernels/families/svm.h"
#include "kernels/families/vector.h"

#include <stdbool.h>

#define KERNEL_MAX_DEGREE 10

/* (gamma x.y + offset)^degree, of which the linear kernel is a case, or exp(-gamma |x - y|^2). */
struct kernel {
    uint32_t gaussian;
    uint32_t degree;
    double gamma;
    double offset;
};

static inline bool kernel_is_valid(const struct kernel *kernel)
{
    const double largest = 1e6;
    return kernel->degree >= 1 && kernel->degree <= KERNEL_MAX_DEGREE && kernel->gamma > 0 &&
           kernel->gamma <= largest && kernel->offset >= 0 && kernel->offset <= largest;
}

static inline void kernel_values(const struct kernel *kernel, const struct kernels *cpu, const int32_t *dots,
                                 const uint32_t *distances, size_t count, double *values)
{
    if (kernel->gaussian)
        cpu->svm->gaussian(distances, count, kernel->gamma, values);
    else
        cpu->svm->polynomial(dots, count, kernel->gamma, kernel->offset, kernel->degree, values);
}

static inline uint32_t squared_norm(const struct kernels *cpu, const int8_t *vector, size_t length)
{
    int32_t dot;
    cpu->vector->dots(vector, 1, vector, 1, length, &dot);
    return (uint32_t)dot;
}

#endif
