#include "index/scan_sql.h"

#include "db/statement.h"

#include <string.h>

stipple_status scan_begin(struct store *store, stipple_error *error)
{
    return store_script(
        store,
        "CREATE TEMP TABLE IF NOT EXISTS seen_folders (id INTEGER PRIMARY KEY);"
        "CREATE TEMP TABLE IF NOT EXISTS chores (id INTEGER PRIMARY KEY, kind, path, file_id, bytes,"
        " modified, inode, changed, volume, rules_stamp, sidecar_stamp, sidecars, reason);"
        "DELETE FROM temp.seen_folders; DELETE FROM temp.chores",
        error);
}

#define SQL_MARKS "bytes, modified, inode, changed, volume, rules_stamp, sidecar_stamp"

static struct file_stamp read_stamp(const struct rows *rows, int first)
{
    return (struct file_stamp){rows_integer(rows, first),     rows_integer(rows, first + 1),
                               rows_integer(rows, first + 2), rows_integer(rows, first + 3),
                               rows_integer(rows, first + 4), rows_integer(rows, first + 5),
                               rows_integer(rows, first + 6)};
}

#define SELECT_KNOWN(condition)                                                                              \
    "SELECT path, id, " SQL_STATE ", " SQL_MARKS " FROM files WHERE " condition                              \
    " UNION ALL SELECT path, 0, 0, iif(codec_generation = ?2 AND bytes NOT NULL, bytes, -1), modified,"      \
    " 0, changed, 0, 0, 0 FROM skipped_files WHERE " condition

static stipple_status visit_known(struct rows rows, known_file_visitor *visit, void *context)
{
    while (rows_next(&rows)) {
        const struct known_file file = {rows_text(&rows, 0), rows_integer(&rows, 1),
                                        (stipple_state)rows_integer(&rows, 2), read_stamp(&rows, 3)};
        rows.status = visit(context, &file, rows.error);
    }
    return rows_finish(&rows);
}

stipple_status scan_visit_folder(struct store *store, const char *folder, known_file_visitor *visit,
                                 void *context, stipple_error *error)
{
    int64_t id = 0;
    TRY(store_integer(store, "SELECT id FROM folders WHERE path = ?", ARGS(TEXT(folder)), &id, error));
    if (id == 0)
        return STIPPLE_OK;
    TRY(store_run(store, "INSERT OR IGNORE INTO temp.seen_folders VALUES (?)", ARGS(INTEGER(id)), error));
    return visit_known(store_select(store, SELECT_KNOWN("folder_id = ?1"),
                                    ARGS(INTEGER(id), INTEGER(CODEC_GENERATION)), error),
                       visit, context);
}

stipple_status scan_visit_path(struct store *store, const char *path, known_file_visitor *visit,
                               void *context, stipple_error *error)
{
    return visit_known(
        store_select(store, SELECT_KNOWN("path = ?1"), ARGS(TEXT(path), INTEGER(CODEC_GENERATION)), error),
        visit, context);
}

static stipple_status list_paths(struct rows rows, struct text_list *paths)
{
    while (rows_next(&rows)) {
        const char *path = rows_text(&rows, 0);
        rows.status = text_list_add(paths, path, strlen(path), rows.error);
    }
    return rows_finish(&rows);
}

stipple_status scan_list_unseen_folders(struct store *store, const char *scope, struct text_list *folders,
                                        stipple_error *error)
{
    static const char sql[] =
        "SELECT path FROM folders WHERE id NOT IN temp.seen_folders AND " SQL_WITHIN("path", "?1");
    return list_paths(store_select(store, sql, ARGS(TEXT(scope)), error), folders);
}

stipple_status scan_list_files_of_stem(struct store *store, const char *stem, struct text_list *paths,
                                       stipple_error *error)
{
    static const char sql[] =
        "SELECT path FROM files WHERE path = ?1 OR (path > ?1 || '.' AND path < ?1 || '/'"
        " AND substr(path, length(?1) + 2) NOT GLOB '*[./]*')";
    return list_paths(store_select(store, sql, ARGS(TEXT(stem)), error), paths);
}

stipple_status scan_add_chore(struct store *store, const struct chore *chore, stipple_error *error)
{
    const struct file_stamp *stamp = &chore->stamp;
    return store_run(store, "INSERT INTO temp.chores VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     ARGS(INTEGER(chore->kind), TEXT(chore->path), INTEGER(chore->file_id),
                          INTEGER(stamp->bytes), INTEGER(stamp->modified), INTEGER(stamp->inode),
                          INTEGER(stamp->changed), INTEGER(stamp->volume), INTEGER(stamp->rules_stamp),
                          INTEGER(stamp->sidecar_stamp), TEXT(chore->sidecars), TEXT(chore->reason)),
                     error);
}

stipple_status scan_count_chores(struct store *store, uint64_t *count, stipple_error *error)
{
    int64_t last = 0;
    TRY(store_integer(store, "SELECT max(id) FROM temp.chores", NO_ARGS, &last, error));
    *count = (uint64_t)last;
    return STIPPLE_OK;
}

