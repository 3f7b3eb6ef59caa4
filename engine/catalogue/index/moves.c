/* Following files and folders to their new places. */
#include "catalogue/index/disk.h"
#include "catalogue/index/scan.h"
#include "store/selection.h"

#include <stdlib.h>
#include <string.h>

struct departures {
    const struct rules *rules;
    struct id_list files;
};

/* A copy whose twin is on an unplugged disk has not moved, unless it is the very same file. */
static stipple_status note_if_gone(void *context, const struct departure *departure, stipple_error *error)
{
    struct departures *departures = context;
    const stipple_state state = disk_state(departures->rules, departure->path, false);
    if (state == STIPPLE_MISSING || (state == STIPPLE_OFFLINE && departure->has_same_inode))
        return id_list_add(&departures->files, departure->file_id, error);
    return STIPPLE_OK;
}

static stipple_status complete_moves(struct scan *scan, const struct id_list *files, stipple_error *error)
{
    for (size_t i = 0; i < files->count; i++) {
        int64_t arrival = 0;
        TRY(scan_complete_move(scan->store, files->items[i], &arrival, error));
        scan->counts.moved += arrival != 0;
        scan->counts.added -= id_list_has(&scan->added_arrivals, arrival);
    }
    return scan_clear_arrivals(scan->store, error);
}

stipple_status scan_settle_moves(struct scan *scan, stipple_error *error)
{
    struct departures departures = {.rules = &scan->rules};
    stipple_status status = scan_visit_departures(scan->store, note_if_gone, &departures, error);
    if (status == STIPPLE_OK && (status = store_begin(scan->store, error)) == STIPPLE_OK)
        status = store_end(scan->store, complete_moves(scan, &departures.files, error), error);
    id_list_release(&departures.files);
    return status;
}

static stipple_status set_state_from_disk(void *context, const struct placed_file *file, stipple_error *error)
{
    struct stat status;
    return store_set_file_state(
        context, file->id, disk_stat(file->path, &status) == 0 ? STIPPLE_PRESENT : STIPPLE_OFFLINE, error);
}

static stipple_status relocate(struct store *store, const char *old_folder, const char *new_folder,
                               uint64_t *files, stipple_error *error)
{
    if (strcmp(old_folder, "/") == 0 || strcmp(new_folder, "/") == 0)
        return FAIL(error, STIPPLE_INVALID, "relocate the folders under /, not / itself");
    TRY(store_relocate(store, old_folder, new_folder, files, error));
    if (*files == 0)
        return FAIL(error, STIPPLE_NOT_FOUND, "%s: no catalogued photo is under this folder", old_folder);
    return store_visit_files_under(store, new_folder, -1, set_state_from_disk, store, error);
}

stipple_status stipple_relocate(stipple_catalogue *catalogue, const char *old_folder, const char *new_folder,
                                uint64_t *files, stipple_error *error)
{
    struct store *store = &catalogue->store;
    char *old_text = NULL, *new_text = NULL;
    TRY(store_begin_bulk(store, error));
    stipple_status status = store_resolve_path(store, old_folder, &old_text, error);
    if (status == STIPPLE_OK)
        status = store_resolve_path(store, new_folder, &new_text, error);
    if (status == STIPPLE_OK)
        status = relocate(store, old_text, new_text, files, error);
    free(old_text);
    free(new_text);
    return store_end_bulk(store, status, error);
}
