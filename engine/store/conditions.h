/* Writing and vetting conditions on the view `photos`. */
#ifndef STIPPLE_STORE_CONDITIONS_H
#define STIPPLE_STORE_CONDITIONS_H

#include "base/buffer.h"
#include "base/ids.h"
#include "store/store.h"

/* Appends, as a string, a condition for those images. `where`, unless NULL, must hold too, and be valid. */
stipple_status condition_for_images(const char *where, const struct id_list *images, struct buffer *condition,
                                    stipple_error *error);

/*
 * Whether an SQL condition names nothing beyond SQLite's own harmless functions. A stored one comes from
 * whoever made the catalogue, and could otherwise call a host's writefile(), or the classifier itself.
 */
stipple_status store_condition_is_plain(struct store *store, const char *condition, bool *is_plain,
                                        stipple_error *error);

#endif
