/*
 * The kinds of vector in a catalogue, the vectors themselves, and the registry of descriptors. A kind is a
 * row of `descriptor_kinds`. Its vectors are computed by the descriptor of that name, unless they were
 * imported.
 */
#ifndef STIPPLE_DESCRIPTORS_KINDS_H
#define STIPPLE_DESCRIPTORS_KINDS_H

#include "base/memory.h"
#include "db/catalogue.h"
#include "db/images.h"
#include "descriptors/descriptor.h"

#include <stipple/describe.h>

struct stored_kind {
    int64_t id;      /* 0 if the catalogue does not have it */
    int64_t version; /* IMPORTED_VERSION for vectors made elsewhere */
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

/* How many kinds a name can join with "+". */
#define KIND_MOST_PARTS 4

/* A kind's version has that of its descriptor in these low bits, and a hash of its vocabulary above them. */
#define KIND_CODE_VERSION_BITS 16

/* A vocabulary that was learnt from fewer pictures than this is learnt again each time that they double. */
#define KIND_SETTLED_PICTURES 200

struct kind_part {
    struct stored_kind stored;           /* its id is 0 where there is no catalogue, or no row yet */
    const struct descriptor *descriptor; /* set only if the kind is computed */
    size_t offset;                       /* bytes into the joined vector */
};

/* One kind, or several whose vectors are joined end to end. */
struct kind {
    stipple_kind shape;
    bool is_computed; /* and not imported, or made by a descriptor that this handle lacks */

    /* As in struct descriptor. Each flag holds only if it does for every part. */
    int scale;
    bool is_always_stored, is_packed, is_augmented;

    size_t part_count;
    struct kind_part parts[KIND_MOST_PARTS];
};

/* Kinds whose new vectors are staged. */
struct upgrade {
    size_t count;
    struct planned_kind {
        struct kind_part part; /* as it will be */
        void *vocabulary;      /* if it is learnt */
        size_t picture_count;  /* when that was learnt */
        int64_t old_version;
    } * kinds;
};

/* The built-in descriptors, then those that were added to the handle, which may be NULL. */
size_t registry_count(const stipple_catalogue *catalogue);
const struct descriptor *registry_at(const stipple_catalogue *catalogue, size_t index);

/* NULL if none has that name. An imported kind may have it too, so ask kind_resolve what a name means. */
const struct descriptor *registry_find(const stipple_catalogue *catalogue, const char *name);

/* Lets this handle compute another kind. The descriptor must outlive it. */
stipple_status registry_add(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                            stipple_error *error);

/* Has a handle with no registry of its own use the owner's descriptors, for as long as the owner is open. */
stipple_status registry_share(stipple_catalogue *owner, stipple_catalogue *borrower, stipple_error *error);

/*
 * Lends the state of a part's descriptor, which is opened on first use and then stays in `cache`. That is the
 * catalogue's `registry`, if there is a catalogue.
 */
stipple_status registry_open(struct catalogue_cache *cache, stipple_catalogue *catalogue,
                             const struct kind_part *part, void **state, stipple_error *error);

/* The row that a descriptor has in a catalogue, without its id. `vocabulary` is NULL until there is one. */
struct stored_kind kind_row(const struct descriptor *descriptor, const void *vocabulary);

static inline bool stored_kind_is_imported(const struct stored_kind *kind)
{
    return kind->id != 0 && kind->version == IMPORTED_VERSION;
}

/* Whether this version of the descriptor made the stored kind. */
bool kind_is_current(const struct descriptor *descriptor, const struct stored_kind *stored);

/*
 * Fails if the descriptor must not replace the part's vectors and cannot do without them: a later version
 * made them, or they were imported under the name of a kind that is always stored.
 */
stipple_status kind_check_origin(const stipple_catalogue *catalogue, const struct kind_part *part,
                                 stipple_error *error);

/* STIPPLE_DAMAGED unless it is the one that made the part's vectors. Release it even on failure. */
stipple_status kind_load_vocabulary(stipple_catalogue *catalogue, const struct kind_part *part,
                                    struct buffer *vocabulary, stipple_error *error);

/* `name` NULL is the default kind. `catalogue` may be NULL. */
stipple_status kind_resolve(stipple_catalogue *catalogue, const char *name, struct kind *kind,
                            stipple_error *error);

/* What the name will mean after kinds_complete: a computed kind need not yet be learnt or up to date. */
stipple_status kind_resolve_planned(stipple_catalogue *catalogue, const char *name, struct kind *kind,
                                    stipple_error *error);

/* An image's stored vector. STIPPLE_NOT_FOUND if it lacks any part. */
stipple_status kind_get_vector(stipple_catalogue *catalogue, const struct kind *kind, int64_t image_id,
                               void *vector, stipple_error *error);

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

/* How the stored models, which descriptors/ knows nothing of, are kept in step with the vectors. */
struct retrainer {
    /* Trains on the staged vectors. `models` is destroyed even after a failure, and may then be NULL. */
    stipple_status (*train)(stipple_catalogue *catalogue, void **models, stipple_error *error);

    /* Called in the transaction that puts those vectors in place. */
    stipple_status (*store)(stipple_catalogue *catalogue, const void *models, stipple_error *error);
    void (*destroy)(void *models);

    /* Trains and stores those that hold a provisional vector which has since been replaced. */
    stipple_status (*refresh)(stipple_catalogue *catalogue, stipple_error *error);
};

/*
 * Call before adding images. Gives the catalogue the kinds that are always stored. Where an earlier version
 * made a kind, describes every image again and retrains the models that use it, all or nothing.
 */
stipple_status kinds_prepare(stipple_catalogue *catalogue, const struct retrainer *retrainer,
                             stipple_error *error);

/*
 * Call after adding images. Upgrades as kinds_prepare does, then describes the pictures that lack a
 * kind which the catalogue keeps, or a part of `wanted`, which may be NULL. Last, it makes
 * provisional vectors again from any originals that are back. That work is committed in batches.
 */
stipple_status kinds_complete(stipple_catalogue *catalogue, const char *wanted,
                              const struct retrainer *retrainer, stipple_error *error);

#endif
