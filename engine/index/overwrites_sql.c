#include "index/overwrites_sql.h"

#include "db/statement.h"
#include "labels/labels.h"

#include <string.h>

stipple_status store_newest_image(struct store *store, int64_t *image_id, stipple_error *error)
{
    return store_integer(store, "SELECT max(id) FROM images", NO_ARGS, image_id, error);
}

stipple_status store_note_overwrite(struct store *store, int64_t file_id, const struct file_row *file,
                                    int64_t newest_image, stipple_error *error)
{
    static const char sql[] =
        "INSERT INTO overwrites (image_id, path, new_image_id, is_edit) SELECT image_id, path, ?2, CASE"
        /* The file is as it was, and only the way of hashing it is new. */
        " WHEN changed = -1 AND (bytes, modified, inode) = (?6, ?7, ?8) THEN 1"
        /* A photo that the catalogue knows in its own right has moved in, however alike the two look. */
        " WHEN ?2 <= ?3 AND (EXISTS (SELECT 1 FROM files WHERE image_id = ?2)"
        "  OR EXISTS (SELECT 1 FROM overwrites WHERE image_id = ?2 AND is_carried IS NOT 1)) THEN 0"
        /* Editors keep the time of the exposure. Scans are given round times by the hundred. */
        " WHEN substr(taken_at, 1, 19) <> substr(nullif(?4, ''), 1, 19) THEN 0"
        " WHEN taken_at = ?4 AND camera = ?5 AND substr(taken_at, 15, 5) <> '00:00' THEN 1"
        " END FROM files WHERE id = ?1";
    return store_run(store, sql,
                     ARGS(INTEGER(file_id), INTEGER(file->image_id), INTEGER(newest_image),
                          TEXT(file->metadata->taken_at), TEXT(file->metadata->camera),
                          INTEGER(file->stamp.bytes), INTEGER(file->stamp.modified),
                          INTEGER(file->stamp.inode)),
                     error);
}

stipple_status store_note_rehashed(struct store *store, const struct file_row *file, stipple_error *error)
{
    return store_run(
        store,
        "INSERT INTO overwrites (image_id, path, new_image_id, is_edit) SELECT image_id, ?1, ?2, 1"
        " FROM files WHERE bytes = ?3 AND modified = ?4 AND inode = ?5 AND changed = -1"
        " AND path <> ?1 AND image_id <> ?2",
        ARGS(TEXT(file->path), INTEGER(file->image_id), INTEGER(file->stamp.bytes),
             INTEGER(file->stamp.modified), INTEGER(file->stamp.inode)),
        error);
}

stipple_status store_list_overwrites(struct store *store, struct id_list *ids, stipple_error *error)
{
    return store_ids(store, "SELECT id FROM overwrites WHERE is_carried IS NULL ORDER BY id", NO_ARGS, ids,
                     error);
}

stipple_status store_get_overwrite(struct store *store, int64_t id, struct overwrite *overwrite,
                                   stipple_error *error)
{
    static const char sql[] =
        "SELECT path, image_id, new_image_id, is_edit IS NOT 0, is_edit IS 1,"
        " EXISTS (SELECT 1 FROM image_labels WHERE image_id = o.image_id)"
        "  OR EXISTS (SELECT 1 FROM removed_labels WHERE image_id = o.image_id)"
        " FROM overwrites AS o WHERE id = ?1"
        " UNION ALL SELECT f.path, 0, 0, 0, 0, 0 FROM overwrites AS o CROSS JOIN arrivals USING (image_id)"
        " CROSS JOIN files AS f ON f.id = file_id WHERE o.id = ?1";
    *overwrite = (struct overwrite){0};
    struct rows rows = store_select(store, sql, ARGS(INTEGER(id)), error);
    while (rows_next(&rows)) {
        if (overwrite->paths.count == 0)
            *overwrite = (struct overwrite){.images = {rows_integer(&rows, 1), rows_integer(&rows, 2)},
                                            .may_be_edit = rows_integer(&rows, 3),
                                            .is_edit = rows_integer(&rows, 4),
                                            .has_labels = rows_integer(&rows, 5)};
        const char *path = rows_text(&rows, 0);
        rows.status = text_list_add(&overwrite->paths, path, strlen(path), error);
    }
    return rows_finish(&rows);
}

stipple_status store_decide_overwrite(struct store *store, int64_t id, bool is_edit, uint64_t *carried,
                                      uint64_t *unplaced, stipple_error *error)
{
    static const char sql[] =
        "SELECT o.image_id, new_image_id, EXISTS (SELECT 1 FROM files WHERE image_id = o.image_id),"
        " EXISTS (SELECT label FROM image_labels WHERE image_id = o.image_id"
        "  EXCEPT SELECT label FROM image_labels WHERE image_id = new_image_id),"
        " new_image_id IN (SELECT id FROM images) FROM overwrites AS o WHERE id = ? AND is_carried IS NULL";
    struct rows rows = store_select(store, sql, ARGS(INTEGER(id)), error);
    if (!rows_next(&rows))
        return rows_finish(&rows);
    const int64_t old_image = rows_integer(&rows, 0), new_image = rows_integer(&rows, 1);
    const bool has_file = rows_integer(&rows, 2), has_other_labels = rows_integer(&rows, 3);
    is_edit = is_edit && rows_integer(&rows, 4);
    TRY(rows_finish(&rows));

    if (is_edit) {
        TRY(labels_repeat_removals(store, old_image, new_image, error));
        TRY(labels_copy(store, old_image, new_image, error));
    }
    *carried += is_edit && has_other_labels;
    *unplaced += !is_edit && has_other_labels && !has_file;
    return store_run(store, "UPDATE overwrites SET is_carried = ? WHERE id = ?",
                     ARGS(INTEGER(is_edit || !has_other_labels), INTEGER(id)), error);
}

stipple_status store_tidy_overwrites(struct store *store, stipple_error *error)
{
    return store_run(store,
                     "DELETE FROM overwrites WHERE is_carried NOT NULL"
                     " AND (EXISTS (SELECT 1 FROM files WHERE image_id = overwrites.image_id)"
                     " OR NOT EXISTS (SELECT 1 FROM image_labels WHERE image_id = overwrites.image_id))",
                     NO_ARGS, error);
}
