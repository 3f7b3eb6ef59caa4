/* Pictures whose files came to hold others, and the labels that they leave (schema/009_identity.sql). */
#ifndef STIPPLE_INDEX_OVERWRITES_SQL_H
#define STIPPLE_INDEX_OVERWRITES_SQL_H

#include "base/memory.h"
#include "db/files.h"

#include <stipple/labels.h>

stipple_status store_newest_image(struct store *store, int64_t *image_id, stipple_error *error);

/* Call it just before the row `file_id` is changed to `file`. Images above `newest_image` are new to this
 * scan. */
stipple_status store_note_overwrite(struct store *store, int64_t file_id, const struct file_row *file,
                                    int64_t newest_image, stipple_error *error);

/* For a file that moved before an upgrade could give it its new hash, so that its labels still follow it. */
stipple_status store_note_rehashed(struct store *store, const struct file_row *file, stipple_error *error);

/* Appends those that are not decided yet, oldest first. */
stipple_status store_list_overwrites(struct store *store, struct id_list *ids, stipple_error *error);

struct overwrite {
    int64_t images[2]; /* the old and the new; 0 if the row is gone */
    bool has_labels;   /* or removals, on the old */
    bool may_be_edit;
    bool is_edit;
    struct text_list paths; /* the file's, and then any at which the old picture has lately arrived */
};

/* Release `paths` even on failure. */
stipple_status store_get_overwrite(struct store *store, int64_t id, struct overwrite *overwrite,
                                   stipple_error *error);

/* Carries the labels over if it is an edit, and counts what became of them. Inside a transaction. */
stipple_status store_decide_overwrite(struct store *store, int64_t id, bool is_edit, uint64_t *carried,
                                      uint64_t *unplaced, stipple_error *error);

/* Drops the decided rows of pictures that have a file, or no label. */
stipple_status store_tidy_overwrites(struct store *store, stipple_error *error);

#endif
