/* The interface of a descriptor, which turns pictures into vectors: a histogram, say, or a network. */
#ifndef STIPPLE_DESCRIPTOR_H
#define STIPPLE_DESCRIPTOR_H

#include "image/image.h"

#include <stipple/describe.h>

#include <stdlib.h>
#include <string.h>

/*
 * A built-in descriptor is a unit vector times this, rounded and clipped to -127..127. With one scale for all
 * of them, Euclidean distances are comparable, and two descriptors combine by being joined end to end.
 */
#define DESCRIPTOR_SCALE 256

/* The version of imported vectors in a catalogue, which no descriptor has. */
#define IMPORTED_VERSION 0

#define DESCRIPTOR_LARGEST_BATCH 64

/* How a picture of any shape becomes a descriptor's square input. */
enum input_fit {
    FIT_STRETCH,    /* all of it, distorted */
    FIT_CENTRE_CROP /* the largest square at its centre */
};

struct descriptor_input {
    uint32_t side; /* in pixels */
    enum input_fit fit;
};

/* The pictures that a descriptor learns from. */
struct descriptor_examples {
    size_t count;
    void *context;

    /* Creates a picture that is fitted to the input. Called once for each index, on several threads. */
    stipple_status (*read)(void *context, size_t index, struct image *square, stipple_error *error);
};

struct descriptor_batch {
    void *state;                 /* what `open` gave; the threads share it */
    const struct image *squares; /* fitted to the input */
    size_t count;                /* from 1 to the descriptor's batch_size */
    void *scratch;               /* this call's own, aligned to 64 bytes, with any contents */
    void *vectors;               /* to be written, end to end */
};

struct descriptor {
    const char *name;
    int version; /* from 1 to 65535; rises whenever the vector for any picture would change */

    stipple_value_type type;
    stipple_metric metric;
    int scale;     /* for bytes under L2 that are a unit vector times some number, that number; otherwise 0 */
    size_t length; /* values */

    struct descriptor_input input;
    size_t batch_size;   /* the most pictures in a call of `describe`, up to DESCRIPTOR_LARGEST_BATCH */
    size_t scratch_size; /* bytes of working memory for such a call */

    /* Optional: typical vectors of unrelated photos, which a picture must resemble less than its label's. */
    const int8_t *unrelated;
    size_t unrelated_count;

    bool is_always_stored; /* every catalogue has it for every picture, and not only on request */
    bool is_packed;        /* a large catalogue keeps a packed copy of it, for faster search */
    bool is_augmented;     /* cheap enough for training to describe altered copies of the examples too */
    bool is_learnt;        /* it needs a vocabulary from the catalogue, so it cannot be always stored */

    /* The defaults of a model that is trained on it alone. */
    bool prefers_gaussian_kernel;
    bool skips_whitening;

    /*
     * Loads whatever describing needs, such as a network's weights. A catalogue does so once, and keeps the
     * state until it is closed. `vocabulary` has vocabulary_size bytes, which are untrusted, and only lent.
     */
    stipple_status (*open)(const struct descriptor *descriptor, const void *vocabulary, void **state,
                           stipple_error *error);
    void (*close)(void *state);

    /* Called on several threads at once. */
    stipple_status (*describe)(const struct descriptor_batch *batch, stipple_error *error);

    /*
     * Only if it is learnt: fills vocabulary_size bytes, aligned as scratch is, which can be stored as they
     * are. The result does not depend on `threads`.
     */
    stipple_status (*learn)(const struct descriptor_examples *examples, unsigned threads, void *vocabulary,
                            stipple_error *error);
    size_t vocabulary_size;
};

/* Memory that is aligned for scratch or a vocabulary, to be freed; NULL if there is none. */
static inline void *descriptor_memory(size_t size)
{
    return aligned_alloc(64, (size / 64 + 1) * 64);
}

/* An `open` whose state is an aligned copy of the vocabulary, if any. Its `close` is free. */
static inline stipple_status descriptor_open_plain(const struct descriptor *descriptor,
                                                   const void *vocabulary, void **state, stipple_error *error)
{
    *state = descriptor_memory(descriptor->vocabulary_size);
    if (!*state)
        return FAIL_NO_MEMORY(error);
    if (descriptor->is_learnt)
        memcpy(*state, vocabulary, descriptor->vocabulary_size);
    return STIPPLE_OK;
}

/* The fields that the built-in descriptors share. */
#define BUILT_IN_DESCRIPTOR                                                                                  \
    .type = STIPPLE_INT8, .metric = STIPPLE_L2, .scale = DESCRIPTOR_SCALE,                                   \
    .input = {SQUARE_SIDE, FIT_STRETCH}, .batch_size = 1, .is_augmented = true,                              \
    .open = descriptor_open_plain, .close = free

extern const struct descriptor sdpf_descriptor, sdpf2_descriptor, pca_bow_descriptor, pca_bow_dog_descriptor;

#endif