stipple_status scan_take_chores(struct store *store, uint64_t *taken, chore_visitor *visit, void *context,
                                stipple_error *error)
{
    /* A changed file may hold its old image still, and a new one with a known size and time has likely moved.
     */
    struct rows rows = store_select(
        store,
        "SELECT kind, path, file_id, " SQL_MARKS ", sidecars, reason,"
        " (SELECT hash FROM images WHERE id = iif(file_id, (SELECT image_id FROM files WHERE id = c.file_id),"
        " (SELECT image_id FROM files WHERE bytes = c.bytes AND modified = c.modified)))"
        " FROM temp.chores AS c WHERE id > ? ORDER BY id",
        ARGS(INTEGER(*taken)), error);
    for (bool is_last = false; !is_last && rows_next(&rows); ++*taken) {
        size_t hash_size;
        const uint8_t *hash = rows_blob(&rows, 12, &hash_size);
        const struct chore chore = {
            .kind = (enum chore_kind)rows_integer(&rows, 0),
            .path = rows_text(&rows, 1),
            .file_id = rows_integer(&rows, 2),
            .stamp = read_stamp(&rows, 3),
            .sidecars = rows_text(&rows, 10),
            .reason = rows_text(&rows, 11),
            .likely_hash = hash_size == CODEC_HASH_SIZE ? hash : NULL,
        };
        rows.status = visit(context, &chore, &is_last, error);
    }
    return rows_finish(&rows);
}

stipple_status scan_note_arrival(struct store *store, int64_t file_id, stipple_error *error)
{
    return store_run(store, "INSERT OR REPLACE INTO arrivals SELECT id, image_id FROM files WHERE id = ?",
                     ARGS(INTEGER(file_id)), error);
}

stipple_status scan_visit_departures(struct store *store, departure_visitor *visit, void *context,
                                     stipple_error *error)
{
    struct rows rows =
        store_select(store,
                     "WITH arrived AS (SELECT f.image_id, inode, modified FROM arrivals CROSS "
                     "JOIN files AS f ON id = file_id)"
                     " SELECT id, path, (image_id, inode, modified) IN arrived, volume FROM files"
                     " WHERE image_id IN (SELECT image_id FROM arrived) AND origin = 'file'"
                     " AND (id NOT IN (SELECT file_id FROM arrivals) OR state <> 'present')",
                     NO_ARGS, error);
    while (rows_next(&rows)) {
        const struct departure departure = {rows_integer(&rows, 0), rows_text(&rows, 1),
                                            rows_integer(&rows, 2) != 0, rows_integer(&rows, 3)};
        rows.status = visit(context, &departure, error);
    }
    return rows_finish(&rows);
}

stipple_status scan_complete_move(struct store *store, int64_t file_id, const char *root, int64_t new_volume,
                                  int64_t *arrival_id, stipple_error *error)
{
    TRY(store_integer(store,
                      "SELECT id FROM arrivals AS a CROSS JOIN files AS f ON id = file_id"
                      " WHERE a.image_id = (SELECT image_id FROM files WHERE id = ?1)"
                      " AND f.image_id = a.image_id AND id <> ?1 AND state = 'present' ORDER BY file_id DESC",
                      ARGS(INTEGER(file_id)), arrival_id, error));
    if (*arrival_id == 0)
        return STIPPLE_OK;
    /*
     * The very same file shows that its disk is here, even if all the others have moved too. Under another
     * root, its number could be another disk's.
     */
    static const char keep_volume[] =
        "UPDATE files SET volume = old.volume FROM (SELECT volume, inode FROM files WHERE id = ?1) AS old"
        " WHERE id = ?2 AND files.inode = old.inode AND files.volume <> old.volume AND files.volume = ?3"
        " AND " SQL_WITHIN("+path", "?4");
    TRY(store_run(store, keep_volume,
                  ARGS(INTEGER(file_id), INTEGER(*arrival_id), INTEGER(new_volume), TEXT(root)), error));
    const struct arguments ids = ARGS(INTEGER(file_id), INTEGER(*arrival_id));
    TRY(store_run(store, "UPDATE OR IGNORE copy_choices SET file_id = ?2 WHERE file_id = ?1", ids, error));
    TRY(store_run(store, "UPDATE copy_choices SET keeper_id = ?2 WHERE keeper_id = ?1", ids, error));
    TRY(store_run(store, "DELETE FROM arrivals WHERE file_id = ?", ARGS(INTEGER(*arrival_id)), error));
    return store_delete_file(store, file_id, error);
}

stipple_status scan_clear_arrivals(struct store *store, stipple_error *error)
{
    return store_run(store, "DELETE FROM arrivals WHERE file_id > 0", NO_ARGS, error);
}

stipple_status scan_count_unread(struct store *store, const char *scope, stipple_index_counts *counts,
                                 stipple_error *error)
{
    /* The one range takes in the scope itself, and the second test leaves out its siblings. */
    struct rows rows = store_select(
        store,
        "SELECT * FROM (SELECT total(state = 'missing'), total(state = 'offline') FROM files INDEXED BY "
        "absent_files"
        " WHERE state <> 'present' AND origin = 'file' AND path >= ?1 AND path < rtrim(?1, '/') || '0' "
        "AND " SQL_WITHIN(
            "+path",
            "?1") "),"
                  " (SELECT count(reason), total(reason IS NULL) FROM skipped_files WHERE " SQL_WITHIN(
                      "path", "?1") ")",
        ARGS(TEXT(scope)), error);
    if (rows_next(&rows)) {
        counts->missing += (uint64_t)rows_integer(&rows, 0);
        counts->offline += (uint64_t)rows_integer(&rows, 1);
        counts->problems += (uint64_t)rows_integer(&rows, 2);
        counts->ignored += (uint64_t)rows_integer(&rows, 3);
    }
    return rows_finish(&rows);
}
