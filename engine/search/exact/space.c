/*
 * Every distance is a sum of squared differences, so a part of the sum bounds the whole from below.
 *
 *     Euclidean   sqrt(sum (a - b)^2) / unit
 *     cosine      1 - a.b / (|a| |b|)  =  sum (a/|a| - b/|b|)^2 / 2
 *
 * The second form of the cosine is also the accurate one for near vectors, and is exactly 0 for equal ones.
 *
 * A rounded space turns a unit vector of n values into bytes: times s = 32 sqrt(n), clipped, then rounded.
 * Clipping brings no two vectors farther apart, and rounding moves each by at most sqrt(n) / 2. So for
 * bytes A and B,
 *
 *     |a/|a| - b/|b||  >=  (|A - B| - sqrt(n)) / s
 */
#include "search/exact/space.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum {
    ROUNDED_SPREAD = 32 /* the root mean square of rounded values */
};

/* One slice of a stored vector, which may be unaligned, as floats. */
static void read_floats(const struct space *space, const void *vector, size_t slice, float *values)
{
    const size_t first = slice * SLICE_VALUES, count = size_min(SLICE_VALUES, space->length - first);
    if (count < SLICE_VALUES)
        memset(values, 0, SLICE_VALUES * sizeof *values);
    if (space->floats && count == SLICE_VALUES) /* a fixed size is several times as fast */
        memcpy(values, (const uint8_t *)vector + first * sizeof *values, SLICE_VALUES * sizeof *values);
    else if (space->floats)
        memcpy(values, (const uint8_t *)vector + first * sizeof *values, count * sizeof *values);
    else
        for (size_t i = 0; i < count; i++)
            values[i] = ((const int8_t *)vector)[first + i];
}

static bool prepare_floats(const struct space *space, const void *vector, float *slices, size_t stride)
{
    const struct search_kernels *kernels = kernels_get()->search;
    const size_t count = space_slice_count(space);
    for (size_t slice = 0; slice < count; slice++)
        read_floats(space, vector, slice, slices + slice * stride);
    const double squares = kernels->sum_squares(slices, count, stride);
    if (!isfinite(squares) || (space->cosine && squares == 0))
        return false;
    if (space->cosine)
        kernels->scale(slices, count, stride, 1 / sqrt(squares));
    return true;
}

static double rounding_scale(const struct space *space)
{
    return ROUNDED_SPREAD * sqrt((double)space->length);
}

static bool prepare_rounded(const struct space *space, const void *vector, int8_t *slices, size_t stride)
{
    float unit[SPACE_LONGEST_ROUNDED];
    if (!prepare_floats(space, vector, unit, SLICE_VALUES))
        return false;
    const struct search_kernels *kernels = kernels_get()->search;
    for (size_t slice = 0; slice < space_slice_count(space); slice++)
        kernels->round(unit + slice * SLICE_VALUES, (float)rounding_scale(space), slices + slice * stride);
    return true;
}

bool space_prepare(const struct space *space, const void *vector, void *slices, size_t stride)
{
    if (space->rounded)
        return prepare_rounded(space, vector, slices, stride);
    if (!space_prepares_bytes(space))
        return prepare_floats(space, vector, slices, stride / sizeof(float));

    const uint8_t *from = vector;
    uint8_t *to = slices;
    size_t left = space->length;
    for (; left > SLICE_VALUES; left -= SLICE_VALUES, from += SLICE_VALUES, to += stride)
        memcpy(to, from, SLICE_VALUES);
    memset(to, 0, SLICE_VALUES);
    memcpy(to, from, left);
    return true;
}

static stipple_status prepare_or_fail(const struct space *space, const void *vector, uint8_t *prepared,
                                      stipple_error *error)
{
    if (space_prepare(space, vector, prepared, space_slice_size(space)))
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_INVALID, "the vector has no distance to others: it holds NaN or infinity%s",
                space->cosine ? ", or only zeros" : "");
}

stipple_status space_prepare_all(const struct space *space, const void *vectors, size_t count,
                                 uint8_t **prepared, stipple_error *error)
{
    *prepared = array_new(count, space_prepared_size(space));
    stipple_status status = *prepared ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
        status = prepare_or_fail(space, (const uint8_t *)vectors + i * space_vector_size(space),
                                 *prepared + i * space_prepared_size(space), error);
    return status;
}

slice_adder *space_adder(const struct space *space)
{
    const struct search_kernels *kernels = kernels_get()->search;
    return space_prepares_bytes(space) ? kernels->add_bytes : kernels->add_floats;
}

double space_distance_of_sum(const struct space *space, uint32_t sum)
{
    if (space_prepares_bytes(space))
        return sqrt(sum) / space->unit;
    float squares;
    memcpy(&squares, &sum, sizeof squares);
    return space->cosine ? (double)squares / 2 : sqrt((double)squares) / space->unit;
}

double space_least_distance(const struct space *space, uint32_t sum)
{
    const double margin = 1.01; /* far more than floating point can add to either side */
    const double apart = fmax(sqrt(sum) - sqrt((double)space->length) * margin, 0) / rounding_scale(space);
    return apart * apart / 2;
}

uint32_t space_sum(const struct space *space, const uint8_t *a, const uint8_t *b)
{
    slice_adder *add = space_adder(space);
    uint32_t sum = 0;
    uint8_t row = 0;
    for (size_t at = 0; at < space_prepared_size(space); at += space_slice_size(space))
        add(a + at, b + at, &row, 1, UINT32_MAX, &sum);
    return sum;
}

stipple_status space_distance(const struct space *space, const void *a, const void *b, double *distance,
                              stipple_error *error)
{
    uint8_t *first = NULL, *second = NULL;
    stipple_status status = space_prepare_all(space, a, 1, &first, error);
    if (status == STIPPLE_OK)
        status = space_prepare_all(space, b, 1, &second, error);
    if (status == STIPPLE_OK)
        *distance = space_distance_of_sum(space, space_sum(space, first, second));
    free(first);
    free(second);
    return status;
}
