/* Undoing a change of labels. */
#include <stipple/labels.h>

#include "base/text.h"
#include "db/catalogue.h"
#include "db/label_rules.h"
#include "db/selection.h"
#include "db/statement.h"

#include <stdlib.h>
#include <string.h>

/*
 * A state is a JSON array with a [file id, source] for each row. A person's label has no file, and a removal
 * has no source.
 */

#define ITS_FILES "(SELECT id FROM files WHERE image_id = ?1)"

static stipple_status save_state(struct store *store, int64_t image_id, const char *label,
                                 struct text_list *states, stipple_error *error)
{
    struct rows rows =
        store_select(store,
                     "SELECT json_group_array(json_array(file_id, source)) FROM"
                     " (SELECT file_id, source FROM file_labels WHERE file_id IN " ITS_FILES " AND label = ?2"
                     " UNION ALL SELECT NULL, source FROM image_labels WHERE image_id = ?1 AND label = ?2"
                     " UNION ALL SELECT NULL, NULL FROM removed_labels WHERE image_id = ?1 AND label = ?2)",
                     ARGS(INTEGER(image_id), TEXT(label)), error);
    if (rows_next(&rows))
        rows.status = text_list_add(states, rows_text(&rows, 0), strlen(rows_text(&rows, 0)), error);
    return rows_finish(&rows);
}

#define SAVED_ROWS                                                                                           \
    "(SELECT value ->> 0 AS file_id, value ->> 1 AS source FROM images, json_each(?3) WHERE images.id = ?1)"

static stipple_status restore_state(struct store *store, int64_t image_id, const char *label,
                                    const char *state, stipple_error *error)
{
    static const char *const clearing[] = {
        "DELETE FROM file_labels WHERE file_id IN " ITS_FILES " AND label = ?2",
        "DELETE FROM image_labels WHERE image_id = ?1 AND label = ?2",
        "DELETE FROM removed_labels WHERE image_id = ?1 AND label = ?2",
    };
    static const char *const restoring[] = {
        "INSERT INTO file_labels SELECT file_id, ?2, source FROM " SAVED_ROWS " WHERE file_id IN " ITS_FILES,
        "INSERT INTO image_labels SELECT ?1, ?2, source FROM " SAVED_ROWS
        " WHERE file_id IS NULL AND source NOT NULL",
        "INSERT INTO removed_labels SELECT ?1, ?2 FROM " SAVED_ROWS " WHERE source IS NULL",
    };
    for (size_t i = 0; i < COUNT_OF(clearing); i++) {
        TRY(store_run(store, clearing[i], ARGS(INTEGER(image_id), TEXT(label)), error));
        TRY(store_run(store, restoring[i], ARGS(INTEGER(image_id), TEXT(label), TEXT(state)), error));
    }
    return STIPPLE_OK;
}

struct stipple_label_snapshot {
    char *label;
    struct selection chosen;
    struct text_list states; /* one for each chosen image */
};

static stipple_status save(struct store *store, const char *label, const stipple_filter *filter,
                           stipple_label_snapshot *snapshot, stipple_error *error)
{
    TRY(store_resolve_label(store, label, &snapshot->label, error));
    TRY(selection_make(store, filter, &snapshot->chosen, error));
    TRY(selection_list_everything(store, &snapshot->chosen, error));
    for (size_t i = 0; i < snapshot->chosen.images.count; i++)
        TRY(save_state(store, snapshot->chosen.images.items[i], snapshot->label, &snapshot->states, error));
    return STIPPLE_OK;
}

stipple_status stipple_label_snapshot_take(stipple_catalogue *catalogue, const char *label,
                                           const stipple_filter *filter, stipple_label_snapshot **snapshot,
                                           stipple_error *error)
{
    struct store *store = &catalogue->store;
    *snapshot = calloc(1, sizeof **snapshot);
    stipple_status status = *snapshot ? store_begin_read(store, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = store_end(store, save(store, label, filter, *snapshot, error), error);
    if (status != STIPPLE_OK) {
        stipple_label_snapshot_destroy(*snapshot);
        *snapshot = NULL;
    }
    return status;
}

stipple_status stipple_label_snapshot_restore(stipple_catalogue *catalogue,
                                              const stipple_label_snapshot *snapshot, stipple_error *error)
{
    TRY(store_begin(&catalogue->store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; status == STIPPLE_OK && i < snapshot->states.count; i++)
        status = restore_state(&catalogue->store, snapshot->chosen.images.items[i], snapshot->label,
                               snapshot->states.items[i], error);
    return store_end(&catalogue->store, status, error);
}

void stipple_label_snapshot_destroy(stipple_label_snapshot *snapshot)
{
    if (!snapshot)
        return;
    free(snapshot->label);
    selection_release(&snapshot->chosen);
    text_list_release(&snapshot->states);
    free(snapshot);
}
