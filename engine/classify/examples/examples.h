/* Labelled vectors in plain memory: what models are fitted on and tested with. */
#ifndef STIPPLE_CLASSIFY_EXAMPLES_EXAMPLES_H
#define STIPPLE_CLASSIFY_EXAMPLES_EXAMPLES_H

#include "common/error.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An image with several labels is several examples. */
struct example {
    int64_t image;
    int64_t group; /* shared by near-identical images, which are never used to test each other */
    uint32_t class_index;
};

/* Typical vectors of unrelated photos, each a unit long. Only some kinds of vector have any. */
struct unrelated {
    const int8_t *vectors;
    size_t count;
};

/* Set the first three fields and zero the rest to make an empty set. A class may have no examples. */
struct examples {
    size_t length;
    double unit; /* the length of a typical vector, which kernel parameters take as 1 */
    uint32_t class_count;
    size_t count;
    struct example *items;
    int8_t *vectors;
    size_t item_capacity;
    size_t vector_capacity;
    struct unrelated unrelated; /* borrowed */
};

static inline const int8_t *examples_vector(const struct examples *examples, size_t index)
{
    return examples->vectors + index * examples->length;
}

/* An empty set for the same kind of vector and the same classes. */
static inline struct examples examples_like(const struct examples *other)
{
    return (struct examples){.length = other->length,
                             .unit = other->unit,
                             .class_count = other->class_count,
                             .unrelated = other->unrelated};
}

/* Copies the vector, and raises class_count to cover the example. */
stipple_status examples_add(struct examples *examples, struct example example, const int8_t *vector,
                            stipple_error *error);
void examples_release(struct examples *examples);

static inline stipple_status examples_copy(struct examples *to, const struct examples *from, size_t index,
                                           stipple_error *error)
{
    return examples_add(to, from->items[index], examples_vector(from, index), error);
}

/*
 * Lists the examples class by class, otherwise in their own order: class c is order[starts[c]] up to
 * order[starts[c + 1]]. `starts` holds class_count + 1 values.
 */
void examples_sort(const struct examples *examples, uint32_t *starts, uint32_t *order);

/* The place of pick `index` when `picks` are spread over `count` things; some repeat if they are fewer. */
static inline size_t evenly_spaced(size_t index, size_t picks, size_t count)
{
    return (size_t)((uint64_t)index * count / picks);
}

/* Rounding real numbers to the signed bytes that the vector kernels take. */

/* Within -127..127, even for NaN. */
static inline int8_t nearest_byte(double value)
{
    const double above = value > -127 ? value : -127, clipped = above < 127 ? above : 127;
    return (int8_t)((int)(clipped + 128.5) - 128);
}

/* Rounds `count` values that lie `stride` apart, over the whole range of a byte. Gives the size of a step. */
static inline float round_to_bytes(const double *values, size_t stride, size_t count, int8_t *bytes)
{
    double largest = 1e-30;
    for (size_t i = 0; i < count; i++)
        largest = fabs(values[i * stride]) > largest ? fabs(values[i * stride]) : largest;
    const double steps = INT8_MAX / largest;
    for (size_t i = 0; i < count; i++)
        bytes[i] = nearest_byte(values[i * stride] * steps);
    return (float)(largest / INT8_MAX);
}

#endif
