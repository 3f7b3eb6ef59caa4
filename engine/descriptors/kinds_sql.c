/* The rows of kinds, vectors and vocabularies. */
#include "descriptors/kinds.h"

#include "db/statement.h"

#include <stipple/limits.h>

#include <stdio.h>
#include <string.h>

stipple_status stored_kind_find(struct store *store, const char *name, struct stored_kind *kind,
                                stipple_error *error)
{
    *kind = (struct stored_kind){0};
    struct rows rows = store_select(store,
                                    "SELECT id, version, type = 'float32', metric = 'cosine', length"
                                    " FROM descriptor_kinds WHERE kind = ?",
                                    ARGS(TEXT(name)), error);
    if (!rows_next(&rows))
        return rows_finish(&rows);

    const int64_t length = rows_integer(&rows, 4);
    if (length < 1 || length > STIPPLE_MAX_VECTOR_LENGTH)
        rows.status = FAIL(error, STIPPLE_DAMAGED, "%s: descriptor_kinds gives %s an impossible length",
                           store_path(store), name);
    kind->id = rows_integer(&rows, 0);
    kind->version = rows_integer(&rows, 1);
    snprintf(kind->shape.name, sizeof kind->shape.name, "%s", name);
    kind->shape.type = rows_integer(&rows, 2) ? STIPPLE_FLOAT32 : STIPPLE_INT8;
    kind->shape.metric = rows_integer(&rows, 3) ? STIPPLE_COSINE : STIPPLE_L2;
    kind->shape.length = (size_t)length;
    kind->shape.size = (size_t)length * (kind->shape.type == STIPPLE_FLOAT32 ? sizeof(float) : 1);
    return rows_finish(&rows);
}

stipple_status stored_kind_names(struct store *store, struct text_list *names, stipple_error *error)
{
    return store_texts(store, "SELECT kind FROM descriptor_kinds WHERE kind NOTNULL ORDER BY id", NO_ARGS,
                       names, error);
}

stipple_status stored_kind_put(struct store *store, struct stored_kind *kind, stipple_error *error)
{
    const stipple_kind *shape = &kind->shape;
    return store_integer(
        store,
        "INSERT INTO descriptor_kinds (kind, version, type, length, metric) VALUES (?1, ?2, ?3, ?4, ?5)"
        " ON CONFLICT (kind) DO UPDATE SET version = ?2, type = ?3, length = ?4, metric = ?5"
        " RETURNING id",
        ARGS(TEXT(shape->name), INTEGER(kind->version),
             TEXT(shape->type == STIPPLE_FLOAT32 ? "float32" : "int8"), INTEGER(shape->length),
             TEXT(shape->metric == STIPPLE_COSINE ? "cosine" : "l2")),
        &kind->id, error);
}

stipple_status stored_kind_put_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                      const void *vector, stipple_error *error)
{
    /* A version that is gone gives a NULL id, which the table refuses and OR IGNORE lets pass. */
#define KIND_ID "(SELECT id FROM descriptor_kinds WHERE id = ?1 AND version = ?2)"
    const struct arguments row =
        ARGS(INTEGER(kind->id), INTEGER(kind->version), INTEGER(image_id), BLOB(vector, kind->shape.size));
    TRY(store_run(store, "INSERT OR IGNORE INTO vectors VALUES (" KIND_ID ", ?3, ?4)", row, error));
    if (store_changes(store) == 0)
        TRY(store_run(store,
                      "UPDATE OR FAIL vectors SET vector = ?4 WHERE kind_id = " KIND_ID " AND image_id = ?3",
                      row, error));
#undef KIND_ID
    if (store_changes(store) == 0)
        return FAIL(error, STIPPLE_BUSY,
                    "%s: another program replaced its %s descriptors meanwhile; try again", store_path(store),
                    kind->shape.name);
    return STIPPLE_OK;
}

stipple_status store_get_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                void *vector, stipple_error *error)
{
    struct rows rows =
        store_select(store,
                     kind->is_staged ? "SELECT vector FROM staged_vectors WHERE kind_id = ? AND image_id = ?"
                                     : "SELECT vector FROM vectors WHERE kind_id = ? AND image_id = ?",
                     ARGS(INTEGER(kind->id), INTEGER(image_id)), error);
    size_t size = 0;
    const void *stored = rows_next(&rows) ? rows_blob(&rows, 0, &size) : NULL;
    const bool is_whole = stored && size == kind->shape.size;
    if (is_whole)
        memcpy(vector, stored, size);
    TRY(rows_finish(&rows));
    return is_whole ? STIPPLE_OK
                    : FAIL(error, STIPPLE_NOT_FOUND, "no %s vector is stored for it", kind->shape.name);
}

stipple_status store_put_vocabulary(struct store *store, int64_t kind_id, size_t image_count,
                                    const void *data, size_t size, stipple_error *error)
{
    return store_run(store, "INSERT OR REPLACE INTO vocabularies VALUES (?, ?, ?)",
                     ARGS(INTEGER(kind_id), INTEGER(image_count), BLOB(data, size)), error);
}

stipple_status store_get_vocabulary(struct store *store, int64_t kind_id, struct buffer *data,
                                    stipple_error *error)
{
    return store_blob(store, "SELECT data FROM vocabularies WHERE kind_id = ?", ARGS(INTEGER(kind_id)), data,
                      error);
}

stipple_status store_get_vocabulary_basis(struct store *store, int64_t kind_id, int64_t *image_count,
                                          stipple_error *error)
{
    return store_integer(store, "SELECT image_count FROM vocabularies WHERE kind_id = ?",
                         ARGS(INTEGER(kind_id)), image_count, error);
}

stipple_status store_set_vocabulary_basis(struct store *store, int64_t kind_id, int64_t image_count,
                                          stipple_error *error)
{
    return store_run(store, "UPDATE vocabularies SET image_count = ? WHERE kind_id = ?",
                     ARGS(INTEGER(image_count), INTEGER(kind_id)), error);
}
