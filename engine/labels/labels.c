/* Adding, removing, renaming and listing labels. */
#include <stipple/labels.h>

#include "base/text.h"
#include "db/catalogue.h"
#include "db/label_rules.h"
#include "db/selection.h"
#include "db/statement.h"
#include "labels/labels.h"

#include <stipple/limits.h>

#include <stdlib.h>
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

stipple_status label_give(struct store *store, int64_t image_id, const char *label, bool *is_new,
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

/* Removes the label from the image and all its files, and records that so that no rescan brings it back. */
static stipple_status take_label(struct store *store, int64_t image_id, const char *label, bool *had_it,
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

stipple_status label_offer(struct store *store, int64_t image_id, const char *label, stipple_error *error)
{
    return run_on_tidy_label(
        store,
        "INSERT OR IGNORE INTO image_labels SELECT ?1, ?2, 'user'"
        " WHERE NOT EXISTS (SELECT 1 FROM removed_labels WHERE image_id = ?1 AND label = ?2)",
        image_id, label, NULL, error);
}

stipple_status label_derive(struct store *store, int64_t file_id, const char *label, const char *source,
                            stipple_error *error)
{
    if (stipple_label_check(label, NULL) != STIPPLE_OK)
        return STIPPLE_OK;
    TRY(run_on_tidy_label(store, "DELETE FROM interim_labels WHERE label = ?2", 0, label, NULL, error));
    return run_on_tidy_label(
        store,
        "INSERT OR IGNORE INTO file_labels SELECT id, coalesce(new_label, ?2), ?3"
        " FROM files LEFT JOIN renamed_labels ON old_label = ?2 WHERE id = ?1 AND NOT EXISTS"
        " (SELECT 1 FROM removed_labels WHERE image_id = files.image_id AND label = coalesce(new_label, ?2))",
        file_id, label, source, error);
}

stipple_status labels_clear_derived(struct store *store, int64_t file_id, const char *source,
                                    stipple_error *error)
{
    return store_run(store, "DELETE FROM file_labels WHERE file_id = ? AND source = ?",
                     ARGS(INTEGER(file_id), TEXT(source)), error);
}

stipple_status labels_repeat_removals(struct store *store, int64_t from_image, int64_t to_image,
                                      stipple_error *error)
{
    return store_run(store,
                     "DELETE FROM image_labels WHERE image_id = ?2"
                     " AND label IN (SELECT label FROM removed_labels WHERE image_id = ?1)"
                     " AND NOT EXISTS (SELECT 1 FROM files WHERE image_id = ?2 LIMIT 1 OFFSET 1)",
                     ARGS(INTEGER(from_image), INTEGER(to_image)), error);
}

stipple_status labels_copy(struct store *store, int64_t from_image, int64_t to_image, stipple_error *error)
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

static stipple_status rename_everywhere(struct store *store, const char *old_label, const char *new_label,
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

static stipple_status visit_counts(struct store *store, const struct selection *selection,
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

static stipple_status drop_rule(struct store *store, const char *old_label, stipple_error *error)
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

/* Takes one label from an image and gives it another, where it had the first. Either may be NULL. */
static stipple_status change_image(struct store *store, int64_t image_id, const char *taken,
                                   const char *given, uint64_t *changed, stipple_error *error)
{
    bool had_it = false, is_new = false;
    if (taken)
        TRY(take_label(store, image_id, taken, &had_it, error));
    if (given && (had_it || !taken))
        TRY(label_give(store, image_id, given, &is_new, error));
    *changed += had_it || is_new;
    return STIPPLE_OK;
}

/* A condition can take long, so the photos are chosen before other programs are shut out. */
static stipple_status choose_and_begin(struct store *store, const stipple_filter *filter,
                                       struct selection *selection, stipple_error *error)
{
    TRY(store_begin_read(store, error));
    TRY(store_end(store, selection_make(store, filter, selection, error), error));
    return store_begin(store, error);
}

static stipple_status change_chosen(struct store *store, struct selection *selection, const char *taken,
                                    const char *given, uint64_t *changed, stipple_error *error)
{
    if (taken && given && selection->is_everything)
        return rename_everywhere(store, taken, given, changed, error);
    TRY(selection_list_everything(store, selection, error));
    for (size_t i = 0; i < selection->images.count; i++)
        TRY(change_image(store, selection->images.items[i], taken, given, changed, error));
    return STIPPLE_OK;
}

static stipple_status change(stipple_catalogue *catalogue, const char *taken, const char *given,
                             const stipple_filter *filter, uint64_t *images, stipple_error *error)
{
    struct store *store = &catalogue->store;
    if (given)
        TRY(stipple_label_check(given, error));
    uint64_t changed = 0;
    struct selection selection = {0};
    char *stored = NULL;
    stipple_status status = taken ? store_resolve_label(store, taken, &stored, error) : STIPPLE_OK;
    if (status == STIPPLE_OK)
        status = choose_and_begin(store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = store_end(store, change_chosen(store, &selection, stored, given, &changed, error), error);
    free(stored);
    selection_release(&selection);
    if (images)
        *images = changed;
    return status;
}

stipple_status stipple_label_add(stipple_catalogue *catalogue, const char *label,
                                 const stipple_filter *filter, uint64_t *images, stipple_error *error)
{
    return change(catalogue, NULL, label, filter, images, error);
}

stipple_status stipple_label_remove(stipple_catalogue *catalogue, const char *label,
                                    const stipple_filter *filter, uint64_t *images, stipple_error *error)
{
    return change(catalogue, label, NULL, filter, images, error);
}

stipple_status stipple_label_rename(stipple_catalogue *catalogue, const char *old_label,
                                    const char *new_label, const stipple_filter *filter, uint64_t *images,
                                    stipple_error *error)
{
    char *tidy = text_tidied(new_label);
    const stipple_status status =
        tidy ? change(catalogue, old_label, tidy, filter, images, error) : FAIL_NO_MEMORY(error);
    free(tidy);
    return status;
}

stipple_status stipple_labels_each(stipple_catalogue *catalogue, const stipple_filter *filter,
                                   stipple_label_visitor *visit, void *context, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    struct selection selection;
    stipple_status status = selection_make(&catalogue->store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = visit_counts(&catalogue->store, &selection, visit, context, error);
    selection_release(&selection);
    return store_end(&catalogue->store, status, error);
}

stipple_status stipple_label_rules_each(stipple_catalogue *catalogue, stipple_rule_visitor *visit,
                                        void *context, stipple_error *error)
{
    struct rows rows = store_select(
        &catalogue->store, "SELECT old_label, new_label FROM renamed_labels ORDER BY 1", NO_ARGS, error);
    while (rows_next(&rows))
        rows.status = visit(context, rows_text(&rows, 0), rows_text(&rows, 1), error);
    return rows_finish(&rows);
}

stipple_status stipple_label_rule_drop(stipple_catalogue *catalogue, const char *old_label,
                                       stipple_error *error)
{
    TRY(store_begin(&catalogue->store, error));
    return store_end(&catalogue->store, drop_rule(&catalogue->store, old_label, error), error);
}

stipple_status stipple_labels_unplaced_each(stipple_catalogue *catalogue, stipple_unplaced_visitor *visit,
                                            void *context, stipple_error *error)
{
    struct rows rows = store_select(
        &catalogue->store, "SELECT DISTINCT image_id, path, label FROM unplaced_labels ORDER BY 2, 1, 3",
        NO_ARGS, error);
    while (rows_next(&rows))
        rows.status = visit(context, rows_integer(&rows, 0), rows_text(&rows, 1), rows_text(&rows, 2), error);
    return rows_finish(&rows);
}

/* Gives a file's image the unplaced labels of `image_id`, or if that is 0, those left at its path. */
static stipple_status attach_to_file(struct store *store, int64_t file_id, int64_t image_id, uint64_t *images,
                                     stipple_error *error)
{
    /* Of several pictures that one file has held, the last is meant. */
    int64_t from = 0, to = 0;
    TRY(store_integer(store,
                      image_id
                          ? "SELECT image_id FROM unplaced_labels WHERE image_id = ?"
                          : "SELECT o.image_id FROM files AS f CROSS JOIN overwrites AS o USING (path)"
                            " WHERE f.id = ? AND NOT is_carried AND EXISTS"
                            " (SELECT 1 FROM unplaced_labels WHERE image_id = o.image_id) ORDER BY o.id DESC",
                      ARGS(INTEGER(image_id ? image_id : file_id)), &from, error));
    if (from == 0)
        return STIPPLE_OK;
    TRY(store_integer(store, "SELECT image_id FROM files WHERE id = ?", ARGS(INTEGER(file_id)), &to, error));
    TRY(labels_copy(store, from, to, error));
    ++*images;
    return store_run(store,
                     "INSERT INTO overwrites (image_id, path, new_image_id, is_edit, is_carried)"
                     " SELECT ?, path, image_id, 1, 1 FROM files WHERE id = ?",
                     ARGS(INTEGER(from), INTEGER(file_id)), error);
}

static stipple_status attach(struct store *store, struct selection *selection, int64_t image_id,
                             uint64_t *images, stipple_error *error)
{
    TRY(selection_list_everything(store, selection, error));
    if (image_id != 0 && selection->images.count != 1)
        return FAIL(error, STIPPLE_INVALID, "choose one photo to take that picture's labels");
    for (size_t i = 0; i < selection->files.count; i++)
        TRY(attach_to_file(store, selection->files.items[i], image_id, images, error));
    if (image_id != 0 && *images == 0)
        return FAIL(error, STIPPLE_NOT_FOUND, "image %lld has no unplaced labels", (long long)image_id);
    return STIPPLE_OK;
}

stipple_status stipple_labels_attach(stipple_catalogue *catalogue, const stipple_filter *filter,
                                     int64_t image_id, uint64_t *images, stipple_error *error)
{
    struct store *store = &catalogue->store;
    uint64_t changed = 0;
    struct selection selection = {0};
    stipple_status status = choose_and_begin(store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = store_end(store, attach(store, &selection, image_id, &changed, error), error);
    selection_release(&selection);
    if (images)
        *images = changed;
    return status;
}

stipple_status labels_count_unplaced(struct store *store, uint64_t *labels, stipple_error *error)
{
    int64_t count = 0;
    TRY(store_integer(store, "SELECT count(*) FROM (SELECT DISTINCT image_id, label FROM unplaced_labels)",
                      NO_ARGS, &count, error));
    *labels = (uint64_t)count;
    return STIPPLE_OK;
}
