/*
 * Pruning: deleting the rows of files that are gone or are to be forgotten, and of the images that this
 * leaves without a file. The preview and the deletion make the same plan.
 */
#include "db/catalogue.h"
#include "db/files.h"
#include "db/statement.h"
#include "labels/labels.h"

#include <stipple/search.h>
#include <stipple/upkeep.h>

#include <stdlib.h>

struct plan {
    const stipple_prune_options *options;
    struct selection selection;
    struct id_list files;
    struct id_list images;
    uint64_t spared;
    uint64_t unplaced;
};

static bool is_unwanted(const struct plan *plan, int64_t file_id, const char *path, stipple_state state)
{
    if (!selection_has_file(&plan->selection, file_id))
        return false;
    if (plan->options->forget)
        return true;
    /* It may have come back since the last scan. */
    struct stat status;
    return (state == STIPPLE_MISSING || plan->options->offline) && disk_stat(path, &status) != 0;
}

/* An image goes with its last file. That file is spared if a person labelled the image. */
static stipple_status plan_files(struct store *store, struct plan *plan, stipple_error *error)
{
    static const char sql[] = "SELECT id, image_id, path, " SQL_STATE
                              ", image_id IN (SELECT image_id FROM image_labels), file_count"
                              " FROM (SELECT image_id, count(*) AS file_count FROM files GROUP BY image_id)"
                              " JOIN files USING (image_id)"
                              " WHERE ? OR (state <> 'present' AND origin = 'file') ORDER BY image_id, id";
    struct rows rows = store_select(store, sql, ARGS(INTEGER(plan->options->forget)), error);
    for (int64_t image_id = 0, files_left = 0; rows_next(&rows);) {
        if (rows_integer(&rows, 1) != image_id)
            files_left = rows_integer(&rows, 5);
        image_id = rows_integer(&rows, 1);
        const int64_t file_id = rows_integer(&rows, 0);
        if (!is_unwanted(plan, file_id, rows_text(&rows, 2), (stipple_state)rows_integer(&rows, 3)))
            continue;
        const bool is_last = --files_left == 0, is_labelled = rows_integer(&rows, 4);
        if (is_last && is_labelled && !plan->options->labelled) {
            plan->spared++;
            continue;
        }
        rows.status = id_list_add(&plan->files, file_id, error);
        if (is_last && rows.status == STIPPLE_OK)
            rows.status = id_list_add(&plan->images, image_id, error);
    }
    return rows_finish(&rows);
}

static stipple_status make_plan(struct store *store, struct plan *plan, stipple_error *error)
{
    TRY(selection_make(store, &plan->options->filter, &plan->selection, error));
    if (plan->options->forget && plan->selection.is_everything)
        return FAIL(error, STIPPLE_INVALID, "choose the photos to forget");
    TRY(plan_files(store, plan, error));
    if (!plan->selection.is_everything)
        return STIPPLE_OK;
    if (plan->options->labelled)
        TRY(labels_count_unplaced(store, &plan->unplaced, error));
    /* Images that had no file to begin with go too. */
    return store_ids(store,
                     "SELECT id FROM images WHERE id NOT IN (SELECT image_id FROM files)"
                     " AND id NOT IN (SELECT image_id FROM removed_files WHERE holds_image)"
                     " AND (?1 OR (capture_id IS NULL AND id NOT IN (SELECT image_id FROM unplaced_labels)"
                     " AND id NOT IN (SELECT image_id FROM overwrites WHERE is_carried IS NULL)))",
                     ARGS(INTEGER(plan->options->labelled)), &plan->images, error);
}

static void plan_release(struct plan *plan)
{
    selection_release(&plan->selection);
    id_list_release(&plan->files);
    id_list_release(&plan->images);
}

stipple_status stipple_prune_preview(stipple_catalogue *catalogue, const stipple_prune_options *options,
                                     stipple_photo_visitor *visit, void *context,
                                     stipple_prune_counts *counts, stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct plan plan = {.options = options};
    TRY(store_begin_read(store, error));
    stipple_status status = store_end(store, make_plan(store, &plan, error), error);
    if (status == STIPPLE_OK && visit)
        status = store_visit_files(store, &plan.files, visit, context, error);
    *counts = (stipple_prune_counts){plan.files.count, plan.images.count, plan.spared, plan.unplaced};
    plan_release(&plan);
    return status;
}

static stipple_status delete_image(struct store *store, int64_t image_id, stipple_error *error)
{
    /* An image with a copy in the trash is only hidden, so that the removal can still be undone. */
    TRY(store_run(store, "UPDATE removed_files SET holds_image = 1 WHERE image_id = ?",
                  ARGS(INTEGER(image_id)), error));
    if (store_changes(store) > 0)
        return STIPPLE_OK;
    return store_run(store, "DELETE FROM images WHERE id = ?", ARGS(INTEGER(image_id)), error);
}

/* Stops rescanning what is at or under the path, and forgets its problems. */
static stipple_status forget_path(struct store *store, const char *path, stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM roots WHERE " SQL_WITHIN("path", "?1"), ARGS(TEXT(path)), error));
    /*
     * A root above would find it again, so mark it as forgotten. The trimming takes the last name off a path.
     */
    TRY(store_run(store,
                  "WITH RECURSIVE above (path) AS (VALUES (?1), ('/')"
                  " UNION SELECT rtrim(rtrim(path, replace(path, '/', '')), '/') FROM above)"
                  " INSERT INTO roots (path, is_named) SELECT ?1, -1 FROM roots WHERE path IN above LIMIT 1",
                  ARGS(TEXT(path)), error));
    return store_run(store, "DELETE FROM skipped_files WHERE " SQL_WITHIN("path", "?1"), ARGS(TEXT(path)),
                     error);
}

static stipple_status apply_plan(struct store *store, const struct plan *plan, stipple_error *error)
{
    const stipple_filter *filter = &plan->options->filter;
    const bool forgets_paths = plan->options->forget && !filter->where && !filter->label &&
                               !filter->image_ids && !filter->taken_from && !filter->taken_to &&
                               !filter->unlabelled;
    for (size_t i = 0; forgets_paths && i < filter->path_count; i++) {
        char *path;
        TRY(store_resolve_path(store, filter->paths[i], &path, error));
        const stipple_status status = forget_path(store, path, error);
        free(path);
        TRY(status);
    }
    for (size_t i = 0; i < plan->files.count; i++)
        TRY(store_delete_file(store, plan->files.items[i], error));
    for (size_t i = 0; i < plan->images.count; i++)
        TRY(delete_image(store, plan->images.items[i], error));
    return store_run(store,
                     "DELETE FROM folders WHERE id NOT IN (SELECT folder_id FROM files)"
                     " AND id NOT IN (SELECT folder_id FROM skipped_files)",
                     NO_ARGS, error);
}

stipple_status stipple_prune(stipple_catalogue *catalogue, const stipple_prune_options *options,
                             const stipple_prune_counts *previewed, stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct plan plan = {.options = options};
    TRY(store_begin_bulk(store, error));
    stipple_status status = make_plan(store, &plan, error);
    if (status == STIPPLE_OK && previewed &&
        (previewed->photos != plan.files.count || previewed->images != plan.images.count))
        status = FAIL(error, STIPPLE_BUSY, "%s: changed since the preview, so nothing was removed; try again",
                      store_path(store));
    if (status == STIPPLE_OK)
        status = apply_plan(store, &plan, error);
    plan_release(&plan);
    TRY(store_end_bulk(store, status, error));
    return stipple_search_pack(catalogue, error);
}
