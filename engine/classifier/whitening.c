/*
 * Within-class covariance normalisation (Hatch, Kajarekar and Stolcke, 2006).
 *
 * With S the covariance of examples about their class means, scaled to a mean variance of 1, and
 * L L' = strength S + (1 - strength) I, a vector x becomes L^-1 x, brought to a fixed length.
 *
 * Departures: edited copies count towards S, so that it knows about turning and light even where the examples
 * show neither; and the matrix is rounded to bytes, so that it runs on the integer kernels.
 */
#include "classifier/whitening.h"

#include "base/memory.h"
#include "classifier/bytes.h"
#include "classifier/cholesky.h"
#include "classifier/kernel.h"

#include <math.h>

enum {
    MOST_RESIDUALS = 8192, /* of each set: more would cost time and change little */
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

static bool measure_scatter(const struct examples *examples, const struct examples *edited, int32_t *scatter)
{
    const size_t length = examples->length;
    const size_t plain = size_min(examples->count, MOST_RESIDUALS);
    const size_t count = plain + size_min(edited->count, MOST_RESIDUALS);
    float *means = class_means(examples);
    int8_t *columns = array_new(length, count);
    const bool allocated = means && columns;
    if (allocated) {
        write_residuals(examples, plain, means, columns, count);
        write_residuals(edited, count - plain, means, columns + plain, count);
        kernels_get()->vector->dots(columns, length, columns, length, count, scatter);
    }
    free(means);
    free(columns);
    return allocated;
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

stipple_status whitening_fit(const struct whitening *whitening, const struct examples *examples,
                             const struct examples *edited, double strength, stipple_error *error)
{
    const size_t length = whitening->length;
    int32_t *scatter = array_new(length * length, sizeof *scatter);
    double *factor = array_new(length * length, sizeof *factor);
    double *inverse = array_zeroed(length * length, sizeof *inverse);
    const bool allocated = scatter && factor && inverse && measure_scatter(examples, edited, scatter);
    if (allocated) {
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

void whitening_apply(const struct whitening *whitening, const int8_t *vectors, size_t count, int8_t *whitened)
{
    const struct kernels *cpu = kernels_get();
    const size_t length = whitening->length;
    int32_t dots[BATCH * WHITENING_MAX_LENGTH];
    double values[WHITENING_MAX_LENGTH];
    for (size_t v = 0; v < count; v++) {
        if (v % BATCH == 0)
            cpu->vector->dots(vectors + v * length, size_min(BATCH, count - v), whitening->matrix, length,
                              length, dots);
        const int32_t *own = dots + v % BATCH * length;
        for (size_t i = 0; i < length; i++)
            values[i] = (double)whitening->scales[i] * own[i];
        const double norm = sqrt(cpu->svm->weigh_exact(values, values, length));
        const double scale = norm > 0 ? whitening_unit(length) / norm : 0;
        for (size_t i = 0; i < length; i++)
            whitened[v * length + i] = nearest_byte(values[i] * scale);
    }
}
