/* Dot products of byte vectors. */
#ifndef STIPPLE_KERNELS_VECTOR_H
#define STIPPLE_KERNELS_VECTOR_H

#include "kernels/kernels.h"

#include <stdint.h>

struct vector_kernels {
    /*
     * dots[q * row_count + r] is query q times row r. Both sets are packed, `length` bytes a vector. Exact
     * for any values and up to STIPPLE_MAX_VECTOR_LENGTH of them; fastest for multiples of 3 queries and 4
     * rows.
     */
    void (*dots)(const int8_t *queries, size_t query_count, const int8_t *rows, size_t row_count,
                 size_t length, int32_t *dots);
};

#endif
