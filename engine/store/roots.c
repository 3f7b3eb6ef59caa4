#include "store/roots.h"

#include "codec/codec.h"
#include "store/statement.h"

stipple_status store_visit_roots(struct store *store, root_visitor *visit, void *context,
                                 stipple_error *error)
{
    struct rows rows = store_select(
        store,
        "SELECT path, is_named, labels, label_from_folder, label_pattern, excludes FROM roots ORDER BY path",
        NO_ARGS, error);
    while (rows_next(&rows)) {
        const stipple_switch from_folder = rows_is_null(&rows, 3)   ? STIPPLE_AS_BEFORE
                                           : rows_integer(&rows, 3) ? STIPPLE_ON
                                                                    : STIPPLE_OFF;
        const struct root_row root = {
            rows_text(&rows, 0), rows_integer(&rows, 1) > 0, rows_text(&rows, 2),       from_folder,
            rows_text(&rows, 4), rows_text(&rows, 5),        rows_integer(&rows, 1) < 0};
        rows.status = visit(context, &root, error);
    }
    return rows_finish(&rows);
}

stipple_status store_put_root(struct store *store, const struct root_row *root, stipple_error *error)
{
    const stipple_switch from_folder = root->label_from_folder;
    return store_run(store, "INSERT INTO roots VALUES (?, ?, ?, ?, ?, ?)" SQL_MERGE_ROOTS,
                     ARGS(TEXT(root->path), INTEGER(root->is_named), TEXT(root->labels),
                          from_folder == STIPPLE_AS_BEFORE ? NULL_VALUE : INTEGER(from_folder == STIPPLE_ON),
                          TEXT(root->label_pattern), TEXT(root->excludes)),
                     error);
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

stipple_status store_visit_files_under(struct store *store, const char *folder, int64_t limit,
                                       placed_file_visitor *visit, void *context, stipple_error *error)
{
    /* Multiplying by the golden ratio spreads the first few evenly over the ids. */
    struct rows rows = store_select(
        store,
        "SELECT id, path, bytes, modified, (SELECT hash FROM images WHERE id = image_id) FROM files"
        " WHERE state <> 'missing' AND " SQL_WITHIN("path", "?1") " ORDER BY id * 40503 % 65536 LIMIT ?2",
        ARGS(TEXT(folder), INTEGER(limit)), error);
    while (rows_next(&rows)) {
        size_t hash_size;
        const uint8_t *hash = rows_blob(&rows, 4, &hash_size);
        const struct placed_file file = {rows_integer(&rows, 0), rows_text(&rows, 1), rows_integer(&rows, 2),
                                         rows_integer(&rows, 3), hash_size == CODEC_HASH_SIZE ? hash : NULL};
        rows.status = visit(context, &file, error);
    }
    return rows_finish(&rows);
}
