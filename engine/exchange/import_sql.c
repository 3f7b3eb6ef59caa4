#include "exchange/import_sql.h"

#include "base/path.h"
#include "db/images.h"
#include "db/statement.h"

#include <string.h>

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

stipple_status store_list_files_with(struct store *store, int64_t kind_id, const struct selection *selection,
                                     struct id_list *files, struct id_list *images, stipple_error *error)
{
    struct rows rows =
        store_select(store,
                     "SELECT id, image_id FROM files WHERE EXISTS"
                     " (SELECT 1 FROM vectors WHERE kind_id = ? AND image_id = files.image_id) ORDER BY id",
                     ARGS(INTEGER(kind_id)), error);
    while (rows_next(&rows))
        if (selection_has_file(selection, rows_integer(&rows, 0)) &&
            (rows.status = id_list_add(files, rows_integer(&rows, 0), error)) == STIPPLE_OK)
            rows.status = id_list_add(images, rows_integer(&rows, 1), error);
    return rows_finish(&rows);
}

static int digit_value(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10;
}

stipple_status store_find_held_image(struct store *store, const char *hash, int64_t *image_id,
                                     stipple_error *error)
{
    uint8_t bytes[CODEC_HASH_SIZE];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(digit_value(hash[2 * i]) << 4 | digit_value(hash[2 * i + 1]));
    return store_integer(
        store, "SELECT image_id FROM images CROSS JOIN files ON image_id = images.id WHERE hash = ?",
        ARGS(BLOB(bytes, sizeof bytes)), image_id, error);
}

stipple_status store_shows_label(struct store *store, int64_t image_id, int64_t file_id, const char *label,
                                 bool *shows, stipple_error *error)
{
#define GIVEN_OR "SELECT 1 FROM image_labels WHERE image_id = ?1 AND label = ?3 UNION ALL SELECT 1 FROM "
    const char *sql = file_id ? GIVEN_OR "file_labels WHERE file_id = ?2 AND label = ?3"
                              : GIVEN_OR
                          "files CROSS JOIN file_labels ON file_id = id WHERE image_id = ?1 AND label = ?3";
    int64_t found = 0;
    stipple_status status =
        store_integer(store, sql, ARGS(INTEGER(image_id), INTEGER(file_id), TEXT(label)), &found, error);
    *shows = found != 0;
    if (status != STIPPLE_OK || found)
        return status;
    char *tidy = text_tidied(label);
    if (!tidy)
        return FAIL_NO_MEMORY(error);
    if (strcmp(tidy, label) != 0)
        status =
            store_integer(store, sql, ARGS(INTEGER(image_id), INTEGER(file_id), TEXT(tidy)), &found, error);
    free(tidy);
    *shows = found != 0;
    return status;
}

stipple_status store_label_is_outdated(struct store *store, int64_t image_id, int64_t file_id,
                                       const char *path, const char *label, bool *is_outdated,
                                       stipple_error *error)
{
#define NAMES_FOLDER "(?3 = ?4 OR ?3 = (SELECT new_label FROM renamed_labels WHERE old_label = ?4))"
    static const char sql[] =
        "SELECT 1 FROM files CROSS JOIN file_labels ON file_id = id WHERE image_id = ?1 AND (?2 = 0 OR id = "
        "?2)"
        " AND (label = (SELECT new_label FROM renamed_labels WHERE old_label = ?3)"
        "  OR source = 'folder' AND " NAMES_FOLDER
        " OR source = 'pattern' AND instr(?5, ?3) AND NOT instr(?5, label))"
        " UNION ALL SELECT 1 FROM removed_labels WHERE image_id = ?1 AND label = ?3 AND " NAMES_FOLDER;
    const char *name = path_name(path);
    char *parent = strndup(path, name > path ? (size_t)(name - path - 1) : 0);
    char *folder = parent ? text_tidied(path_name(parent)) : NULL;
    int64_t found = 0;
    const stipple_status status =
        folder
            ? store_integer(store, sql,
                            ARGS(INTEGER(image_id), INTEGER(file_id), TEXT(label), TEXT(folder), TEXT(name)),
                            &found, error)
            : FAIL_NO_MEMORY(error);
    free(folder);
    free(parent);
    *is_outdated = found != 0;
    return status;
}
