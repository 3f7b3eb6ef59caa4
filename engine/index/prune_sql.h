/* Choosing and deleting the rows that `prune` removes. */
#ifndef STIPPLE_INDEX_PRUNE_SQL_H
#define STIPPLE_INDEX_PRUNE_SQL_H

#include "base/memory.h"
#include "db/store.h"

#include <stipple/photos.h>

struct prune_candidate {
    int64_t file_id;
    int64_t image_id;
    const char *path;
    stipple_state state;
    bool is_labelled;   /* by a person */
    int64_t file_count; /* of its image */
};

typedef stipple_status prune_visitor(void *context, const struct prune_candidate *candidate,
                                     stipple_error *error);

/* Visits the files that are not present, or every row, with those of one image together. */
stipple_status store_visit_prunable(struct store *store, bool present_too, prune_visitor *visit,
                                    void *context, stipple_error *error);

/* Appends the images that no file holds any more. */
stipple_status store_list_fileless(struct store *store, bool labelled_too, struct id_list *images,
                                   stipple_error *error);

stipple_status store_delete_image(struct store *store, int64_t image_id, stipple_error *error);

/* Stops rescanning what is at or under the path, and forgets its problems. */
stipple_status store_forget_path(struct store *store, const char *path, stipple_error *error);

stipple_status store_delete_empty_folders(struct store *store, stipple_error *error);

#endif
