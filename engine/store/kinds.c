#include "store/kinds.h"

#include "store/statement.h"

#include <stipple/limits.h>

#include <stdio.h>
#include <string.h>

stipple_status store_find_kind(struct store *store, const char *name, struct stored_kind *kind,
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

stipple_status store_put_kind(struct store *store, struct stored_kind *kind, stipple_error *error)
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

stipple_status store_put_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                const void *vector, stipple_error *error)
{
    return store_run(store, "INSERT INTO vectors VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET vector = ?3",
                     ARGS(INTEGER(kind->id), INTEGER(image_id), BLOB(vector, kind->shape.size)), error);
}

stipple_status store_get_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                void *vector, stipple_error *error)
{
    struct rows rows = store_select(store, "SELECT vector FROM vectors WHERE kind_id = ? AND image_id = ?",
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
