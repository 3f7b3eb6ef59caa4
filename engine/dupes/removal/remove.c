/*
 * Removing spares, a batch at a time: confirm them, change the catalogue, move them, and note that they have
 * arrived. The catalogue goes first so that, whenever the work is cut short, it says where to look for each
 * file, and the labels are already on the keepers.
 */
#include "dupes/removal/removal.h"

#include "base/file.h"
#include "base/memory.h"
#include "dupes/keepers/keepers.h"

#include <stipple/search.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_NAME = NAME_MAX - (sizeof TRASH_INFO_SUFFIX - 1),
    LONGEST_EXTENSION = 16
};

struct spare {
    const stipple_group *group;
    const stipple_copy *copy;
    const stipple_copy *keeper;
};

struct stipple_removal {
    stipple_catalogue *catalogue;
    bool edited_too;
    struct spare *spares; /* the exact ones first */
    size_t count;
    size_t capacity;
    char *folder;       /* NULL for the trash */
    size_t shared_size; /* of the folders that all the spares' paths start with, which `folder` stands for */
    int64_t number;
    char top[PATH_MAX]; /* of the file system that `trash` was found for; empty if none */
    struct trash trash;
    struct folder_cache folders; /* as the run found them */
};

struct removal_item {
    const struct spare *spare;
    struct removed_file record;
    char *keeper;
    struct stat keeper_status;
    char *folder_to_skip; /* the folder that it goes to, as text, if a scan could come upon it */
    struct text_list withheld;
    stipple_move_outcome outcome;
    stipple_error reason;
    bool is_recorded;
};

struct batch {
    struct removal_item files[BATCH_FILES];
    struct file_move moves[BATCH_FILES];
    size_t count;
};

static stipple_status gather(stipple_removal *removal, const stipple_dupes *dupes, stipple_role role,
                             stipple_error *error)
{
    for (const stipple_group *group = dupes->groups; group < dupes->groups + dupes->count; group++)
        for (size_t i = 0; i < group->count; i++) {
            const stipple_copy *copy = &group->copies[i];
            if (copy->role != role)
                continue;
            if (!array_reserve(&removal->spares, &removal->capacity, removal->count + 1,
                               sizeof(struct spare)))
                return FAIL_NO_MEMORY(error);
            removal->spares[removal->count++] = (struct spare){group, copy, &group->copies[copy->twin]};
        }
    return STIPPLE_OK;
}

static stipple_status choose_folder(stipple_removal *removal, const char *folder, stipple_error *error)
{
    if (!folder[0])
        return FAIL(error, STIPPLE_INVALID, "the folder for the spares has no name");
    removal->folder = path_absolute(folder);
    char *text = removal->folder ? text_from_path(removal->folder) : NULL;
    bool has_files = false;
    const stipple_status status =
        text ? records_has_files_under(&removal->catalogue->store, text, &has_files, error)
             : FAIL_NO_MEMORY(error);
    free(text);
    TRY(status);
    struct stat found;
    if (stat(removal->folder, &found) == 0 && !S_ISDIR(found.st_mode))
        return FAIL(error, STIPPLE_INVALID, "%s: not a folder", folder);
    if (has_files)
        return FAIL(error, STIPPLE_INVALID, "%s: holds catalogued photos; name another folder for the spares",
                    folder);

    removal->shared_size = SIZE_MAX;
    for (size_t i = 0; i < removal->count; i++) {
        const char *first = removal->spares[0].copy->path, *path = removal->spares[i].copy->path;
        size_t shared = 0;
        for (size_t at = 0; path[at] && path[at] == first[at]; at++)
            shared = path[at] == '/' ? at + 1 : shared;
        removal->shared_size = size_min(removal->shared_size, shared);
    }
    return STIPPLE_OK;
}

