/* The kinds of vector in a catalogue, and the vectors themselves. */
#ifndef STIPPLE_DESCRIPTORS_KINDS_H
#define STIPPLE_DESCRIPTORS_KINDS_H

#include "base/memory.h"
#include "db/catalogue.h"
#include "db/images.h"
#include "descriptors/descriptor.h"

#include <stipple/describe.h>

struct stored_kind {
    int64_t id;      /* 0 if the catalogue does not have it */
    int64_t version; /* 0 for vectors made elsewhere */
    stipple_kind shape;
    bool is_staged; /* its vectors are those that an upgrade has yet to put in place */
};

stipple_status stored_kind_find(struct store *store, const char *name, struct stored_kind *kind,
                                stipple_error *error);

stipple_status stored_kind_names(struct store *store, struct text_list *names, stipple_error *error);

/* Adds the kind, or changes the one of that name, and sets its id. */
stipple_status stored_kind_put(struct store *store, struct stored_kind *kind, stipple_error *error);

/* STIPPLE_BUSY if the catalogue no longer has that version of the kind. */
stipple_status stored_kind_put_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                      const void *vector, stipple_error *error);

/* STIPPLE_NOT_FOUND if the image has none of that kind. */
stipple_status store_get_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                void *vector, stipple_error *error);

stipple_status store_put_vocabulary(struct store *store, int64_t kind_id, size_t image_count,
                                    const void *data, size_t size, stipple_error *error);

/* Replaces the contents of `data`, which is left empty if the kind has no vocabulary. */
stipple_status store_get_vocabulary(struct store *store, int64_t kind_id, struct buffer *data,
                                    stipple_error *error);

/* How many pictures the catalogue had when the vocabulary was last learnt. */
stipple_status store_get_vocabulary_basis(struct store *store, int64_t kind_id, int64_t *image_count,
                                          stipple_error *error);
stipple_status store_set_vocabulary_basis(struct store *store, int64_t kind_id, int64_t image_count,
                                          stipple_error *error);

#define KIND_MOST_PARTS 4

/*
 * Stands for the kinds that an image is given as it is added: sdpf2, then sdpf, then any other that the
 * catalogue keeps and that will not be learnt again.
 */
#define STANDARD_KINDS "(standard)"

/* A vocabulary that was learnt from fewer pictures than this is learnt again each time that they double. */
#define KIND_SETTLED_PICTURES 200

/* One kind, or several whose vectors are joined end to end. */
struct kind {
    stipple_kind shape;
    size_t part_count;
    struct kind_part {
        struct stored_kind stored;           /* its id is 0 where there is no catalogue, or no row yet */
        const struct descriptor *descriptor; /* NULL for vectors made elsewhere */
        size_t offset;                       /* bytes into the joined vector */
    } parts[KIND_MOST_PARTS];
};

/* Kinds whose new vectors are staged. */
struct upgrade {
    size_t count;
    struct renewal {
        struct kind_part part; /* as it will be */
        void *learnt;          /* or NULL */
        size_t picture_count;  /* when that was learnt */
        int64_t old_version;
    } renewals[KIND_MOST_PARTS];
};

/* The descriptors that this library computes, from the default at 0; NULL past the last. */
const struct descriptor *kind_built_in(size_t index);

/* The row that a descriptor has in a catalogue, without its id. `learnt` is NULL unless the descriptor
 * learns. */
struct stored_kind kind_row(const struct descriptor *descriptor, const void *learnt);

/* Whether this version of the descriptor made the stored kind. */
bool kind_is_current(const struct descriptor *descriptor, const struct stored_kind *stored);

/* Fails if a later version of the descriptor made it. */
stipple_status kind_refuse_newer(const stipple_catalogue *catalogue, const struct kind_part *part,
                                 stipple_error *error);

/* What a part has learnt, aligned for its descriptor, to be freed. STIPPLE_DAMAGED unless it made the
 * vectors. */
stipple_status kind_load_learnt(stipple_catalogue *catalogue, const struct kind_part *part, void **learnt,
                                stipple_error *error);

/* `name` NULL is the default kind. `catalogue` may be NULL. */
stipple_status kind_resolve(stipple_catalogue *catalogue, const char *name, struct kind *kind,
                            stipple_error *error);

/* An image's stored vector. STIPPLE_NOT_FOUND if it lacks any part. */
stipple_status kind_get_vector(stipple_catalogue *catalogue, const struct kind *kind, int64_t image_id,
                               void *vector, stipple_error *error);
stipple_status kind_put_vector(stipple_catalogue *catalogue, const struct kind *kind, int64_t image_id,
                               const void *vector, stipple_error *error);

/* Begins a read. STIPPLE_BUSY, with nothing begun, if the kind has been replaced since it was resolved. */
stipple_status kind_begin_read(stipple_catalogue *catalogue, const struct kind *kind, stipple_error *error);

/* Images that are named by an id in each item of an array. */
struct image_ids {
    const int64_t *first;
    size_t stride; /* in bytes */
    size_t count;
};

typedef stipple_status listed_vector_visitor(void *context, size_t index, const void *vector,
                                             stipple_error *error);

/* Reads in slices, between which writers get their turn. STIPPLE_NOT_FOUND if an image has no vector. */
stipple_status kind_visit_vectors(stipple_catalogue *catalogue, const struct kind *kind,
                                  struct image_ids images, listed_vector_visitor *visit, void *context,
                                  stipple_error *error);

/*
 * Call before adding images. Gives the catalogue the standard kinds. Where an earlier version made a kind,
 * describes every image again and retrains the models that use it, all or nothing.
 */
stipple_status kinds_prepare(stipple_catalogue *catalogue, stipple_error *error);

/*
 * Call after adding images. Upgrades as kinds_prepare does, then describes the pictures that lack a learnt
 * kind which the catalogue keeps, or a part of `wanted`, which may be NULL. Last, it makes
 * provisional vectors again from any originals that are back. That work is committed in batches.
 */
stipple_status kinds_complete(stipple_catalogue *catalogue, const char *wanted, stipple_error *error);

/* What kinds_complete would take `wanted` for, so that a wrong name can be refused before long work. */
stipple_status kinds_resolve_wanted(stipple_catalogue *catalogue, const char *wanted, struct kind *kind,
                                    stipple_error *error);

#endif
