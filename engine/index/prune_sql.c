#include "index/prune_sql.h"

#include "db/files.h"
#include "db/statement.h"

stipple_status store_visit_prunable(struct store *store, bool present_too, prune_visitor *visit,
                                    void *context, stipple_error *error)
{
    struct rows rows =
        store_select(store,
                     "SELECT id, image_id, path, " SQL_STATE
                     ", image_id IN (SELECT image_id FROM image_labels), file_count"
                     " FROM (SELECT image_id, count(*) AS file_count FROM files GROUP BY "
                     "image_id) JOIN files USING (image_id)"
                     " WHERE ? OR (state <> 'present' AND origin = 'file') ORDER BY image_id, id",
                     ARGS(INTEGER(present_too)), error);
    while (rows_next(&rows)) {
        const struct prune_candidate candidate = {
            rows_integer(&rows, 0),      rows_integer(&rows, 1),
            rows_text(&rows, 2),         (stipple_state)rows_integer(&rows, 3),
            rows_integer(&rows, 4) != 0, rows_integer(&rows, 5)};
        rows.status = visit(context, &candidate, error);
    }
    return rows_finish(&rows);
}

stipple_status store_list_fileless(struct store *store, bool labelled_too, struct id_list *images,
                                   stipple_error *error)
{
    return store_ids(store,
                     "SELECT id FROM images WHERE id NOT IN (SELECT image_id FROM files)"
                     " AND id NOT IN (SELECT image_id FROM removed_files WHERE holds_image)"
                     " AND (?1 OR (capture_id IS NULL AND id NOT IN (SELECT image_id FROM unplaced_labels)"
                     " AND id NOT IN (SELECT image_id FROM overwrites WHERE is_carried IS NULL)))",
                     ARGS(INTEGER(labelled_too)), images, error);
}

stipple_status store_delete_image(struct store *store, int64_t image_id, stipple_error *error)
{
    /* One with a copy in the trash only goes out of sight, so that the removal can still be undone. */
    TRY(store_run(store, "UPDATE removed_files SET holds_image = 1 WHERE image_id = ?",
                  ARGS(INTEGER(image_id)), error));
    if (store_changes(store) > 0)
        return STIPPLE_OK;
    return store_run(store, "DELETE FROM images WHERE id = ?", ARGS(INTEGER(image_id)), error);
}

stipple_status store_forget_path(struct store *store, const char *path, stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM roots WHERE " SQL_WITHIN("path", "?1"), ARGS(TEXT(path)), error));
    /* A root above would find it again. Trimming all but slashes takes the last name off a path. */
    TRY(store_run(store,
                  "WITH RECURSIVE above (path) AS (VALUES (?1), ('/')"
                  " UNION SELECT rtrim(rtrim(path, replace(path, '/', '')), '/') FROM above)"
                  " INSERT INTO roots (path, is_named) SELECT ?1, -1 FROM roots WHERE path IN above LIMIT 1",
                  ARGS(TEXT(path)), error));
    return store_run(store, "DELETE FROM skipped_files WHERE " SQL_WITHIN("path", "?1"), ARGS(TEXT(path)),
                     error);
}

stipple_status store_delete_empty_folders(struct store *store, stipple_error *error)
{
    return store_run(store,
                     "DELETE FROM folders WHERE id NOT IN (SELECT folder_id FROM files)"
                     " AND id NOT IN (SELECT folder_id FROM skipped_files)",
                     NO_ARGS, error);
}