stipple_status stipple_removal_create(stipple_catalogue *catalogue, const stipple_dupes *dupes,
                                      const stipple_removal_options *options, stipple_removal **removal,
                                      stipple_error *error)
{
    if (!(*removal = calloc(1, sizeof **removal)))
        return FAIL_NO_MEMORY(error);
    **removal = (stipple_removal){.catalogue = catalogue,
                                  .edited_too = options->edited_too,
                                  .folders = {.mutex = PTHREAD_MUTEX_INITIALIZER}};
    stipple_status status = gather(*removal, dupes, STIPPLE_SPARE_EXACT, error);
    if (status == STIPPLE_OK && options->edited_too)
        status = gather(*removal, dupes, STIPPLE_SPARE_EDITED, error);
    if (status == STIPPLE_OK && options->folder)
        status = choose_folder(*removal, options->folder, error);
    if (status != STIPPLE_OK) {
        stipple_removal_destroy(*removal);
        *removal = NULL;
    }
    return status;
}

void stipple_removal_destroy(stipple_removal *removal)
{
    if (!removal)
        return;
    folder_cache_release(&removal->folders);
    free(removal->spares);
    free(removal->folder);
    free(removal);
}

static void item_release(struct removal_item *file)
{
    removed_file_release(&file->record);
    text_list_release(&file->withheld);
    free(file->keeper);
    free(file->folder_to_skip);
}

static stipple_status choose_in_folder(const stipple_removal *removal, struct removal_item *file,
                                       bool may_create, stipple_error *error)
{
    struct removed_file *record = &file->record;
    char *rest = stipple_path_bytes(file->spare->copy->path + removal->shared_size);
    record->destination = rest ? path_join(removal->folder, rest) : NULL;
    free(rest);
    if (!record->destination || !(record->landmark = strdup(removal->folder)) ||
        !(file->folder_to_skip = text_from_path(removal->folder)))
        return FAIL_NO_MEMORY(error);
    const int cause = may_create ? move_make_folders_for(record->destination, 0777) : 0;
    return cause ? FAIL(error, STIPPLE_IO, "%s: %s", removal->folder, strerror(cause)) : STIPPLE_OK;
}

static stipple_status choose_in_trash(stipple_removal *removal, struct removal_item *file, bool may_create,
                                      stipple_error *error)
{
    struct removed_file *record = &file->record;
    const struct trash *trash = &removal->trash;
    if (strcmp(removal->top, record->mount_point) != 0) {
        removal->top[0] = '\0';
        TRY(trash_find(record->mount_point, may_create, &removal->trash, error));
        snprintf(removal->top, sizeof removal->top, "%s", record->mount_point);
    }
    if (!may_create)
        record->destination = strdup(trash->path);
    else if (asprintf(&record->destination, "%s/files/%s", trash->path, path_name(record->path)) < 0)
        record->destination = NULL;
    record->landmark = trash->is_home ? path_folder(trash->path) : strdup(trash->path);
    record->trash_info = trash_info_text(trash, record->mount_point, record->path);
    /* Scans pass over hidden folders anyway. */
    const bool is_hidden = !trash->is_home || strstr(trash->path, "/.local/share/Trash");
    if (!record->destination || !record->landmark || !record->trash_info ||
        (!is_hidden && !(file->folder_to_skip = text_from_path(trash->path))))
        return FAIL_NO_MEMORY(error);
    return STIPPLE_OK;
}

/* Both files are noted before they are compared, so that any later change shows. */
static stipple_status confirm(const stipple_removal *removal, struct removal_item *file, struct stat *status,
                              stipple_error *error)
{
    const struct spare *spare = file->spare;
    if (!(file->record.path = stipple_path_bytes(spare->copy->path)) ||
        !(file->keeper = stipple_path_bytes(spare->keeper->path)))
        return FAIL_NO_MEMORY(error);
    if (lstat(file->record.path, status) != 0)
        return FAIL(error, STIPPLE_IO, "%s", strerror(errno));
    if (lstat(file->keeper, &file->keeper_status) != 0)
        return FAIL(error, STIPPLE_IO, "%s: %s", spare->keeper->path, strerror(errno));
    file->record.stamp = disk_stamp(status);
    file->record.mode = status->st_mode;
    return stipple_dupes_confirm(removal->catalogue, spare->group,
                                 (size_t)(spare->copy - spare->group->copies), removal->edited_too, error);
}

