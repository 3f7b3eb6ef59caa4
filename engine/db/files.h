/* The places where images were seen. Paths here are catalogue text (see text_from_path). */
#ifndef STIPPLE_DB_FILES_H
#define STIPPLE_DB_FILES_H

#include "base/memory.h"
#include "codec/codec.h"
#include "db/store.h"

#include <stipple/index.h>
#include <stipple/photos.h>

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

/* Text can be three times as long as the path that it stands for. */
#define PATH_TEXT_MAX (3 * PATH_MAX)

/* As stat and opendir, errno included, for a path that is catalogue text. */
int disk_stat(const char *path, struct stat *status);
DIR *disk_open_folder(const char *path);

/* The column `state` as a stipple_state. */
#define SQL_STATE "CASE state WHEN 'present' THEN 0 WHEN 'offline' THEN 1 ELSE 2 END"

/* What a scan compares to tell that a file needs no work. */
struct file_stamp {
    int64_t bytes;
    int64_t modified;
    int64_t inode;   /* 0 if unknown */
    int64_t changed; /* the ctime; likewise */
    int64_t volume;
    int64_t rules_stamp;
    int64_t sidecar_stamp;
};

/* All but the volume, and the stamps of rules and sidecars. */
struct file_stamp disk_stamp(const struct stat *status);

/* What a row of `files` stands for. schema/014_origins.sql describes each. */
enum origin {
    ORIGIN_FILE,
    ORIGIN_FRAME,
    ORIGIN_VECTOR,
    ORIGIN_CONFLICT
};

/* Its value in the column `origin`. */
const char *origin_name(enum origin origin);

struct file_row {
    enum origin origin; /* a file is stored as present, and anything else as offline */
    const char *path;
    int64_t image_id;
    struct file_stamp stamp;
    const struct metadata *metadata; /* may be NULL */
};

/* Both ids are 0 if no file has that path. */
stipple_status store_find_file(struct store *store, const char *path, int64_t *file_id, int64_t *image_id,
                               stipple_error *error);

/* Changes the file `*file_id`, which must have that path, or if that is 0, adds one and gives its id. */
stipple_status store_put_file(struct store *store, const struct file_row *file, int64_t *file_id,
                              stipple_error *error);

/* Whether the row `file_id` has that size, time and metadata already. */
stipple_status store_file_agrees(struct store *store, int64_t file_id, const struct file_row *file,
                                 bool *agrees, stipple_error *error);

/* Marks a file as present, with this stamp. */
stipple_status store_refresh_file(struct store *store, int64_t file_id, const struct file_stamp *stamp,
                                  stipple_error *error);

stipple_status store_file_volume(struct store *store, int64_t file_id, int64_t *volume, stipple_error *error);
stipple_status store_set_file_state(struct store *store, int64_t file_id, stipple_state state,
                                    stipple_error *error);
stipple_status store_delete_file(struct store *store, int64_t file_id, stipple_error *error);

struct skipped_row {
    const char *path;
    const struct file_stamp *stamp; /* NULL to try the file again in every scan */
    const char *format;             /* may be NULL */
    const char *reason;             /* NULL if it is no picture, and so no problem */
};

/* Counts it into `new_problems`, unless it is no problem, or was skipped for that reason before. */
stipple_status store_put_skipped(struct store *store, const struct skipped_row *skipped,
                                 uint64_t *new_problems, stipple_error *error);
stipple_status store_delete_skipped(struct store *store, const char *path, stipple_error *error);

/* Appends "PATH: REASON" for each file at or under `path` that could not be read. */
stipple_status store_list_problems(struct store *store, const char *path, struct text_list *messages,
                                   stipple_error *error);

/* The id of the folder that holds `path`, added if need be. NULL gives '', the folder of non-files. */
stipple_status store_put_folder_of(struct store *store, const char *path, int64_t *folder_id,
                                   stipple_error *error);

/* Whether any root or file lies at or under the path. */
stipple_status store_knows_path(struct store *store, const char *path, bool *is_known, stipple_error *error);

/* Visits one file, if it is still there. */
stipple_status store_visit_file(struct store *store, int64_t file_id, stipple_photo_visitor *visit,
                                void *context, stipple_error *error);

/* Visits those of the files that are still there. It takes no lock that the visitor would hold. */
stipple_status store_visit_files(struct store *store, const struct id_list *files,
                                 stipple_photo_visitor *visit, void *context, stipple_error *error);

/* Visits the files of an image, the present ones first. An image that was overwritten has none. */
stipple_status store_visit_image(struct store *store, int64_t image_id, stipple_photo_visitor *visit,
                                 void *context, stipple_error *error);

#endif
