/*
 * Within-class covariance normalisation (Hatch, Kajarekar and Stolcke, 2006).
 *
 * With S the covariance of examples about their class means, scaled to a mean variance of 1, and
 * L L' = strength S + (1 - strength) I, a vector x becomes L^-1 x. The same serves with S the covariance of
 * augmented copies about their sources.
 *
 * Departures: augmented copies count towards S, so that it knows about turning and light even where the
 * examples show neither; and the matrix is rounded to bytes, so that it runs on the integer kernels.
 */
#include "classify/unknown/whitening.h"

#include "base/memory.h"
#include "classify/examples/examples.h"
#include "classify/svm/model.h"
#include "kernels/families/svm.h"

#include <math.h>
#include <string.h>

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

enum {
    MOST_RESIDUALS = 8192, /* of each set: more would cost time and change little */
    MEASURED_EXAMPLES = 512,
    BATCH = 3
};

/* Gives class_count rows of means, or NULL. */
static float *class_means(const struct examples *examples)
{
    const size_t length = examples->length;
    float *means = array_zeroed(examples->class_count, length * sizeof *means);
    uint32_t *sizes = array_zeroed(examples->class_count, sizeof *sizes);
    for (size_t e = 0; means && sizes && e < examples->count; e++) {
        const uint32_t class_index = examples->items[e].class_index;
        const int8_t *vector = examples_vector(examples, e);
        const float share = 1.f / (float)++sizes[class_index];
        float *mean = means + class_index * length;
        for (size_t i = 0; i < length; i++)
            mean[i] += ((float)vector[i] - mean[i]) * share;
    }
    if (!sizes) {
        free(means);
        means = NULL;
    }
    free(sizes);
    return means;
}

/* Writes `count` evenly spaced examples, less their class means, as columns. */
static void write_residuals(const struct examples *examples, size_t count, const float *means,
                            int8_t *columns, size_t stride)
{
    for (size_t column = 0; column < count; column++) {
        const size_t e = evenly_spaced(column, count, examples->count);
        const float *mean = means + examples->items[e].class_index * examples->length;
        const int8_t *vector = examples_vector(examples, e);
        for (size_t i = 0; i < examples->length; i++)
            columns[i * stride + column] = nearest_byte((float)vector[i] - mean[i]);
    }
}

static void mix_with_sphere(const int32_t *scatter, size_t length, double strength, double *mix)
{
    double trace = 1;
    for (size_t i = 0; i < length; i++)
        trace += scatter[i * length + i];
    const double scale = strength * (double)length / trace;
    for (size_t i = 0; i < length; i++)
        for (size_t j = 0; j <= i; j++)
            mix[i * length + j] = scale * scatter[i * length + j] + (i == j) * (1 - strength);
}

/* `residuals` has a column for each of `count`. */
static stipple_status fit(const struct whitening *whitening, const int8_t *residuals, size_t count,
                          double strength, stipple_error *error)
{
    const size_t length = whitening->length;
    int32_t *scatter = array_new(length * length, sizeof *scatter);
    double *factor = array_new(length * length, sizeof *factor);
    double *inverse = array_zeroed(length * length, sizeof *inverse);
    const bool allocated = scatter && factor && inverse;
    if (allocated) {
        kernels_get()->vector->dots(residuals, length, residuals, length, count, scatter);
        mix_with_sphere(scatter, length, strength, factor);
        cholesky_factorise(factor, length);
        for (size_t column = 0; column < length; column++) {
            inverse[column * length + column] = 1;
            cholesky_solve(factor, length, column, inverse + column * length);
        }
        for (size_t row = 0; row < length; row++)
            whitening->scales[row] =
                round_to_bytes(inverse + row, length, length, whitening->matrix + row * length);
    }
    free(scatter);
    free(factor);
    free(inverse);
    return allocated ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status whitening_fit_classes(const struct whitening *whitening, const struct examples *examples,
                                     const struct examples *augmented, double strength, stipple_error *error)
{
    const size_t plain = size_min(examples->count, MOST_RESIDUALS);
    const size_t count = plain + size_min(augmented->count, MOST_RESIDUALS);
    float *means = class_means(examples);
    int8_t *residuals = array_new(examples->length, count);
    stipple_status status = means && residuals ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK) {
        write_residuals(examples, plain, means, residuals, count);
        write_residuals(augmented, count - plain, means, residuals + plain, count);
        status = fit(whitening, residuals, count, strength, error);
    }
    free(means);
    free(residuals);
    return status;
}