/* A sidecar may have come or gone while a person read the plan. */
static stipple_status confirm_companions(stipple_removal *removal, const struct removal_item *file,
                                         stipple_error *error)
{
    bool are_held = true;
    if (!(file->spare->copy->differences & STIPPLE_COMPANIONS))
        TRY(companions_are_held(&removal->folders, file->keeper, file->record.path, &are_held, error));
    return are_held ? STIPPLE_OK
                    : FAIL(error, STIPPLE_INVALID, "it now has a companion that %s lacks",
                           file->spare->keeper->path);
}

static stipple_status choose_destination(stipple_removal *removal, struct removal_item *file, bool may_create,
                                         stipple_error *error)
{
    char top[PATH_MAX], *folder = path_folder(file->record.path);
    if (!folder)
        return FAIL_NO_MEMORY(error);
    trash_mount_point(folder, top);
    const int cause = access(folder, W_OK | X_OK) == 0 ? 0 : errno;
    free(folder);
    if (cause)
        return FAIL(error, STIPPLE_IO, "its folder cannot be changed: %s", strerror(cause));
    if (!(file->record.mount_point = strdup(top)))
        return FAIL_NO_MEMORY(error);
    return removal->folder ? choose_in_folder(removal, file, may_create, error)
                           : choose_in_trash(removal, file, may_create, error);
}

/* Trouble with one file becomes its outcome, and is no failure. */
static stipple_status prepare(stipple_removal *removal, struct removal_item *file, struct stat *found,
                              bool may_create, stipple_error *error)
{
    file->outcome = STIPPLE_MOVE_NOT_SPARE;
    stipple_status status = confirm(removal, file, found, &file->reason);
    if (status == STIPPLE_OK && may_create)
        status = confirm_companions(removal, file, &file->reason);
    if (status == STIPPLE_OK) {
        file->outcome = STIPPLE_MOVE_FAILED;
        status = choose_destination(removal, file, may_create, &file->reason);
    }
    if (status == STIPPLE_OK)
        file->outcome = STIPPLE_MOVE_PLANNED;
    if (status == STIPPLE_NO_MEMORY || status == STIPPLE_BUSY || status == STIPPLE_CANCELLED)
        return error_pass_on(error, status, &file->reason);
    return STIPPLE_OK;
}

static stipple_status report(const struct removal_call *call, const struct removal_item *file,
                             stipple_error *error)
{
    const bool goes = file->outcome == STIPPLE_MOVE_PLANNED || file->outcome == STIPPLE_MOVE_REMOVED;
    char *destination = goes ? text_from_path(file->record.destination) : NULL;
    if (goes && !destination)
        return FAIL_NO_MEMORY(error);
    if (call->visit)
        call->visit(call->context,
                    &(stipple_move){.outcome = file->outcome,
                                    .path = file->spare->copy->path,
                                    .keeper = file->spare->keeper->path,
                                    .destination = destination,
                                    .reason = goes ? NULL : file->reason.message,
                                    .bytes = file->spare->copy->bytes,
                                    .withheld_labels = (const char *const *)file->withheld.items,
                                    .withheld_count = goes ? file->withheld.count : 0,
                                    .remedy = goes ? STIPPLE_REMEDY_NONE : file->reason.remedy});
    free(destination);
    return STIPPLE_OK;
}

/* Such as "a.17.jpg" for "a.jpg", cut at a whole character if it is too long. 0 adds no number. */
static char *numbered(const char *path, int64_t number, size_t longest)
{
    const char *name = path_name(path), *extension = strrchr(name, '.');
    if (!extension || extension == name || strlen(extension) > LONGEST_EXTENSION)
        extension = name + strlen(name);
    char mark[24] = "", *result;
    if (number)
        snprintf(mark, sizeof mark, ".%lld", (long long)number);
    const size_t whole = (size_t)(extension - name);
    size_t stem = size_min(whole, longest - strlen(mark) - strlen(extension));
    for (int step = 0; step < 3 && stem < whole && (name[stem] & 0xc0) == 0x80; step++)
        stem--;
    return asprintf(&result, "%.*s%s%s", (int)(name + stem - path), path, mark, extension) < 0 ? NULL
                                                                                               : result;
}

