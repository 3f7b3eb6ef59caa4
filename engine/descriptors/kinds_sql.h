/* The kinds of vector in a catalogue, and the vectors themselves. */
#ifndef STIPPLE_DESCRIPTORS_KINDS_SQL_H
#define STIPPLE_DESCRIPTORS_KINDS_SQL_H

#include "base/ids.h"
#include "codec/codec.h"
#include "db/store.h"

#include <stipple/describe.h>

struct stored_kind {
    int64_t id;      /* 0 if the catalogue does not have it */
    int64_t version; /* 0 for vectors made elsewhere */
    stipple_kind shape;
    bool is_staged; /* its vectors are those that an upgrade has yet to put in place */
};

stipple_status store_find_kind(struct store *store, const char *name, struct stored_kind *kind,
                               stipple_error *error);

stipple_status store_list_kind_names(struct store *store, struct text_list *names, stipple_error *error);

/* Adds the kind, or changes the one of that name, and sets its id. */
stipple_status store_put_kind(struct store *store, struct stored_kind *kind, stipple_error *error);

/* STIPPLE_BUSY if the catalogue no longer has that version of the kind. */
stipple_status store_put_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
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

/* The id that ends a slice of the images after `after`, or INT64_MAX for the last slice. */
stipple_status store_end_of_slice(struct store *store, int64_t after, int64_t *last, stipple_error *error);

/* These append image ids in rising order, and read in slices. A picture is an image with a thumbnail. */
stipple_status store_list_pictures(struct store *store, struct id_list *ids, stipple_error *error);
stipple_status store_list_undescribed(struct store *store, int64_t kind_id, struct id_list *ids,
                                      stipple_error *error);

stipple_status store_has_image(struct store *store, int64_t image_id, bool *is_there, stipple_error *error);

/* Where an image's pixels can be had. */
struct image_source {
    uint8_t hash[CODEC_HASH_SIZE];
    char *path; /* of a file that was present at the last scan, as text; or NULL */
    struct buffer thumbnail;
};

/* Fills in the hash and the path, unless the image is gone. `source` is to be released even on failure. */
stipple_status store_get_original(struct store *store, int64_t image_id, struct image_source *source,
                                  stipple_error *error);
void image_source_release(struct image_source *source);

#endif
