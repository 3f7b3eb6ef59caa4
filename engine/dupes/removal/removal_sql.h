/* The record of removed files, from which a removal is undone. Write inside the caller's transaction. */
#ifndef STIPPLE_DUPES_REMOVAL_REMOVAL_SQL_H
#define STIPPLE_DUPES_REMOVAL_REMOVAL_SQL_H

#include "base/ids.h"
#include "base/text.h"
#include "db/files.h"

/* The strings are owned, and the paths are as the file system spells them. */
struct removed_file {
    int64_t id;
    char *path;
    char *mount_point;
    char *destination;
    char *landmark;
    char *trash_info; /* NULL outside a trash */
    struct file_stamp stamp;
    uint32_t mode;
    bool is_moving;
    bool is_deferred;
    bool is_relocated;
};

void removed_file_release(struct removed_file *file);

/* The highest number of a removal that is below `limit`, or 0. */
stipple_status store_last_removal(struct store *store, int64_t limit, int64_t *removal, stipple_error *error);

#define STILL_MOVING 0

/* Appends the files of a removal, or those of any that are STILL_MOVING. */
stipple_status store_list_removed(struct store *store, int64_t removal, struct id_list *ids,
                                  stipple_error *error);

/* Release the file even on failure. */
stipple_status store_get_removed(struct store *store, int64_t id, struct removed_file *file,
                                 stipple_error *error);

/* In any letter case, as some disks have it. */
stipple_status store_knows_destination(struct store *store, const char *destination, bool *is_known,
                                       stipple_error *error);

/* Trades the file's row for a record, passes its labels to the keeper, and appends those that stay off. */
stipple_status store_remove_file(struct store *store, int64_t removal, const struct removed_file *file,
                                 int64_t keeper_id, struct text_list *withheld, stipple_error *error);

stipple_status store_mark_removed(struct store *store, int64_t id, bool is_moving, bool is_deferred,
                                  stipple_error *error);

/*
 * Trades the record for the row, and takes back what the keeper was given. `now` is the file at its path, if
 * that is known to be the same file; a row of another picture there then gives way.
 */
stipple_status store_restore_file(struct store *store, const struct removed_file *file,
                                  const struct file_stamp *now, stipple_error *error);

/* For a file that can never come back. What it passed on becomes the keeper's own. */
stipple_status store_drop_removed(struct store *store, int64_t id, stipple_error *error);

/* The rest take catalogue text. */
stipple_status store_has_files_under(struct store *store, const char *folder, bool *has_files,
                                     stipple_error *error);

/* Has scans pass a folder over until it is named. */
stipple_status store_pass_over(struct store *store, const char *folder, stipple_error *error);

/* Appends the roots above a removed file that have other files. */
stipple_status store_list_roots_above(struct store *store, int64_t id, struct text_list *roots,
                                      stipple_error *error);

#endif
