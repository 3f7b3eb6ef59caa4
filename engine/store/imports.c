#include "store/imports.h"

#include "store/images.h"
#include "store/statement.h"

stipple_status store_visit_paths(struct store *store, bool is_missing, file_path_visitor *visit,
                                 void *context, stipple_error *error)
{
    struct rows rows = store_select(
        store,
        "SELECT path, id, image_id FROM files WHERE path > '/' AND path < '0' AND (state = 'missing') = ?",
        ARGS(INTEGER(is_missing)), error);
    while (rows_next(&rows))
        rows.status =
            visit(context, rows_text(&rows, 0), rows_integer(&rows, 1), rows_integer(&rows, 2), error);
    return rows_finish(&rows);
}

static const char *shape_words(const stipple_kind *shape)
{
    static const char *const words[2][2] = {{"int8 values under l2", "int8 values under cosine"},
                                            {"float32 values under l2", "float32 values under cosine"}};
    return words[shape->type == STIPPLE_FLOAT32][shape->metric == STIPPLE_COSINE];
}

stipple_status store_adopt_kind(struct store *store, const stipple_kind *shape, struct stored_kind *kind,
                                stipple_error *error)
{
    TRY(store_find_kind(store, shape->name, kind, error));
    if (kind->id == 0) {
        TRY(store_put_kind(store, &(struct stored_kind){.shape = *shape}, error));
        return store_find_kind(store, shape->name, kind, error);
    }
    const stipple_kind *old = &kind->shape;
    if (kind->version != 0 || old->length != shape->length || old->type != shape->type ||
        old->metric != shape->metric)
        return FAIL(
            error, STIPPLE_INVALID,
            "its '%s' vectors have %zu %s, but those in %s have %zu %s; use another name for one of them",
            shape->name, shape->length, shape_words(shape), store_path(store), old->length, shape_words(old));
    return STIPPLE_OK;
}

stipple_status store_add_named_row(struct store *store, const char *name, const uint8_t hash[CODEC_HASH_SIZE],
                                   int64_t folder_id, int64_t *file_id, int64_t *image_id,
                                   stipple_error *error)
{
    TRY(store_run(store, "INSERT OR IGNORE INTO images (hash) VALUES (?)", ARGS(BLOB(hash, CODEC_HASH_SIZE)),
                  error));
    *image_id = store_last_id(store);
    if (store_changes(store) == 0)
        TRY(store_find_image(store, hash, image_id, error));
    TRY(store_run(store,
                  "INSERT OR FAIL INTO files (path, folder_id, image_id, state) VALUES (?, ?, ?, 'offline')",
                  ARGS(TEXT(name), INTEGER(folder_id), INTEGER(*image_id)), error));
    *file_id = store_last_id(store);
    return STIPPLE_OK;
}

stipple_status store_list_files_with(struct store *store, int64_t kind_id, struct id_list *files,
                                     stipple_error *error)
{
    return store_ids(store,
                     "SELECT id FROM files WHERE EXISTS"
                     " (SELECT 1 FROM vectors WHERE kind_id = ? AND image_id = files.image_id) ORDER BY id",
                     ARGS(INTEGER(kind_id)), files, error);
}
