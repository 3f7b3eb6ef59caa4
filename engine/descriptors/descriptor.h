/* What the descriptors have in common. */
#ifndef STIPPLE_DESCRIPTOR_H
#define STIPPLE_DESCRIPTOR_H

#include "image/image.h"

#include <stdlib.h>

/*
 * A descriptor is a unit vector times this, rounded and clipped to -127..127. With one scale for all of
 * them, Euclidean distances are comparable, and two descriptors combine by being joined end to end.
 */
#define DESCRIPTOR_SCALE 256

/* The pictures that a descriptor learns from. */
struct descriptor_examples {
    size_t count;
    void *context;

    /* Creates a picture of SQUARE_SIDE x SQUARE_SIDE. Called once for each index, on several threads. */
    stipple_status (*read)(void *context, size_t index, struct image *square, stipple_error *error);
};

struct descriptor {
    const char *name;
    int version; /* changes whenever the bytes for any picture would */
    size_t length;
    size_t scratch_size; /* bytes of working memory that `describe` needs */

    /*
     * Writes `length` values for a picture of SQUARE_SIDE x SQUARE_SIDE. `scratch` is aligned to 64 bytes,
     * and its contents do not matter. `learnt`, aligned alike, is what `learn` gave, or else NULL.
     */
    void (*describe)(const struct image *square, const void *learnt, void *scratch, int8_t *vector);

    /*
     * Only for a descriptor that learns: fills `learnt_size` bytes, which can be stored as they are. The
     * result does not depend on `threads`, and `describe` is safe on any bytes of that size.
     */
    stipple_status (*learn)(const struct descriptor_examples *examples, unsigned threads, void *learnt,
                            stipple_error *error);
    size_t learnt_size;
};

/* Memory that is aligned for `scratch` and `learnt`, to be freed; NULL if there is none. */
static inline void *descriptor_memory(size_t size)
{
    return aligned_alloc(64, (size / 64 + 1) * 64);
}

extern const struct descriptor sdpf_descriptor, sdpf2_descriptor, pca_bow_descriptor, pca_bow_dog_descriptor;

#endif
