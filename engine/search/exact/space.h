/* The vectors of one kind, and the distance between two of them. */
#ifndef STIPPLE_SEARCH_EXACT_SPACE_H
#define STIPPLE_SEARCH_EXACT_SPACE_H

#include "common/error.h"
#include "kernels/families/search.h"

#include <stdbool.h>

#define SPACE_LONGEST_ROUNDED 4096

struct space {
    size_t length;
    bool floats;  /* float32 values, or else signed bytes */
    bool cosine;  /* cosine distance, or else Euclidean */
    double unit;  /* a Euclidean distance is divided by this */
    bool rounded; /* for the cosine: prepare bytes, whose sums only bound the distance */
};

/* The bytes of a vector as it is stored. */
static inline size_t space_vector_size(const struct space *space)
{
    return space->length * (space->floats ? sizeof(float) : 1);
}

/* Search works on prepared vectors: padded with zeros to whole slices, and for the cosine, unit floats. */
static inline bool space_prepares_bytes(const struct space *space)
{
    return space->rounded || (!space->floats && !space->cosine);
}

static inline size_t space_slice_count(const struct space *space)
{
    return (space->length + SLICE_VALUES - 1) / SLICE_VALUES;
}

/* The bytes of one slice of one prepared vector. */
static inline size_t space_slice_size(const struct space *space)
{
    return SLICE_VALUES * (space_prepares_bytes(space) ? 1 : sizeof(float));
}

static inline size_t space_prepared_size(const struct space *space)
{
    return space_slice_count(space) * space_slice_size(space);
}

/*
 * Writes the slices of a stored vector, `stride` bytes apart. False if no distance to it is defined: it holds
 * NaN or infinity or, for the cosine, only zeros.
 */
bool space_prepare(const struct space *space, const void *vector, void *slices, size_t stride);

/* Prepares `count` packed vectors end to end, or says why one has no distances. Free the result. */
stipple_status space_prepare_all(const struct space *space, const void *vectors, size_t count,
                                 uint8_t **prepared, stipple_error *error);

slice_adder *space_adder(const struct space *space);

/* The distance that a finished sum stands for. */
double space_distance_of_sum(const struct space *space, uint32_t sum);

/* The least distance that a sum in a rounded space allows. */
double space_least_distance(const struct space *space, uint32_t sum);

/* The finished sum of two vectors, each prepared end to end. */
uint32_t space_sum(const struct space *space, const uint8_t *a, const uint8_t *b);

/* The distance between two stored vectors, to the last bit as search gives it. */
stipple_status space_distance(const struct space *space, const void *a, const void *b, double *distance,
                              stipple_error *error);

#endif
