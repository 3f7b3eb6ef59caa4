#include "labels/labels_sql.h"

#include "base/text.h"
#include "db/statement.h"

#include <string.h>

/* Runs `sql` with an id, the label tidied, and a source if that is not NULL. */
static stipple_status run_on_tidy_label(struct store *store, const char *sql, int64_t id, const char *label,
                                        const char *source, stipple_error *error)
{
    char *tidy = text_tidied(label);
    if (!tidy)
        return FAIL_NO_MEMORY(error);
    struct arguments arguments = ARGS(INTEGER(id), TEXT(tidy), TEXT(source));
    arguments.count -= !source;
    const stipple_status status = store_run(store, sql, arguments, error);
    free(tidy);
    return status;
}

stipple_status store_give_label(struct store *store, int64_t image_id, const char *label, bool *is_new,
                                stipple_error *error)
{
    char *tidy = text_tidied(label);
    if (!tidy)
        return FAIL_NO_MEMORY(error);
    const struct arguments pair = ARGS(INTEGER(image_id), TEXT(tidy));
    stipple_status status =
        store_run(store, "DELETE FROM removed_labels WHERE image_id = ? AND label = ?", pair, error);
    if (status == STIPPLE_OK)
        status = store_run(
            store,
            "INSERT OR IGNORE INTO image_labels VALUES ((SELECT id FROM images WHERE id = ?1), ?2, 'user')",
            pair, error);
    free(tidy);
    if (status == STIPPLE_OK && is_new)
        *is_new = store_changes(store) > 0;
    return status;
}

