/* The photos that a filter picks. */
#ifndef STIPPLE_DB_SELECTION_H
#define STIPPLE_DB_SELECTION_H

#include "base/memory.h"
#include "db/store.h"

#include <stipple/photos.h>

struct selection {
    bool is_everything;    /* there was no condition, and the lists are empty */
    struct id_list files;  /* in rising order */
    struct id_list images; /* the images of those files, in rising order */
};

/* `filter` may be NULL. Release the selection even on failure. */
stipple_status selection_make(struct store *store, const stipple_filter *filter, struct selection *selection,
                              stipple_error *error);

/* Fills in the lists of a selection that is everything. */
stipple_status selection_list_everything(struct store *store, struct selection *selection,
                                         stipple_error *error);

void selection_release(struct selection *selection);

static inline bool selection_has_file(const struct selection *selection, int64_t file_id)
{
    return selection->is_everything || id_list_has(&selection->files, file_id);
}

static inline bool selection_has_image(const struct selection *selection, int64_t image_id)
{
    return selection->is_everything || id_list_has(&selection->images, image_id);
}

/*
 * The catalogue's spelling of a path that a user gave: the name of a frame or an imported vector as it is,
 * and anything else made absolute. The caller frees it.
 */
stipple_status store_resolve_path(struct store *store, const char *path, char **text, stipple_error *error);

/* Appends, as a string, a condition for those images and any that is added after `last_image_id`. */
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
