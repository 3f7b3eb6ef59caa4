/* The queries on files, folders and roots that several features share. */
#include "db/files.h"

#include "base/file.h"
#include "db/statement.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool to_bytes(const char *text, char path[PATH_TEXT_MAX])
{
    if (snprintf(path, PATH_TEXT_MAX, "%s", text) >= PATH_TEXT_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    text_to_path(path);
    return true;
}

int disk_stat(const char *path, struct stat *status)
{
    char bytes[PATH_TEXT_MAX];
    return to_bytes(path, bytes) ? stat(bytes, status) : -1;
}

DIR *disk_open_folder(const char *path)
{
    char bytes[PATH_TEXT_MAX];
    return to_bytes(path, bytes) ? opendir(bytes) : NULL;
}

struct file_stamp disk_stamp(const struct stat *status)
{
    return (struct file_stamp){.bytes = status->st_size,
                               .modified = file_modified(status),
                               .inode = (int64_t)status->st_ino,
                               .changed = file_time(status->st_ctim)};
}

const char *stipple_state_name(stipple_state state)
{
    return state == STIPPLE_PRESENT ? "present" : state == STIPPLE_OFFLINE ? "offline" : "missing";
}

const char *origin_name(enum origin origin)
{
    static const char *const names[] = {"file", "frame", "vector", "conflict"};
    return names[origin];
}

stipple_status store_put_folder_of(struct store *store, const char *path, int64_t *folder_id,
                                   stipple_error *error)
{
    char *folder = path_folder(path ? path : "");
    if (!folder)
        return FAIL_NO_MEMORY(error);
    stipple_status status =
        store_integer(store, "SELECT id FROM folders WHERE path = ?", ARGS(TEXT(folder)), folder_id, error);
    if (status == STIPPLE_OK && *folder_id == 0) {
        status = store_run(store, "INSERT INTO folders (path) VALUES (?)", ARGS(TEXT(folder)), error);
        *folder_id = store_last_id(store);
    }
    free(folder);
    return status;
}

stipple_status store_find_file(struct store *store, const char *path, int64_t *file_id, int64_t *image_id,
                               stipple_error *error)
{
    struct rows rows =
        store_select(store, "SELECT id, image_id FROM files WHERE path = ?", ARGS(TEXT(path)), error);
    const bool is_found = rows_next(&rows);
    *file_id = is_found ? rows_integer(&rows, 0) : 0;
    *image_id = is_found ? rows_integer(&rows, 1) : 0;
    return rows_finish(&rows);
}

static struct argument text_or_null(const char *text)
{
    return text[0] ? TEXT(text) : NULL_VALUE;
}

#define METADATA_VALUES(metadata)                                                                            \
    text_or_null((metadata)->taken_at), text_or_null((metadata)->camera),                                    \
        (metadata)->has_position ? REAL((metadata)->latitude) : NULL_VALUE,                                  \
        (metadata)->has_position ? REAL((metadata)->longitude) : NULL_VALUE

stipple_status store_file_agrees(struct store *store, int64_t file_id, const struct file_row *file,
                                 bool *agrees, stipple_error *error)
{
    int64_t found = 0;
    TRY(store_integer(
        store,
        "SELECT 1 FROM files WHERE id = ? AND (bytes, modified, taken_at, camera, latitude, longitude)"
        " IS (?, ?, ?, ?, ?, ?)",
        ARGS(INTEGER(file_id), INTEGER(file->stamp.bytes), INTEGER(file->stamp.modified),
             METADATA_VALUES(file->metadata)),
        &found, error));
    *agrees = found != 0;
    return STIPPLE_OK;
}

stipple_status store_put_file(struct store *store, const struct file_row *file, int64_t *file_id,
                              stipple_error *error)
{
    static const char insert[] =
        "INSERT OR FAIL INTO files (id, path, folder_id, image_id, state, bytes, modified, inode,"
        " rules_stamp, sidecar_stamp, taken_at, camera, latitude, longitude, changed, volume, origin)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    static const char update[] =
        "UPDATE OR FAIL files SET (image_id, state, bytes, modified, inode, rules_stamp, sidecar_stamp,"
        " taken_at, camera, latitude, longitude, changed, volume, origin)"
        " = (?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17) WHERE id = ?1";
    static const struct metadata none;
    const struct metadata *metadata = file->metadata ? file->metadata : &none;
    const struct file_stamp *stamp = &file->stamp;
    int64_t folder_id = 0;
    const bool is_file = file->origin == ORIGIN_FILE;
    TRY(store_put_folder_of(store, is_file ? file->path : NULL, &folder_id, error));
    TRY(store_run(store, *file_id ? update : insert,
                  ARGS(*file_id ? INTEGER(*file_id) : NULL_VALUE, TEXT(file->path), INTEGER(folder_id),
                       INTEGER(file->image_id), TEXT(is_file ? "present" : "offline"), INTEGER(stamp->bytes),
                       INTEGER(stamp->modified), INTEGER(stamp->inode), INTEGER(stamp->rules_stamp),
                       INTEGER(stamp->sidecar_stamp), METADATA_VALUES(metadata), INTEGER(stamp->changed),
                       INTEGER(stamp->volume), TEXT(origin_name(file->origin))),
                  error));
    if (*file_id == 0)
        *file_id = store_last_id(store);
    return STIPPLE_OK;
}

stipple_status store_refresh_file(struct store *store, int64_t file_id, const struct file_stamp *stamp,
                                  stipple_error *error)
{
    return store_run(store,
                     "UPDATE OR FAIL files SET (state, inode, changed, volume, rules_stamp, sidecar_stamp)"
                     " = ('present', ?, ?, ?, ?, ?) WHERE id = ?",
                     ARGS(INTEGER(stamp->inode), INTEGER(stamp->changed), INTEGER(stamp->volume),
                          INTEGER(stamp->rules_stamp), INTEGER(stamp->sidecar_stamp), INTEGER(file_id)),
                     error);
}

stipple_status store_file_volume(struct store *store, int64_t file_id, int64_t *volume, stipple_error *error)
{
    return store_integer(store, "SELECT volume FROM files WHERE id = ?", ARGS(INTEGER(file_id)), volume,
                         error);
}

stipple_status store_set_file_state(struct store *store, int64_t file_id, stipple_state state,
                                    stipple_error *error)
{
    return store_run(store, "UPDATE files SET state = ?1 WHERE id = ?2 AND state <> ?1",
                     ARGS(TEXT(stipple_state_name(state)), INTEGER(file_id)), error);
}

stipple_status store_delete_file(struct store *store, int64_t file_id, stipple_error *error)
{
    return store_run(store, "DELETE FROM files WHERE id = ?", ARGS(INTEGER(file_id)), error);
}

stipple_status store_put_skipped(struct store *store, const struct skipped_row *skipped,
                                 uint64_t *new_problems, stipple_error *error)
{
    static const struct file_stamp none;
    const struct file_stamp *stamp = skipped->stamp ? skipped->stamp : &none;
    int64_t folder_id = 0, is_known = 0;
    TRY(store_integer(store, "SELECT 1 FROM skipped_files WHERE path = ? AND reason IS ?",
                      ARGS(TEXT(skipped->path), TEXT(skipped->reason)), &is_known, error));
    *new_problems += !is_known && skipped->reason;
    TRY(store_put_folder_of(store, skipped->path, &folder_id, error));
    return store_run(store, "INSERT OR REPLACE INTO skipped_files VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                     ARGS(TEXT(skipped->path), INTEGER(folder_id),
                          skipped->stamp ? INTEGER(stamp->bytes) : NULL_VALUE,
                          skipped->stamp ? INTEGER(stamp->modified) : NULL_VALUE, TEXT(skipped->format),
                          TEXT(skipped->reason), INTEGER(stamp->changed), INTEGER(CODEC_GENERATION)),
                     error);
}

stipple_status store_list_problems(struct store *store, const char *path, struct text_list *messages,
                                   stipple_error *error)
{
    return store_texts(
        store, "SELECT path || ': ' || reason FROM problems WHERE " SQL_WITHIN("path", "?1") " ORDER BY path",
        ARGS(TEXT(path)), messages, error);
}

stipple_status store_delete_skipped(struct store *store, const char *path, stipple_error *error)
{
    return store_run(store, "DELETE FROM skipped_files WHERE path = ?", ARGS(TEXT(path)), error);
}

stipple_status store_knows_path(struct store *store, const char *path, bool *is_known, stipple_error *error)
{
    int64_t found = 0;
    TRY(store_integer(store,
                      "SELECT 1 FROM roots WHERE " SQL_WITHIN(
                          "path", "?1") " UNION ALL"
                                        " SELECT 1 FROM files WHERE " SQL_WITHIN("path", "?1"),
                      ARGS(TEXT(path)), &found, error));
    *is_known = found != 0;
    return STIPPLE_OK;
}
