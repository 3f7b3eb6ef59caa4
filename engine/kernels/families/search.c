/* The loops of exact search: partial squared distances of bytes and of floats, and quantising floats. */
#include "kernels/families/search.h"

#include <string.h>

enum {
    FLOAT_LANES = 8,
    DOUBLE_LANES = 32
};

#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
#include "kernels/x86/search_bytes.h"
#elif defined(KERNELS_NEON)
#include "kernels/arm/search_bytes.h"
#else
static inline uint32_t byte_squares(const int8_t *query, const int8_t *row)
{
    int32_t sum = 0;
    for (size_t i = 0; i < SLICE_VALUES; i++) {
        const int16_t difference = (int16_t)(query[i] - row[i]);
        sum += difference * difference;
    }
    return (uint32_t)sum;
}

static void add_all_bytes(const int8_t *const *queries, size_t query_count, const int8_t *rows,
                          size_t row_count, uint32_t *const *sums)
{
    for (size_t q = 0; q < query_count; q++)
        for (size_t r = 0; r < row_count; r++)
            sums[q][r] += byte_squares(queries[q], rows + r * SLICE_VALUES);
}

static size_t keep_below(const uint32_t *sums, size_t row_count, uint32_t limit, uint8_t *kept)
{
    size_t count = 0;
    for (size_t r = 0; r < row_count; r++) {
        kept[count] = (uint8_t)r;
        count += sums[r] < limit;
    }
    return count;
}
#endif

static size_t count_below(const uint32_t *sums, size_t row_count, uint32_t limit)
{
    uint32_t count = 0;
    for (uint32_t r = 0; r < CHUNK_ROOM; r++)
        count += (sums[r] < limit) & (r < (uint32_t)row_count);
    return count;
}

static size_t add_bytes(const void *query, const void *rows, uint8_t *kept, size_t count, uint32_t limit,
                        uint32_t *sums)
{
    /* A copy that the stores below cannot alias, so it stays in registers. */
    int8_t values[SLICE_VALUES];
    memcpy(values, query, sizeof values);

    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t row = kept[i];
        const uint32_t sum = sums[row] + byte_squares(values, (const int8_t *)rows + row * SLICE_VALUES);
        sums[row] = sum;
        kept[left] = row;
        left += sum < limit;
    }
    return left;
}

/* The order of these additions is part of the distance: it is why all CPUs agree. */
static inline float float_squares(const float *query, const float *row)
{
    typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
    const quad *from = (const quad *)query, *to = (const quad *)row;
    quad low = {0}, high = {0};
    for (size_t i = 0; i < SLICE_VALUES / 4; i += FLOAT_LANES / 4) {
        const quad first = from[i] - to[i], second = from[i + 1] - to[i + 1];
        low += first * first;
        high += second * second;
    }
    const quad both = low + high;
    return (both[0] + both[2]) + (both[1] + both[3]);
}

static size_t add_floats(const void *query, const void *rows, uint8_t *kept, size_t count, uint32_t limit,
                         uint32_t *sums)
{
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t row = kept[i];
        float sum;
        memcpy(&sum, &sums[row], sizeof sum);
        sum += float_squares(query, (const float *)rows + row * SLICE_VALUES);
        memcpy(&sums[row], &sum, sizeof sum);
        kept[left] = row;
        left += sums[row] < limit;
    }
    return left;
}

static double sum_squares(const float *slices, size_t slice_count, size_t stride)
{
    double lanes[DOUBLE_LANES] = {0}, sum = 0;
    for (size_t slice = 0; slice < slice_count; slice++)
        for (size_t i = 0; i < SLICE_VALUES; i += DOUBLE_LANES)
            for (size_t lane = 0; lane < DOUBLE_LANES; lane++) {
                const double value = slices[slice * stride + i + lane];
                lanes[lane] += value * value;
            }
    for (size_t lane = 0; lane < DOUBLE_LANES; lane++)
        sum += lanes[lane];
    return sum;
}

static void scale(float *slices, size_t slice_count, size_t stride, double factor)
{
    for (size_t slice = 0; slice < slice_count; slice++)
        for (size_t i = 0; i < SLICE_VALUES; i++)
            slices[slice * stride + i] = (float)(slices[slice * stride + i] * factor);
}

static void round_slice(const float *restrict values, float factor, int8_t *restrict bytes)
{
    /* Conversion cuts towards zero, so it rounds only what the offset has made positive. */
    enum {
        OFFSET = 8192
    };
    for (size_t i = 0; i < SLICE_VALUES; i++) {
        const int32_t nearest = (int32_t)(values[i] * factor + (OFFSET + 0.5F)) - OFFSET;
        bytes[i] = (int8_t)(nearest < INT8_MIN ? INT8_MIN : nearest > INT8_MAX ? INT8_MAX : nearest);
    }
}

const struct search_kernels LEVEL_SYMBOL(search_kernels) = {
    .add_all_bytes = add_all_bytes,
    .count_below = count_below,
    .keep_below = keep_below,
    .add_bytes = add_bytes,
    .add_floats = add_floats,
    .sum_squares = sum_squares,
    .scale = scale,
    .round = round_slice,
};
