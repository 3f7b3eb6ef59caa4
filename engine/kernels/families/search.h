/*
 * Squared Euclidean distances, one slice of the vectors at a time.
 *
 * A slice of a chunk is SLICE_VALUES values from each of its rows, packed. A sum is a uint32_t: the exact
 * integer for bytes, and the bits of the float for floats, which order the same way as they are never
 * negative.
 */
#ifndef STIPPLE_KERNELS_SEARCH_H
#define STIPPLE_KERNELS_SEARCH_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    SLICE_VALUES = 64,
    CHUNK_ROWS = 255, /* so that a slice of bytes fills a database page; schema/003_search.sql repeats it */
    CHUNK_ROOM = 256  /* entries in each array of sums or of row numbers */
};

/*
 * Adds the slice's part to the sum of each of the `count` rows listed in `kept`. Rows whose sum is still
 * below `limit` stay in the list, and their number is returned.
 */
typedef size_t slice_adder(const void *query, const void *rows, uint8_t *kept, size_t count, uint32_t limit,
                           uint32_t *sums);

struct search_kernels {
    /* Adds the slice's part to sums[q][r], for every query and row. Entries past the rows may change too. */
    void (*add_all_bytes)(const int8_t *const *queries, size_t query_count, const int8_t *rows,
                          size_t row_count, uint32_t *const *sums);

    size_t (*count_below)(const uint32_t *sums, size_t row_count, uint32_t limit);

    /* Lists the rows whose sum is below `limit`, and returns their number. */
    size_t (*keep_below)(const uint32_t *sums, size_t row_count, uint32_t limit, uint8_t *kept);

    slice_adder *add_bytes;
    slice_adder *add_floats;

    /* For one vector, whose slices are `stride` floats apart. Doubles keep any finite floats in range. */
    double (*sum_squares)(const float *slices, size_t slice_count, size_t stride);
    void (*scale)(float *slices, size_t slice_count, size_t stride, double factor);

    /* The nearest bytes to one slice of a unit vector times `factor`, which is at most 4096. */
    void (*round)(const float *values, float factor, int8_t *bytes);
};

#endif
