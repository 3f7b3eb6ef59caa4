/*
 * The records of removed files. A removed file's image stays in `images`, with all that belongs to it, for as
 * long as the record does. So only the file's own row and labels are copied.
 */
#include "dupes/removal/removal.h"

#include "db/statement.h"

#include <string.h>

#define KEPT_COLUMNS                                                                                         \
    "id, path, image_id, volume, rules_stamp, sidecar_stamp, taken_at, camera, latitude, longitude"

void removed_file_release(struct removed_file *file)
{
    free(file->path);
    free(file->mount_point);
    free(file->destination);
    free(file->landmark);
    free(file->trash_info);
    *file = (struct removed_file){0};
}

stipple_status records_last_removal(struct store *store, int64_t limit, int64_t *removal,
                                    stipple_error *error)
{
    return store_integer(store, "SELECT max(removal) FROM removed_files WHERE removal < ?",
                         ARGS(INTEGER(limit)), removal, error);
}

stipple_status records_list(struct store *store, int64_t removal, struct id_list *ids, stipple_error *error)
{
    if (removal == STILL_MOVING)
        return store_ids(store, "SELECT id FROM removed_files WHERE is_moving", NO_ARGS, ids, error);
    return store_ids(store, "SELECT id FROM removed_files WHERE removal = ? ORDER BY path",
                     ARGS(INTEGER(removal)), ids, error);
}

stipple_status records_get(struct store *store, int64_t id, struct removed_file *file, stipple_error *error)
{
    *file = (struct removed_file){.id = id};
    struct rows rows =
        store_select(store,
                     "SELECT path, mount_point, destination, landmark, trash_info, bytes, modified, mode,"
                     " is_moving, is_deferred, is_relocated FROM removed_files WHERE id = ?",
                     ARGS(INTEGER(id)), error);
    if (!rows_next(&rows)) {
        TRY(rows_finish(&rows));
        return FAIL(error, STIPPLE_BUSY, "%s: changed meanwhile; try again", store_path(store));
    }
    char **texts[] = {&file->path, &file->mount_point, &file->destination, &file->landmark,
                      &file->trash_info};
    for (int i = 0; i < (int)COUNT_OF(texts); i++)
        if (!rows_is_null(&rows, i) && !(*texts[i] = stipple_path_bytes(rows_text(&rows, i))))
            rows.status = FAIL_NO_MEMORY(error);
    file->stamp = (struct file_stamp){.bytes = rows_integer(&rows, 5), .modified = rows_integer(&rows, 6)};
    file->mode = (uint32_t)rows_integer(&rows, 7);
    file->is_moving = rows_integer(&rows, 8);
    file->is_deferred = rows_integer(&rows, 9);
    file->is_relocated = rows_integer(&rows, 10);
    return rows_finish(&rows);
}

static stipple_status has_row(struct store *store, const char *sql, const char *text, bool *has,
                              stipple_error *error)
{
    int64_t found = 0;
    const stipple_status status =
        text ? store_integer(store, sql, ARGS(TEXT(text)), &found, error) : FAIL_NO_MEMORY(error);
    *has = found != 0;
    return status;
}

stipple_status records_have_destination(struct store *store, const char *destination, bool *is_known,
                                        stipple_error *error)
{
    char *text = text_from_path(destination);
    const stipple_status status = has_row(
        store, "SELECT 1 FROM removed_files WHERE destination = ? COLLATE NOCASE", text, is_known, error);
    free(text);
    return status;
}

static stipple_status run_steps(struct store *store, const char *const *steps, size_t count,
                                struct arguments arguments, stipple_error *error)
{
    for (size_t i = 0; i < count; i++)
        TRY(store_run(store, steps[i], arguments, error));
    return STIPPLE_OK;
}

static stipple_status add_record(struct store *store, int64_t removal, const struct removed_file *file,
                                 stipple_error *error)
{
    /* A file that was due to be read again still is when it comes back. */
    static const char sql[] =
        "INSERT OR FAIL INTO removed_files (" KEPT_COLUMNS ", bytes, modified, changed, removal, mode,"
        " mount_point, destination, landmark, trash_info) SELECT " KEPT_COLUMNS ", ?2, ?3,"
        " iif((bytes, modified, coalesce(nullif(changed, 0), ?4)) = (?2, ?3, ?4), ?4, -1), ?5, ?6, ?7, ?8, "
        "?9, ?10"
        " FROM files WHERE id = ?1";
    char *mount_point = text_from_path(file->mount_point), *destination = text_from_path(file->destination),
         *landmark = text_from_path(file->landmark);
    const stipple_status status =
        mount_point && destination && landmark
            ? store_run(store, sql,
                        ARGS(INTEGER(file->id), INTEGER(file->stamp.bytes), INTEGER(file->stamp.modified),
                             INTEGER(file->stamp.changed), INTEGER(removal), INTEGER(file->mode),
                             TEXT(mount_point), TEXT(destination), TEXT(landmark), TEXT(file->trash_info)),
                        error)
            : FAIL_NO_MEMORY(error);
    free(mount_point);
    free(destination);
    free(landmark);
    return status;
}

