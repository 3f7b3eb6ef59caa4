#include <stipple/labels.h>

#include "db/catalogue.h"
#include "db/selection.h"
#include "labels/labels_sql.h"
#include "labels/undo_sql.h"

#include <stdlib.h>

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
        TRY(store_save_label_state(store, snapshot->chosen.images.items[i], snapshot->label,
                                   &snapshot->states, error));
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
        status = store_restore_label_state(&catalogue->store, snapshot->chosen.images.items[i],
                                           snapshot->label, snapshot->states.items[i], error);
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