/* Numbers start from the file's id, so that thousands of one name need not try each other's. */
static stipple_status choose_name(struct store *store, struct removed_file *record, stipple_error *error)
{
    for (int64_t number = 0;; number = number < record->id ? record->id : number + 1) {
        char *name = numbered(record->destination, number, record->trash_info ? LONGEST_NAME : NAME_MAX);
        struct stat found;
        bool is_known = false;
        const stipple_status status =
            name ? records_have_destination(store, name, &is_known, error) : FAIL_NO_MEMORY(error);
        if (status == STIPPLE_OK && !is_known && lstat(name, &found) != 0 &&
            (!record->trash_info || trash_read_info(name, record->trash_info) == TRASH_INFO_NONE)) {
            free(record->destination);
            record->destination = name;
            return STIPPLE_OK;
        }
        free(name);
        TRY(status);
    }
}

/* Gives 0 if the catalogue no longer has that picture there. */
static stipple_status find_copy(struct store *store, const stipple_copy *copy, int64_t *file_id,
                                stipple_error *error)
{
    int64_t image_id;
    TRY(store_find_file(store, copy->path, file_id, &image_id, error));
    *file_id = image_id == copy->image_id ? *file_id : 0;
    return STIPPLE_OK;
}

static stipple_status preview_one(stipple_removal *removal, const struct removal_call *call,
                                  struct removal_item *file, stipple_error *error)
{
    struct stat found;
    TRY(prepare(removal, file, &found, false, error));
    if (file->outcome == STIPPLE_MOVE_PLANNED && removal->folder) {
        struct store *store = &removal->catalogue->store;
        TRY(find_copy(store, file->spare->copy, &file->record.id, error));
        TRY(choose_name(store, &file->record, error));
    }
    return report(call, file, error);
}

stipple_status stipple_removal_preview(stipple_removal *removal, stipple_move_visitor *visit, void *context,
                                       stipple_error *error)
{
    const struct removal_call call = {removal->catalogue, visit, context};
    stipple_status status = STIPPLE_OK;
    size_t planned = 0;
    for (size_t i = 0; i < removal->count && status == STIPPLE_OK; i++) {
        struct removal_item file = {.spare = &removal->spares[i]};
        status = work_report(&removal->catalogue->work, "Confirming", i, removal->count, error);
        if (status == STIPPLE_OK)
            status = preview_one(removal, &call, &file, error);
        if (status == STIPPLE_OK && file.outcome == STIPPLE_MOVE_PLANNED)
            removal->spares[planned++] = removal->spares[i];
        item_release(&file);
    }
    removal->count = planned;
    return status;
}

static stipple_status record_intent(const stipple_removal *removal, struct batch *batch, stipple_error *error)
{
    struct store *store = &removal->catalogue->store;
    bool is_skip_recorded = false;
    for (struct removal_item *file = batch->files; file < batch->files + batch->count; file++) {
        if (file->outcome != STIPPLE_MOVE_PLANNED)
            continue;
        int64_t keeper_id;
        TRY(find_copy(store, file->spare->copy, &file->record.id, error));
        TRY(find_copy(store, file->spare->keeper, &keeper_id, error));
        bool is_ruled_out = false;
        TRY(records_is_ruled_out(store, file->record.id, keeper_id, file->spare->copy->is_given_up,
                                 &is_ruled_out, error));
        if (!file->record.id || !keeper_id || is_ruled_out) {
            file->outcome = STIPPLE_MOVE_NOT_SPARE;
            stipple_error_write(&file->reason, STIPPLE_BUSY, "%s changed meanwhile",
                                is_ruled_out ? "a decision about it" : "the catalogue");
            continue;
        }
        if (file->folder_to_skip && !is_skip_recorded) {
            TRY(records_skip_folder(store, file->folder_to_skip, error));
            is_skip_recorded = true;
        }
        TRY(choose_name(store, &file->record, error));
        TRY(records_remove_file(store, removal->number, &file->record, keeper_id, &file->withheld, error));
        file->is_recorded = true;
    }
    return STIPPLE_OK;
}

static void set_keeper_changed(struct removal_item *file)
{
    file->outcome = STIPPLE_MOVE_NOT_SPARE;
    stipple_error_write(&file->reason, STIPPLE_IO, "%s changed meanwhile", file->spare->keeper->path);
}

