/* The kinds of vector in a catalogue, and the vectors themselves. */
#ifndef STIPPLE_STORE_KINDS_H
#define STIPPLE_STORE_KINDS_H

#include "store/store.h"

#include <stipple/describe.h>

struct stored_kind {
    int64_t id;      /* 0 if the catalogue does not have it */
    int64_t version; /* 0 for vectors made elsewhere */
    stipple_kind shape;
};

stipple_status store_find_kind(struct store *store, const char *name, struct stored_kind *kind,
                               stipple_error *error);

/* Adds the kind, or changes the one of that name, and sets its id. */
stipple_status store_put_kind(struct store *store, struct stored_kind *kind, stipple_error *error);

stipple_status store_put_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                const void *vector, stipple_error *error);

/* STIPPLE_NOT_FOUND if the image has none of that kind. */
stipple_status store_get_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                void *vector, stipple_error *error);

#endif
