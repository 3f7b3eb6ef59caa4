/* What a person has decided about copies: pictures that differ, files taken out of a group, and keepers. */
#include "db/catalogue.h"
#include "db/statement.h"

#include <stipple/dupes.h>

#include <string.h>

static stipple_status add_decision(struct store *store, const struct id_list *images, stipple_error *error)
{
    int64_t decision;
    TRY(store_integer(store, "SELECT coalesce(max(decision), 0) + 1 FROM not_copies", NO_ARGS, &decision,
                      error));
    for (size_t i = 0; i < images->count; i++) {
        TRY(store_run(store, "INSERT INTO not_copies SELECT ?, id FROM images WHERE id = ?",
                      ARGS(INTEGER(decision), INTEGER(images->items[i])), error));
        if (store_changes(store) == 0)
            return FAIL(error, STIPPLE_NOT_FOUND, "no image has the id %lld", (long long)images->items[i]);
    }
    return STIPPLE_OK;
}

/* With a `keeper_id` of 0, takes the file out of its group. */
static stipple_status put_choice(struct store *store, int64_t file_id, int64_t keeper_id,
                                 stipple_error *error)
{
    /* What was given up for a file is not given up for whatever replaces it. */
    if (keeper_id != file_id)
        TRY(store_run(store, "DELETE FROM copy_choices WHERE keeper_id = ?", ARGS(INTEGER(file_id)), error));
    return store_run(store, "REPLACE INTO copy_choices SELECT id, nullif(?2, 0) FROM files WHERE id = ?1",
                     ARGS(INTEGER(file_id), INTEGER(keeper_id)), error);
}

static stipple_status drop_decisions(struct store *store, int64_t image_id, stipple_error *error)
{
    TRY(store_run(store,
                  "WITH its_files AS (SELECT id FROM files WHERE image_id = ?)"
                  " DELETE FROM copy_choices WHERE file_id IN its_files OR keeper_id IN its_files",
                  ARGS(INTEGER(image_id)), error));
    return store_run(store, "DELETE FROM not_copies WHERE image_id = ?", ARGS(INTEGER(image_id)), error);
}

stipple_status stipple_dupes_separate(stipple_catalogue *catalogue, const int64_t *image_ids, size_t count,
                                      stipple_error *error)
{
    TRY(store_begin(&catalogue->store, error));
    struct id_list images = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
        status = id_list_add(&images, image_ids[i], error);
    id_list_sort(&images);
    if (status == STIPPLE_OK && images.count < 2)
        status = FAIL(error, STIPPLE_INVALID, "name two different pictures; exact copies are one picture");
    if (status == STIPPLE_OK)
        status = add_decision(&catalogue->store, &images, error);
    id_list_release(&images);
    return store_end(&catalogue->store, status, error);
}

stipple_status stipple_dupes_take_out(stipple_catalogue *catalogue, const stipple_filter *filter,
                                      stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct selection selection;
    TRY(store_begin(store, error));
    stipple_status status = selection_make(store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = selection_list_everything(store, &selection, error);
    for (size_t i = 0; i < selection.files.count && status == STIPPLE_OK; i++)
        status = put_choice(store, selection.files.items[i], 0, error);
    selection_release(&selection);
    return store_end(store, status, error);
}

bool stipple_dupes_can_give_up(const stipple_copy *copy)
{
    return copy->role != STIPPLE_ABSENT && copy->role != STIPPLE_CHANGED && !copy->is_raw_or_mate;
}

stipple_status stipple_dupes_choose(stipple_catalogue *catalogue, const stipple_group *group, size_t index,
                                    stipple_error *error)
{
    if (index >= group->count)
        return FAIL(error, STIPPLE_INVALID, "the group has no copy %zu", index);
    const stipple_copy *keeper = &group->copies[index];
    if (keeper->role == STIPPLE_ABSENT || keeper->role == STIPPLE_CHANGED)
        return FAIL(error, STIPPLE_INVALID, "%s: it is not on the disk as it was indexed", keeper->path);
    TRY(store_begin(&catalogue->store, error));
    stipple_status status = put_choice(&catalogue->store, keeper->file_id, keeper->file_id, error);
    for (const stipple_copy *copy = group->copies; copy < group->copies + group->count; copy++)
        if (status == STIPPLE_OK && copy != keeper && stipple_dupes_can_give_up(copy))
            status = put_choice(&catalogue->store, copy->file_id, keeper->file_id, error);
    return store_end(&catalogue->store, status, error);
}

stipple_status stipple_dupes_decisions_each(stipple_catalogue *catalogue, stipple_decision_visitor *visit,
                                            void *context, stipple_error *error)
{
    static const char *const kinds[] = {"not copies", "taken out", "chosen"};
    struct rows rows = store_select(
        &catalogue->store,
        "SELECT 0, decision, 0, path FROM not_copies JOIN files USING (image_id)"
        " WHERE decision IN (SELECT decision FROM not_copies GROUP BY 1 HAVING count(*) > 1)"
        " UNION ALL SELECT 1 + (keeper_id NOT NULL), coalesce(keeper_id, id), keeper_id <> id, path"
        " FROM copy_choices JOIN files ON id = file_id"
        " WHERE keeper_id IS NULL OR keeper_id IN (SELECT file_id FROM copy_choices) ORDER BY 1, 2, 3, 4",
        NO_ARGS, error);
    struct text_list paths = {0};
    for (int64_t kind = 0, decision = 0, has_row = true; has_row;) {
        has_row = rows_next(&rows);
        if (paths.count > 0 && rows.status == STIPPLE_OK &&
            (!has_row || rows_integer(&rows, 0) != kind || rows_integer(&rows, 1) != decision)) {
            rows.status = visit(context, kinds[kind], (const char *const *)paths.items, paths.count, error);
            text_list_release(&paths);
        }
        if (has_row && rows.status == STIPPLE_OK) {
            kind = rows_integer(&rows, 0);
            decision = rows_integer(&rows, 1);
            rows.status = text_list_add(&paths, rows_text(&rows, 3), strlen(rows_text(&rows, 3)), error);
        }
    }
    text_list_release(&paths);
    return rows_finish(&rows);
}

stipple_status stipple_dupes_reconsider(stipple_catalogue *catalogue, const int64_t *image_ids, size_t count,
                                        stipple_error *error)
{
    TRY(store_begin(&catalogue->store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
        status = drop_decisions(&catalogue->store, image_ids[i], error);
    return store_end(&catalogue->store, status, error);
}