struct source {
    int64_t image;
    const int8_t *vector;
};

static int by_image(const void *a, const void *b)
{
    const struct source *left = a, *right = b;
    return (left->image > right->image) - (left->image < right->image);
}

/* Writes `count` evenly spaced copies, less their sources, as columns. One with no source stays zero. */
static void write_differences(const struct examples *examples, const struct examples *augmented, size_t count,
                              struct source *sources, int8_t *columns)
{
    for (size_t e = 0; e < examples->count; e++)
        sources[e] = (struct source){examples->items[e].image, examples_vector(examples, e)};
    qsort(sources, examples->count, sizeof *sources, by_image);
    for (size_t column = 0; column < count; column++) {
        const size_t e = evenly_spaced(column, count, augmented->count);
        const struct source copy = {augmented->items[e].image, examples_vector(augmented, e)};
        const struct source *source = bsearch(&copy, sources, examples->count, sizeof copy, by_image);
        for (size_t i = 0; source && i < examples->length; i++)
            columns[i * count + column] = nearest_byte(copy.vector[i] - source->vector[i]);
    }
}

/* Gives the squared length of the values. */
static double scale_dots(const struct whitening *whitening, const struct kernels *cpu, const int32_t *dots,
                         double *values)
{
    for (size_t i = 0; i < whitening->length; i++)
        values[i] = (double)whitening->scales[i] * dots[i];
    return cpu->svm->weigh_exact(values, values, whitening->length);
}

static void keep_typical_length(const struct whitening *whitening, const struct examples *examples)
{
    const struct kernels *cpu = kernels_get();
    const size_t length = whitening->length, count = size_min(examples->count, MEASURED_EXAMPLES);
    int32_t dots[WHITENING_MAX_LENGTH];
    double values[WHITENING_MAX_LENGTH], sum = 1;
    for (size_t e = 0; e < count; e++) {
        cpu->vector->dots(examples_vector(examples, evenly_spaced(e, count, examples->count)), 1,
                          whitening->matrix, length, length, dots);
        sum += scale_dots(whitening, cpu, dots, values);
    }
    for (size_t i = 0; i < length; i++)
        whitening->scales[i] *= (float)(examples->unit / sqrt(sum / (double)count));
}

stipple_status whitening_fit_augmented(const struct whitening *whitening, const struct examples *examples,
                                       const struct examples *augmented, double strength,
                                       stipple_error *error)
{
    const size_t count = size_min(augmented->count, MOST_RESIDUALS);
    struct source *sources = array_new(examples->count, sizeof *sources);
    int8_t *differences = array_zeroed(examples->length, count);
    stipple_status status = sources && differences ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK) {
        write_differences(examples, augmented, count, sources, differences);
        status = fit(whitening, differences, count, strength, error);
    }
    if (status == STIPPLE_OK)
        keep_typical_length(whitening, examples);
    free(sources);
    free(differences);
    return status;
}

void whitening_copy(const struct whitening *to, const struct whitening *from)
{
    memcpy(to->scales, from->scales, from->length * sizeof *from->scales);
    memcpy(to->matrix, from->matrix, from->length * from->length);
}

void whitening_apply(const struct whitening *whitening, const int8_t *vectors, size_t count, double unit,
                     int8_t *whitened)
{
    const struct kernels *cpu = kernels_get();
    const size_t length = whitening->length;
    int32_t dots[BATCH * WHITENING_MAX_LENGTH];
    double values[WHITENING_MAX_LENGTH];
    for (size_t v = 0; v < count; v++) {
        if (v % BATCH == 0)
            cpu->vector->dots(vectors + v * length, size_min(BATCH, count - v), whitening->matrix, length,
                              length, dots);
        const double norm = sqrt(scale_dots(whitening, cpu, dots + v % BATCH * length, values));
        const double scale = unit > 0 && norm > 0 ? unit / norm : 1;
        for (size_t i = 0; i < length; i++)
            whitened[v * length + i] = nearest_byte(values[i] * scale);
    }
}
