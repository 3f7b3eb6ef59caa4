/* What the descriptors have in common. */
#ifndef STIPPLE_DESCRIPTOR_H
#define STIPPLE_DESCRIPTOR_H

#include "image/image.h"

#include <stddef.h>

/*
 * A descriptor is a unit vector times this, rounded and clipped to -127..127. With one scale for all of
 * them, Euclidean distances are comparable, and two descriptors combine by being joined end to end.
 */
#define DESCRIPTOR_SCALE 256

struct descriptor {
    const char *name;
    int version; /* changes whenever the bytes for any picture would */
    size_t length;
    size_t scratch_size; /* bytes of working memory that `describe` needs */

    /*
     * Writes `length` values for a picture of SQUARE_SIDE x SQUARE_SIDE. `scratch` is aligned to 64 bytes,
     * and its contents do not matter. `learnt` is what the descriptor has learnt from a catalogue, or NULL.
     */
    void (*describe)(const struct image *square, const void *learnt, void *scratch, int8_t *vector);
};

extern const struct descriptor sdpf_descriptor, sdpf2_descriptor, pca_bow_descriptor;

#endif
