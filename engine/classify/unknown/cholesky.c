#include "classify/unknown/cholesky.h"

#include "kernels/families/svm.h"

#include <math.h>

static void substitute(const struct svm_kernels *svm, const double *factor, size_t side, size_t first,
                       size_t end, double *values)
{
    for (size_t i = first; i < end; i++) {
        const double *row = factor + i * side;
        values[i] = (values[i] - svm->weigh_exact(row + first, values + first, i - first)) / row[i];
    }
}

void cholesky_factorise(double *matrix, size_t side)
{
    const struct svm_kernels *svm = kernels_get()->svm;
    for (size_t i = 0; i < side; i++) {
        double *row = matrix + i * side;
        substitute(svm, matrix, side, 0, i, row);
        row[i] = sqrt(row[i] - svm->weigh_exact(row, row, i));
    }
}

void cholesky_solve(const double *factor, size_t side, size_t zeros, double *values)
{
    substitute(kernels_get()->svm, factor, side, zeros, side, values);
}
