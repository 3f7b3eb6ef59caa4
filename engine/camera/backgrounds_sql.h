/* The empty scenes that were learnt. */
#ifndef STIPPLE_CAMERA_BACKGROUNDS_SQL_H
#define STIPPLE_CAMERA_BACKGROUNDS_SQL_H

#include "base/ids.h"
#include "camera/segment/background.h"
#include "db/store.h"

/* Appends the ids of the newest backgrounds, the newest first. */
stipple_status store_list_backgrounds(struct store *store, size_t most, struct id_list *ids,
                                      stipple_error *error);

/* Release the background even after a failure. */
stipple_status store_get_background(struct store *store, int64_t id, struct background *background,
                                    stipple_error *error);

/* Adds one, and removes the oldest if there are then more than `most`. */
stipple_status store_add_background(struct store *store, const struct background *background, size_t most,
                                    stipple_error *error);

/* An id of 0 removes them all. `count` may be NULL. */
stipple_status store_delete_background(struct store *store, int64_t id, size_t *count, stipple_error *error);

#endif
