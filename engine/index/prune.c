#include "index/prune_sql.h"

#include "db/catalogue.h"
#include "db/files.h"
#include "db/selection.h"
#include "index/disk.h"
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
    int64_t image_id; /* being visited */
    size_t its_files; /* the last of `files` that are this image's */
};

static bool is_unwanted(const struct plan *plan, const struct prune_candidate *file)
{
    if (!selection_has_file(&plan->selection, file->file_id))
        return false;
    if (plan->options->forget)
        return true;
    /* It may have come back since the last scan. */
    struct stat status;
    return (file->state == STIPPLE_MISSING || plan->options->offline) && disk_stat(file->path, &status) != 0;
}

static stipple_status consider(void *context, const struct prune_candidate *file, stipple_error *error)
{
    struct plan *plan = context;
    if (file->image_id != plan->image_id)
        plan->its_files = 0;
    plan->image_id = file->image_id;
    if (!is_unwanted(plan, file))
        return STIPPLE_OK;

    const bool is_last = (int64_t)++plan->its_files == file->file_count;
    if (is_last && file->is_labelled && !plan->options->labelled) {
        plan->spared++;
        return STIPPLE_OK;
    }
    TRY(id_list_add(&plan->files, file->file_id, error));
    return is_last ? id_list_add(&plan->images, file->image_id, error) : STIPPLE_OK;
}

static stipple_status make_plan(struct store *store, struct plan *plan, stipple_error *error)
{
    TRY(selection_make(store, &plan->options->filter, &plan->selection, error));
    if (plan->options->forget && plan->selection.is_everything)
        return FAIL(error, STIPPLE_INVALID, "choose the photos to forget");
    TRY(store_visit_prunable(store, plan->options->forget, consider, plan, error));
    if (!plan->selection.is_everything)
        return STIPPLE_OK;
    if (plan->options->labelled)
        TRY(labels_count_unplaced(store, &plan->unplaced, error));
    return store_list_fileless(store, plan->options->labelled, &plan->images, error);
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

static stipple_status carry_out(struct store *store, const struct plan *plan, stipple_error *error)
{
    const stipple_filter *filter = &plan->options->filter;
    const bool forgets_paths = plan->options->forget && !filter->where && !filter->label &&
                               !filter->image_ids && !filter->taken_from && !filter->taken_to &&
                               !filter->unlabelled;
    for (size_t i = 0; forgets_paths && i < filter->path_count; i++) {
        char *path;
        TRY(store_resolve_path(store, filter->paths[i], &path, error));
        const stipple_status status = store_forget_path(store, path, error);
        free(path);
        TRY(status);
    }
    for (size_t i = 0; i < plan->files.count; i++)
        TRY(store_delete_file(store, plan->files.items[i], error));
    for (size_t i = 0; i < plan->images.count; i++)
        TRY(store_delete_image(store, plan->images.items[i], error));
    return store_delete_empty_folders(store, error);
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
        status = carry_out(store, &plan, error);
    plan_release(&plan);
    TRY(store_end_bulk(store, status, error));
    return stipple_search_pack(catalogue, error);
}
