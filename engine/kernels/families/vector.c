#include "kernels/families/vector.h"

static int32_t dot(const int8_t *a, const int8_t *b, size_t length)
{
    int32_t sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += a[i] * b[i];
    return sum;
}

static void dots(const int8_t *queries, size_t query_count, const int8_t *rows, size_t row_count,
                 size_t length, int32_t *out)
{
    for (size_t q = 0; q < query_count; q++)
        for (size_t r = 0; r < row_count; r++)
            out[q * row_count + r] = dot(queries + q * length, rows + r * length, length);
}

const struct vector_kernels LEVEL_SYMBOL(vector_kernels) = {.dots = dots};
