/* Writing and vetting conditions on the view `photos`. */
#ifndef STIPPLE_DB_CONDITIONS_H
#define STIPPLE_DB_CONDITIONS_H

#include "base/buffer.h"
#include "base/ids.h"
#include "db/store.h"

/* Appends, as a string, a condition for those images. `where`, unless NULL, must hold too, and be valid. */
stipple_status condition_for_images(const char *where, const struct id_list *images, struct buffer *condition,
                                    stipple_error *error);

/* Likewise, for those images and any that is added after `last_image_id`. */
stipple_status condition_for_images_and_later(const struct id_list *images, int64_t last_image_id,
                                              struct buffer *condition, stipple_error *error);

/* Adds stipple's SQL functions to a connection. Gives SQLite's result code. */
typedef int sql_function_adder(sqlite3 *connection);

/*
 * Whether a condition uses only the catalogue's tables, and harmless functions of SQLite or of
 * `add_functions`, which may be NULL. A stored one comes from whoever made the catalogue, and could otherwise
 * call a host's writefile().
 */
stipple_status store_vet_condition(struct store *store, sql_function_adder *add_functions,
                                   const char *condition, bool *is_safe, stipple_error *error);

#endif
