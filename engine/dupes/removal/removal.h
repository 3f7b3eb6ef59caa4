/* What the files of removal/ share: moving, the trash, the record of removed files, and locking. */
#ifndef STIPPLE_DUPES_REMOVAL_REMOVAL_H
#define STIPPLE_DUPES_REMOVAL_REMOVAL_H

#include "base/memory.h"
#include "base/text.h"
#include "common/error.h"
#include "db/catalogue.h"
#include "db/files.h"

#include <stipple/removal.h>

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* move.c: moving files so that each is always whole in at least one place. Paths are absolute bytes. */

struct file_move {
    const char *from; /* NULL for a file that is to stay */
    const char *to;
    struct stat status; /* of `from`; a copy is given its mode and times */
    int cause;          /* the errno for which it stayed, or 0 */
    bool is_copied;
};

/* Causes beside the system's. */
enum {
    MOVE_CHANGED = -1,
    MOVE_MISCOPIED = -2
};

const char *move_strerror(int cause);

/* Never replaces a file. The moves outlast a power cut, unless it fails, which leaves them in doubt. */
stipple_status move_files(struct file_move *files, size_t count, stipple_error *error);

/* Syncs the disk of each file's `to`, once. */
stipple_status move_sync(const struct file_move *files, size_t count, stipple_error *error);

/* Whether the file is still as `status` saw it. */
bool move_is_unchanged(const char *path, const struct stat *status);

/* These give 0 or a cause. The first reads `copy` from the disk itself, if it has been synced. */
int move_compare(const char *original, const char *copy);
int move_make_folders_for(const char *path, mode_t mode);

/* trash.c: the desktop's trash, by the freedesktop.org Trash specification 1.0. Paths are absolute bytes. */

#define TRASH_INFO_SUFFIX ".trashinfo"

struct trash {
    char path[PATH_MAX];
    bool is_home;
};

/* The top folder of the file system that holds a folder, or would if it were made. */
void trash_mount_point(const char *folder, char top[static PATH_MAX]);

/* The trash for the file system at `top`. Unless it `may_create` it, it only tells whether it could. */
stipple_status trash_find(const char *top, bool may_create, struct trash *trash, stipple_error *error);

/* The text of the info file for a file that is trashed now, to be freed; NULL if memory ran out. */
char *trash_info_text(const struct trash *trash, const char *top, const char *path);

/* The rest take the place of a file in a trash's `files`. This gives 0 or an errno, and never replaces. */
int trash_write_info(const char *trashed, const char *text);

enum trash_info_state {
    TRASH_INFO_NONE, /* there is no info file */
    TRASH_INFO_EMPTY,
    TRASH_INFO_OURS,
    TRASH_INFO_OTHER
};

enum trash_info_state trash_read_info(const char *trashed, const char *text);
void trash_remove_info(const char *trashed);

/* removal_sql.c: the records from which a removal is undone. Write inside the caller's transaction. */

/* The strings are owned, and the paths are as the file system spells them. */
struct removed_file {
    int64_t id;
    char *path;
    char *mount_point;
    char *destination;
    char *landmark;   /* a folder above the destination; if it is absent, so is the disk */
    char *trash_info; /* NULL outside a trash */
    struct file_stamp stamp;
    uint32_t mode;
    bool is_moving;
    bool is_deferred;
    bool is_relocated;
};

void removed_file_release(struct removed_file *file);

/* The highest number of a removal that is below `limit`, or 0. */
stipple_status records_last_removal(struct store *store, int64_t limit, int64_t *removal,
                                    stipple_error *error);

#define STILL_MOVING 0

/* Appends the files of a removal, or those of any that are STILL_MOVING. */
stipple_status records_list(struct store *store, int64_t removal, struct id_list *ids, stipple_error *error);

/* Release the file even on failure. */
stipple_status records_get(struct store *store, int64_t id, struct removed_file *file, stipple_error *error);

/* In any letter case, as some disks have it. */
stipple_status records_have_destination(struct store *store, const char *destination, bool *is_known,
                                        stipple_error *error);

/*
 * Replaces the file's row with a record, and passes its labels to the keeper. Labels that a person took off
 * the keeper are appended to `withheld` instead.
 */
stipple_status records_remove_file(struct store *store, int64_t removal, const struct removed_file *file,
                                   int64_t keeper_id, struct text_list *withheld, stipple_error *error);

stipple_status records_set_state(struct store *store, int64_t id, bool is_moving, bool is_deferred,
                                 stipple_error *error);

/*
 * Replaces the record with the file's row, and takes back the labels that the keeper was given. `now` is the
 * file at its path, if that is known to be the same file; any row of another picture there is then deleted.
 */
stipple_status records_restore_file(struct store *store, const struct removed_file *file,
                                    const struct file_stamp *now, stipple_error *error);

/* For a file that can never come back. What it passed on becomes the keeper's own. */
stipple_status records_drop(struct store *store, int64_t id, stipple_error *error);

/* Whether a person's decisions, as they are now, keep a file from being the spare of another. */
stipple_status records_is_ruled_out(struct store *store, int64_t spare_id, int64_t keeper_id,
                                    bool is_given_up, bool *is_ruled_out, stipple_error *error);

/* The rest take catalogue text. */
stipple_status records_has_files_under(struct store *store, const char *folder, bool *has_files,
                                       stipple_error *error);

/* Has scans pass a folder over until it is named. */
stipple_status records_skip_folder(struct store *store, const char *folder, stipple_error *error);

/* Appends the roots above a removed file that have other files. */
stipple_status records_list_roots_above(struct store *store, int64_t id, struct text_list *roots,
                                        stipple_error *error);

/* What removing and bringing back have in common. */

/* A batch shares its syncs and transactions, and is what Ctrl-C waits for. */
enum {
    BATCH_FILES = 500,
    BATCH_BYTES = 256 << 20
};

struct removal_call {
    stipple_catalogue *catalogue;
    stipple_move_visitor *visit; /* may be NULL */
    void *context;
};

typedef stipple_status removal_task(const struct removal_call *call, void *argument, stipple_error *error);

/* Does the work while no other program moves this catalogue's files. */
stipple_status removal_with_lock(const struct removal_call *call, removal_task *task, void *argument,
                                 stipple_error *error);

/* Brings back the files that are marked as moving. Takes no argument. */
removal_task removal_recover;

#endif
