#include "descriptors/upgrade_sql.h"

#include "db/statement.h"

#define HAS_ORIGINAL(image_id)                                                                               \
    "EXISTS (SELECT 1 FROM files AS f WHERE f.image_id = " image_id " AND state = 'present')"

stipple_status store_staging_begin(struct store *store, stipple_error *error)
{
    return store_script(store,
                        "DROP TABLE IF EXISTS temp.staged_vectors;"
                        "CREATE TEMP TABLE staged_vectors (kind_id INTEGER, image_id INTEGER,"
                        " hash BLOB, is_provisional INTEGER, vector BLOB, PRIMARY KEY (kind_id, image_id))",
                        error);
}

void store_staging_end(struct store *store)
{
    store_script(store, "DROP TABLE IF EXISTS temp.staged_vectors", NULL);
}

stipple_status store_stage_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                  const uint8_t hash[CODEC_HASH_SIZE], const void *vector,
                                  bool is_provisional, stipple_error *error)
{
    return store_run(store, "INSERT OR REPLACE INTO staged_vectors VALUES (?, ?, ?, ?, ?)",
                     ARGS(INTEGER(kind->id), INTEGER(image_id), BLOB(hash, CODEC_HASH_SIZE),
                          INTEGER(is_provisional), BLOB(vector, kind->shape.size)),
                     error);
}

stipple_status store_unstage_strangers(struct store *store, stipple_error *error)
{
    return store_script(
        store, "DELETE FROM staged_vectors WHERE hash IS NOT (SELECT hash FROM images WHERE id = image_id)",
        error);
}

stipple_status store_list_unstaged(struct store *store, int64_t kind_id, struct id_list *ids,
                                   stipple_error *error)
{
    return store_ids(store,
                     "SELECT image_id FROM vectors WHERE kind_id = ?1"
                     " EXCEPT SELECT image_id FROM staged_vectors WHERE kind_id = ?1 ORDER BY 1",
                     ARGS(INTEGER(kind_id)), ids, error);
}

stipple_status store_swap_staged(struct store *store, int64_t kind_id, stipple_error *error)
{
    static const char *const steps[] = {
        "DELETE FROM packed_chunks WHERE id >> 32 = ?1",
        "INSERT OR REPLACE INTO vectors SELECT kind_id, image_id, vector FROM staged_vectors"
        " CROSS JOIN images ON id = image_id WHERE kind_id = ?1",
        "DELETE FROM provisional_vectors WHERE kind_id = ?1",
        "INSERT INTO provisional_vectors SELECT id, kind_id, " HAS_ORIGINAL(
            "i.id") " FROM staged_vectors"
                    " CROSS JOIN images AS i ON id = image_id WHERE kind_id = ?1 AND is_provisional",
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        TRY(store_run(store, steps[i], ARGS(INTEGER(kind_id)), error));
    return STIPPLE_OK;
}

stipple_status store_put_remade(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                const void *vector, bool is_provisional, stipple_error *error)
{
    bool is_there;
    TRY(store_has_image(store, image_id, &is_there, error));
    if (!is_there)
        return STIPPLE_OK;
    TRY(store_put_vector(store, kind, image_id, vector, error));
    return is_provisional ? store_mark_provisional(store, kind->id, image_id, error)
                          : store_unmark_provisional(store, kind, image_id, error);
}

stipple_status store_mark_provisional(struct store *store, int64_t kind_id, int64_t image_id,
                                      stipple_error *error)
{
    return store_run(store,
                     "INSERT OR REPLACE INTO provisional_vectors VALUES (?1, ?2, " HAS_ORIGINAL("?1") ")",
                     ARGS(INTEGER(image_id), INTEGER(kind_id)), error);
}

/* A model holds its examples' vectors, so it is trained again once one of those has been replaced. */
stipple_status store_unmark_provisional(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                        stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM provisional_vectors WHERE image_id = ? AND kind_id = ?",
                  ARGS(INTEGER(image_id), INTEGER(kind->id)), error));
    if (store_changes(store) == 0)
        return STIPPLE_OK;
    return store_run(
        store,
        "UPDATE models SET has_mended_examples = 1 WHERE NOT has_mended_examples"
        " AND instr('+' || descriptor || '+', '+' || ?2 || '+') AND ?1 <= report->>'last_image_id'"
        " AND EXISTS (SELECT 1 FROM photo_labels WHERE image_id = ?1)",
        ARGS(INTEGER(image_id), TEXT(kind->shape.name)), error);
}

stipple_status store_owe_vectors(struct store *store, int64_t kind_id, stipple_error *error)
{
    return store_run(store,
                     "INSERT OR REPLACE INTO provisional_vectors SELECT id, ?1, 1 FROM images"
                     " WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE kind_id = ?1 AND image_id = id)"
                     " AND EXISTS (SELECT 1 FROM thumbnails WHERE image_id = id)",
                     ARGS(INTEGER(kind_id)), error);
}

#define SELECT_DUE "SELECT image_id FROM provisional_vectors AS p WHERE is_due AND kind_id = ?1"

stipple_status store_has_due(struct store *store, int64_t kind_id, bool *has_any, stipple_error *error)
{
    int64_t found = 0;
    TRY(store_integer(store, "SELECT EXISTS (" SELECT_DUE ")", ARGS(INTEGER(kind_id)), &found, error));
    *has_any = found;
    return STIPPLE_OK;
}

stipple_status store_list_due(struct store *store, int64_t kind_id, struct id_list *ids, stipple_error *error)
{
    return store_ids(store, SELECT_DUE, ARGS(INTEGER(kind_id)), ids, error);
}

stipple_status store_list_owed(struct store *store, int64_t kind_id, struct id_list *ids,
                               stipple_error *error)
{
    return store_ids(store,
                     SELECT_DUE
                     " AND NOT EXISTS (SELECT 1 FROM vectors WHERE kind_id = ?1 AND image_id = p.image_id)",
                     ARGS(INTEGER(kind_id)), ids, error);
}

stipple_status store_defer_absent(struct store *store, int64_t kind_id, stipple_error *error)
{
    return store_run(store,
                     "UPDATE provisional_vectors AS p SET is_due = 0 WHERE is_due AND kind_id = ?"
                     " AND NOT " HAS_ORIGINAL("p.image_id"),
                     ARGS(INTEGER(kind_id)), error);
}