// clang-format off
/* With ?1 the spare and ?2 the keeper. A label keeps its source, by which models choose their examples. */
#define IMAGE_OF(file) "(SELECT image_id FROM files WHERE id = " file ")"
#define OFFERED \
    "(SELECT label, source FROM image_labels WHERE image_id = " IMAGE_OF("?1") " AND image_id <> " IMAGE_OF("?2") \
    " UNION ALL SELECT label, source FROM file_labels AS own WHERE file_id = ?1 AND NOT EXISTS" \
    " (SELECT 1 FROM file_labels WHERE file_id = ?2 AND label = own.label AND source = own.source)) AS offered"
#define KEEPER_HAS(table) \
    "EXISTS (SELECT 1 FROM " table " WHERE image_id = " IMAGE_OF("?2") " AND label = offered.label"
#define IS_WITHHELD KEEPER_HAS("removed_labels") ")"
#define IS_IN(table) KEEPER_HAS(table) " AND source = offered.source)"
// clang-format on

static stipple_status pass_labels(struct store *store, int64_t file_id, int64_t keeper_id,
                                  struct text_list *withheld, stipple_error *error)
{
    static const char select[] =
        "SELECT label, source, " IS_WITHHELD ", " IS_IN("image_labels") ", " IS_IN("passed_labels") ", " //
        IMAGE_OF("?1") ", " IMAGE_OF("?2") " FROM " OFFERED " GROUP BY 1, 2 ORDER BY 1, 2";
    struct rows rows = store_select(store, select, ARGS(INTEGER(file_id), INTEGER(keeper_id)), error);
    while (rows_next(&rows)) {
        const char *label = rows_text(&rows, 0);
        const bool has_it = rows_integer(&rows, 3), was_passed = rows_integer(&rows, 4);
        if (rows_integer(&rows, 2)) {
            if (withheld->count == 0 || strcmp(withheld->items[withheld->count - 1], label) != 0)
                rows.status = text_list_add(withheld, label, strlen(label), error);
            continue;
        }
        static const char *const steps[] = {
            "INSERT OR IGNORE INTO image_labels SELECT ?1, ?2, ?3 WHERE ?4 AND ?5",
            ("INSERT OR IGNORE INTO acceptances SELECT ?1, label, model, confidence FROM acceptances"
             " WHERE image_id = ?5 AND label = ?2 AND ?3 = 'accepted'"),
            "INSERT OR IGNORE INTO passed_labels SELECT ?1, ?2, ?3, ?4 WHERE ?5",
        };
        /* Where several spares give one label, it stays until the last of them is back. */
        const size_t first = !has_it ? 0 : was_passed ? 2 : COUNT_OF(steps);
        rows.status = run_steps(store, steps + first, COUNT_OF(steps) - first,
                                ARGS(INTEGER(rows_integer(&rows, 6)), TEXT(label), TEXT(rows_text(&rows, 1)),
                                     INTEGER(file_id), INTEGER(rows_integer(&rows, 5))),
                                error);
    }
    return rows_finish(&rows);
}

#define ITS_IMAGE "(SELECT image_id FROM removed_files WHERE id = ?1)"

stipple_status records_remove_file(struct store *store, int64_t removal, const struct removed_file *file,
                                   int64_t keeper_id, struct text_list *withheld, stipple_error *error)
{
    static const char *const steps[] = {
        "INSERT OR IGNORE INTO removed_file_labels SELECT file_id, label, source FROM file_labels WHERE "
        "file_id = ?1",
        "DELETE FROM files WHERE id = ?1",
        "UPDATE OR IGNORE removed_files SET holds_image = 1 WHERE image_id = " ITS_IMAGE
        " AND NOT EXISTS (SELECT 1 FROM files WHERE image_id = " ITS_IMAGE ")",
    };
    TRY(add_record(store, removal, file, error));
    TRY(pass_labels(store, file->id, keeper_id, withheld, error));
    return run_steps(store, steps, COUNT_OF(steps), ARGS(INTEGER(file->id)), error);
}

stipple_status records_set_state(struct store *store, int64_t id, bool is_moving, bool is_deferred,
                                 stipple_error *error)
{
    return store_run(store, "UPDATE OR FAIL removed_files SET is_moving = ?, is_deferred = ? WHERE id = ?",
                     ARGS(INTEGER(is_moving), INTEGER(is_deferred), INTEGER(id)), error);
}

#define ITS_PASSED_LABELS "(SELECT image_id, label, source FROM passed_labels AS passed WHERE file_id = ?1"