static stipple_status move_batch(struct batch *batch, stipple_error *error)
{
    bool has_info[BATCH_FILES] = {false};
    for (size_t i = 0; i < batch->count; i++) {
        const struct removed_file *record = &batch->files[i].record;
        struct file_move *move = &batch->moves[i];
        if (!batch->files[i].is_recorded)
            continue;
        move->from = record->path;
        move->to = record->destination;
        move->cause = record->trash_info ? trash_write_info(record->destination, record->trash_info) : 0;
        has_info[i] = record->trash_info && !move->cause;
    }
    TRY(move_sync(batch->moves, batch->count, error));
    TRY(move_files(batch->moves, batch->count, error));

    for (size_t i = 0; i < batch->count; i++) {
        struct removal_item *file = &batch->files[i];
        const int cause = batch->moves[i].cause;
        if (cause) {
            file->outcome = STIPPLE_MOVE_FAILED;
            stipple_error_write(&file->reason, STIPPLE_IO, "cannot be moved to %s: %s",
                                file->record.destination, move_strerror(cause));
            if (has_info[i])
                trash_remove_info(file->record.destination);
        } else if (file->is_recorded) {
            /* Two programs may each remove the other's keeper. At least one notices here, and undoes it. */
            file->outcome = STIPPLE_MOVE_REMOVED;
            if (!move_is_unchanged(file->keeper, &file->keeper_status))
                set_keeper_changed(file);
        }
    }
    return STIPPLE_OK;
}

static stipple_status record_outcomes(struct store *store, const struct batch *batch, stipple_error *error)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct removal_item *file = &batch->files[i];
        if (file->outcome == STIPPLE_MOVE_REMOVED)
            TRY(records_set_state(store, file->record.id, false, false, error));
        else if (batch->moves[i].cause)
            TRY(records_restore_file(store, &file->record, &file->record.stamp, error));
    }
    return STIPPLE_OK;
}

static stipple_status remove_batch(stipple_removal *removal, const struct removal_call *call, size_t *next,
                                   struct batch *batch, stipple_error *error)
{
    struct store *store = &removal->catalogue->store;
    removal->top[0] = '\0';
    for (uint64_t bytes = 0; *next < removal->count && batch->count < BATCH_FILES && bytes < BATCH_BYTES;) {
        TRY(work_report(&removal->catalogue->work, "Removing", *next, removal->count, error));
        struct removal_item *file = &batch->files[batch->count];
        file->spare = &removal->spares[(*next)++];
        TRY(prepare(removal, file, &batch->moves[batch->count++].status, true, error));
        bytes += file->spare->copy->bytes;
    }
    TRY(store_begin(store, error));
    TRY(store_end(store, record_intent(removal, batch, error), error));
    TRY(move_batch(batch, error));
    TRY(store_begin(store, error));
    TRY(store_end(store, record_outcomes(store, batch, error), error));
    bool must_restore = false;
    for (const struct removal_item *file = batch->files; file < batch->files + batch->count; file++) {
        must_restore = must_restore || (file->is_recorded && file->outcome == STIPPLE_MOVE_NOT_SPARE);
        TRY(report(call, file, error));
    }
    return must_restore ? removal_recover(call, NULL, error) : STIPPLE_OK;
}

static stipple_status remove_all(const struct removal_call *call, void *argument, stipple_error *error)
{
    stipple_removal *removal = argument;
    TRY(removal_recover(call, NULL, error));
    TRY(records_last_removal(&removal->catalogue->store, INT64_MAX - 1, &removal->number, error));
    removal->number++;
    for (size_t next = 0; next < removal->count;) {
        struct batch *batch = calloc(1, sizeof *batch);
        if (!batch)
            return FAIL_NO_MEMORY(error);
        const stipple_status status = remove_batch(removal, call, &next, batch, error);
        for (size_t i = 0; i < batch->count; i++)
            item_release(&batch->files[i]);
        free(batch);
        TRY(status);
    }
    return stipple_search_pack(removal->catalogue, error);
}

stipple_status stipple_removal_run(stipple_removal *removal, stipple_move_visitor *visit, void *context,
                                   stipple_error *error)
{
    return removal_with_lock(&(struct removal_call){removal->catalogue, visit, context}, remove_all, removal,
                             error);
}