stipple_status store_resolve_label(struct store *store, const char *label, char **stored,
                                   stipple_error *error)
{
    int64_t is_known = 0;
    *stored = NULL;
    TRY(store_integer(
        store,
        "SELECT 1 FROM image_labels WHERE label = ?1 UNION ALL SELECT 1 FROM file_labels WHERE label = ?1",
        ARGS(TEXT(label)), &is_known, error));
    *stored = is_known ? strdup(label) : text_tidied(label);
    return *stored ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status store_take_label(struct store *store, int64_t image_id, const char *label, bool *had_it,
                                stipple_error *error)
{
    const struct arguments pair = ARGS(INTEGER(image_id), TEXT(label));
    TRY(store_run(store, "DELETE FROM image_labels WHERE image_id = ? AND label = ?", pair, error));
    *had_it = store_changes(store) > 0;
    /* SQLite builds a table for each IN, which costs far more than asking first. */
    int64_t is_derived = 0;
    TRY(store_integer(
        store, "SELECT 1 FROM files CROSS JOIN file_labels ON file_id = id WHERE image_id = ? AND label = ?",
        pair, &is_derived, error));
    if (is_derived)
        TRY(store_run(store,
                      "DELETE FROM file_labels WHERE file_id IN (SELECT id FROM files WHERE image_id = ?) "
                      "AND label = ?",
                      pair, error));
    *had_it = *had_it || is_derived;
    return *had_it ? store_run(store, "INSERT OR IGNORE INTO removed_labels VALUES (?, ?)", pair, error)
                   : STIPPLE_OK;
}

stipple_status store_offer_label(struct store *store, int64_t image_id, const char *label,
                                 stipple_error *error)
{
    return run_on_tidy_label(
        store,
        "INSERT OR IGNORE INTO image_labels SELECT ?1, ?2, 'user'"
        " WHERE NOT EXISTS (SELECT 1 FROM removed_labels WHERE image_id = ?1 AND label = ?2)",
        image_id, label, NULL, error);
}

stipple_status store_derive_label(struct store *store, int64_t file_id, const char *label, const char *source,
                                  stipple_error *error)
{
    TRY(run_on_tidy_label(store, "DELETE FROM interim_labels WHERE label = ?2", 0, label, NULL, error));
    return run_on_tidy_label(
        store,
        "INSERT OR IGNORE INTO file_labels SELECT id, coalesce(new_label, ?2), ?3"
        " FROM files LEFT JOIN renamed_labels ON old_label = ?2 WHERE id = ?1 AND NOT EXISTS"
        " (SELECT 1 FROM removed_labels WHERE image_id = files.image_id AND label = coalesce(new_label, ?2))",
        file_id, label, source, error);
}

stipple_status store_clear_derived(struct store *store, int64_t file_id, const char *source,
                                   stipple_error *error)
{
    return store_run(store, "DELETE FROM file_labels WHERE file_id = ? AND source = ?",
                     ARGS(INTEGER(file_id), TEXT(source)), error);
}

stipple_status store_repeat_removals(struct store *store, int64_t from_image, int64_t to_image,
                                     stipple_error *error)
{
    return store_run(store,
                     "DELETE FROM image_labels WHERE image_id = ?2"
                     " AND label IN (SELECT label FROM removed_labels WHERE image_id = ?1)"
                     " AND NOT EXISTS (SELECT 1 FROM files WHERE image_id = ?2 LIMIT 1 OFFSET 1)",
                     ARGS(INTEGER(from_image), INTEGER(to_image)), error);
}

stipple_status store_copy_labels(struct store *store, int64_t from_image, int64_t to_image,
                                 stipple_error *error)
{
    static const char *const steps[] = {
        "INSERT OR IGNORE INTO image_labels SELECT ?2, label, source FROM image_labels WHERE image_id = ?1",
        "INSERT OR IGNORE INTO acceptances SELECT ?2, label, model, confidence FROM acceptances"
        " WHERE image_id = ?1",
        "INSERT OR IGNORE INTO removed_labels SELECT ?2, label FROM removed_labels WHERE image_id = ?1",
        "DELETE FROM removed_labels WHERE image_id = ?2"
        " AND label IN (SELECT label FROM image_labels WHERE image_id = ?2)",
        "DELETE FROM file_labels WHERE file_id IN (SELECT id FROM files WHERE image_id = ?2)"
        " AND label IN (SELECT label FROM removed_labels WHERE image_id = ?2)",
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        TRY(store_run(store, steps[i], ARGS(INTEGER(from_image), INTEGER(to_image)), error));
    return STIPPLE_OK;
}

stipple_status store_rename_label(struct store *store, const char *old_label, const char *new_label,
                                  uint64_t *images, stipple_error *error)
{
    static const char *const steps[] = {
        "INSERT OR IGNORE INTO interim_labels SELECT ?2, ?1"
        " WHERE NOT EXISTS (SELECT 1 FROM file_labels WHERE label = ?2)"
        " AND NOT EXISTS (SELECT 1 FROM renamed_labels WHERE old_label = ?2)",
        "DELETE FROM removed_labels WHERE label = ?2"
        " AND image_id IN (SELECT image_id FROM photo_labels WHERE label = ?1)",
        "INSERT OR IGNORE INTO removed_labels SELECT image_id, ?2 FROM removed_labels AS removed"
        " WHERE label = ?1 AND NOT EXISTS"
        " (SELECT 1 FROM photo_labels WHERE image_id = removed.image_id AND label IN (?1, ?2))",
        /* The old name may be given to another label next. */
        "DELETE FROM removed_labels AS old WHERE label = ?1 AND ?1 <> ?2"
        " AND EXISTS (SELECT 1 FROM removed_labels WHERE image_id = old.image_id AND label = ?2)",
        "UPDATE OR REPLACE image_labels SET label = ?2 WHERE label = ?1",
        "UPDATE OR REPLACE file_labels SET label = ?2 WHERE label = ?1",
        "UPDATE renamed_labels SET new_label = ?2 WHERE new_label = ?1",
        "INSERT OR IGNORE INTO renamed_labels VALUES (?1, ?2)",
        /* By the last step of a swap, the first label's name is in use again. */
        "DELETE FROM renamed_labels WHERE old_label = ?1 AND new_label = ?2 AND EXISTS"
        " (SELECT 1 FROM photo_labels WHERE label = (SELECT former FROM interim_labels WHERE label = ?1))",
        "DELETE FROM interim_labels WHERE label = ?1 AND label <> ?2",
        "DELETE FROM renamed_labels WHERE old_label = new_label AND old_label IN (?1, ?2)",
        "UPDATE roots SET labels = trim(replace(char(10) || labels || char(10), char(10) || ?1 || char(10),"
        " char(10) || ?2 || char(10)), char(10)) WHERE labels IS NOT NULL",
    };
    int64_t count = 0;
    TRY(store_integer(store, "SELECT count(DISTINCT image_id) FROM photo_labels WHERE label = ?",
                      ARGS(TEXT(old_label)), &count, error));
    *images = (uint64_t)count;
    for (size_t i = 0; count > 0 && i < COUNT_OF(steps); i++)
        TRY(store_run(store, steps[i], ARGS(TEXT(old_label), TEXT(new_label)), error));
    return STIPPLE_OK;
}

stipple_status store_visit_labels(struct store *store, const struct selection *selection,
                                  stipple_label_visitor *visit, void *context, stipple_error *error)
{
    struct rows rows = store_select(store, "SELECT label, file_id FROM photo_labels GROUP BY 1, 2 ORDER BY 1",
                                    NO_ARGS, error);
    struct buffer counted = {0};
    uint64_t photos = 0;
    while (rows_next(&rows)) {
        const char *label = rows_text(&rows, 0);
        if (!selection_has_file(selection, rows_integer(&rows, 1)))
            continue;
        if (counted.bytes && strcmp(label, (const char *)counted.bytes) != 0) {
            rows.status = visit(context, (const char *)counted.bytes, photos, error);
            photos = counted.size = 0;
        }
        if (photos++ == 0 && rows.status == STIPPLE_OK)
            rows.status = buffer_append(&counted, label, strlen(label) + 1, error);
    }
    stipple_status status = rows_finish(&rows);
    if (status == STIPPLE_OK && photos > 0)
        status = visit(context, (const char *)counted.bytes, photos, error);
    buffer_release(&counted);
    return status;
}

stipple_status store_visit_rules(struct store *store, stipple_rule_visitor *visit, void *context,
                                 stipple_error *error)
{
    struct rows rows =
        store_select(store, "SELECT old_label, new_label FROM renamed_labels ORDER BY 1", NO_ARGS, error);
    while (rows_next(&rows))
        rows.status = visit(context, rows_text(&rows, 0), rows_text(&rows, 1), error);
    return rows_finish(&rows);
}

stipple_status store_drop_rule(struct store *store, const char *old_label, stipple_error *error)
{
    /* Otherwise each file would keep the new name until it happened to be read. */
    TRY(run_on_tidy_label(store,
                          "UPDATE files SET changed = -1 WHERE id IN (SELECT file_id FROM renamed_labels"
                          " JOIN file_labels ON label = new_label WHERE old_label = ?2)",
                          0, old_label, NULL, error));
    TRY(run_on_tidy_label(
        store,
        "INSERT OR IGNORE INTO removed_labels SELECT image_id, ?2 FROM renamed_labels"
        " JOIN removed_labels AS removed ON label = new_label WHERE old_label = ?2 AND NOT EXISTS"
        " (SELECT 1 FROM photo_labels WHERE image_id = removed.image_id AND label = ?2)",
        0, old_label, NULL, error));
    TRY(run_on_tidy_label(store, "DELETE FROM renamed_labels WHERE old_label = ?2", 0, old_label, NULL,
                          error));
    return store_changes(store) > 0 ? STIPPLE_OK
                                    : FAIL(error, STIPPLE_NOT_FOUND, "no rule renames '%s'", old_label);
}