stipple_status records_restore_file(struct store *store, const struct removed_file *file,
                                    const struct file_stamp *now, stipple_error *error)
{
    static const char *const steps[] = {
        "INSERT OR IGNORE INTO file_labels SELECT id, label, source FROM files"
        " JOIN removed_file_labels AS own ON file_id = id WHERE id = ?1"
        " AND NOT EXISTS (SELECT 1 FROM removed_labels WHERE image_id = files.image_id AND label = "
        "own.label)",
        "DELETE FROM image_labels WHERE (image_id, label, source) IN " ITS_PASSED_LABELS
        " AND NOT EXISTS (SELECT 1 FROM passed_labels WHERE image_id = passed.image_id AND label = "
        "passed.label"
        " AND source = passed.source AND file_id <> ?1))",
        "DELETE FROM removed_files WHERE id = ?1",
    };
    char *path = text_from_path(file->path);
    int64_t folder_id = 0;
    const stipple_status status =
        path ? store_put_folder_of(store, path, &folder_id, error) : FAIL_NO_MEMORY(error);
    free(path);
    TRY(status);
    TRY(store_run(store,
                  "DELETE FROM files WHERE path = (SELECT path FROM removed_files WHERE id = ?1)"
                  " AND (?2 OR image_id = " ITS_IMAGE ")",
                  ARGS(INTEGER(file->id), INTEGER(now != NULL)), error));
    TRY(store_run(store,
                  "INSERT OR IGNORE INTO files (" KEPT_COLUMNS
                  ", bytes, modified, folder_id, origin, state, inode, changed)"
                  " SELECT " KEPT_COLUMNS
                  ", bytes, modified, ?2, 'file', 'present', ?3, iif(changed = -1, -1, ?4)"
                  " FROM removed_files WHERE id = ?1 AND image_id IN (SELECT id FROM images)",
                  ARGS(INTEGER(file->id), INTEGER(folder_id), INTEGER(now ? now->inode : 0),
                       INTEGER(now ? now->changed : -1)),
                  error));
    return run_steps(store, steps, COUNT_OF(steps), ARGS(INTEGER(file->id)), error);
}

stipple_status records_drop(struct store *store, int64_t id, stipple_error *error)
{
    static const char *const steps[] = {
        "DELETE FROM passed_labels WHERE (image_id, label, source) IN " ITS_PASSED_LABELS ")",
        "DELETE FROM images WHERE id = (SELECT image_id FROM removed_files WHERE id = ?1 AND holds_image)"
        " AND NOT EXISTS (SELECT 1 FROM files WHERE image_id = images.id)"
        " AND NOT EXISTS (SELECT 1 FROM removed_files WHERE image_id = images.id AND id <> ?1)",
        "DELETE FROM removed_files WHERE id = ?1",
    };
    return run_steps(store, steps, COUNT_OF(steps), ARGS(INTEGER(id)), error);
}

stipple_status records_is_ruled_out(struct store *store, int64_t spare_id, int64_t keeper_id,
                                    bool is_given_up, bool *is_ruled_out, stipple_error *error)
{
    static const char sql[] =
        "SELECT EXISTS (SELECT 1 FROM copy_choices WHERE file_id = ?1 AND coalesce(keeper_id, ?1) = ?1)"
        " OR (?3 AND NOT EXISTS (SELECT 1 FROM copy_choices WHERE file_id = ?1 AND keeper_id = ?2))"
        " OR EXISTS (SELECT 1 FROM not_copies AS a JOIN not_copies AS b USING (decision)"
        " WHERE a.image_id = (SELECT image_id FROM files WHERE id = ?1)"
        " AND b.image_id = (SELECT image_id FROM files WHERE id = ?2) AND a.image_id <> b.image_id)";
    int64_t found = 0;
    const stipple_status status = store_integer(
        store, sql, ARGS(INTEGER(spare_id), INTEGER(keeper_id), INTEGER(is_given_up)), &found, error);
    *is_ruled_out = found != 0;
    return status;
}

stipple_status records_has_files_under(struct store *store, const char *folder, bool *has_files,
                                       stipple_error *error)
{
    return has_row(store, "SELECT 1 FROM files WHERE " SQL_WITHIN("path", "?1"), folder, has_files, error);
}

stipple_status records_skip_folder(struct store *store, const char *folder, stipple_error *error)
{
    return store_run(
        store, "INSERT INTO roots (path, is_named) VALUES (?, -1) ON CONFLICT DO UPDATE SET is_named = -1",
        ARGS(TEXT(folder)), error);
}

stipple_status records_list_roots_above(struct store *store, int64_t id, struct text_list *roots,
                                        stipple_error *error)
{
    return store_texts(store,
                       "SELECT r.path FROM removed_files AS f, roots AS r WHERE f.id = ? AND is_named >= 0"
                       " AND " SQL_WITHIN("f.path", "r.path") //
                       " AND EXISTS (SELECT 1 FROM files WHERE " SQL_WITHIN("path", "r.path") ")",
                       ARGS(INTEGER(id)), roots, error);
}
