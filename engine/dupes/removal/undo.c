/*
 * Bringing removed files back. It goes by what is on the disk, so the same steps undo a removal, and recover
 * from a removal or an undo that was interrupted.
 */
#include "dupes/removal/removal.h"

#include "base/atomic_output.h"
#include "base/file.h"
#include "base/memory.h"
#include "dupes/keepers/keepers.h"

#include <stipple/search.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

struct restore_item {
    struct removed_file record;
    stipple_move_outcome outcome;
    stipple_error reason;
};

struct batch {
    struct restore_item files[BATCH_FILES];
    struct file_move moves[BATCH_FILES];
    size_t count;
};

const char *stipple_move_outcome_name(stipple_move_outcome outcome)
{
    static const char *const names[] = {"planned",  "removed",      "not_spare", "failed",
                                        "restored", "already_back", "deferred",  "gone"};
    return (size_t)outcome < COUNT_OF(names) ? names[outcome] : "?";
}

/* The lock is on the catalogue's folder, since closing the file itself would drop SQLite's locks on it. */
stipple_status removal_with_lock(const struct removal_call *call, removal_task *task, void *argument,
                                 stipple_error *error)
{
    const struct store *store = &call->catalogue->store;
    if (store_holds_lock(store))
        return FAIL(error, STIPPLE_INVALID, "files cannot be moved inside a transaction");
    char *folder = path_folder(store_path(store));
    if (!folder)
        return FAIL_NO_MEMORY(error);
    const int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(folder);
    stipple_status status = STIPPLE_OK;
    while (status == STIPPLE_OK && lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
        if (store->wait.notify && !store->wait.notify(store->wait.context, store_path(store)))
            status = FAIL(error, STIPPLE_CANCELLED, "stopped");
    }
    if (status == STIPPLE_OK)
        status = task(call, argument, error);
    if (lock >= 0)
        close(lock);
    return status;
}

/* FAT rounds times to two seconds. */
static bool has_its_time(const struct removed_file *record, const struct stat *status)
{
    return llabs(file_modified(status) / 1000000000 - record->stamp.modified / 1000000000) <= 2;
}

static bool has_its_size(const struct removed_file *record, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size == record->stamp.bytes;
}

static stipple_status rebase(char **path, const char *old_top, const char *new_top, stipple_error *error)
{
    const size_t size = strlen(old_top);
    if (strncmp(*path, old_top, size) != 0 || (*path)[size] != '/')
        return STIPPLE_OK;
    char *moved = path_join(new_top, *path + size + 1);
    if (!moved)
        return FAIL_NO_MEMORY(error);
    free(*path);
    *path = moved;
    return STIPPLE_OK;
}

/* A disk that is mounted elsewhere has taken its trash along. */
static stipple_status follow_disk(struct removed_file *record, stipple_error *error)
{
    if (!record->is_relocated || access(record->landmark, F_OK) == 0)
        return STIPPLE_OK;
    char top[PATH_MAX];
    trash_mount_point(record->path, top);
    TRY(rebase(&record->destination, record->mount_point, top, error));
    return rebase(&record->landmark, record->mount_point, top, error);
}

/* A folder that vanished is made again, but not in a bare mount point, or where a whole library is away. */
static stipple_status is_source_offline(struct store *store, const struct removed_file *record,
                                        bool *is_offline, stipple_error *error)
{
    char place[PATH_MAX];
    trash_mount_point(record->mount_point, place);
    *is_offline = !record->is_relocated && strcmp(place, record->mount_point) != 0;
    snprintf(place, sizeof place, "%.*s", (int)(path_name(record->path) - record->path), record->path);
    if (access(place, F_OK) == 0) {
        *is_offline = *is_offline && strlen(place) == strlen(record->mount_point) + 1;
        return STIPPLE_OK;
    }
    struct text_list roots = {0};
    const stipple_status status = records_list_roots_above(store, record->id, &roots, error);
    struct stat root;
    for (size_t i = 0; i < roots.count; i++)
        *is_offline = *is_offline || disk_stat(roots.items[i], &root) != 0;
    text_list_release(&roots);
    return status;
}

#define SET_OUTCOME(file, as, ...)                                                                           \
    ((file)->outcome = (as), stipple_error_write(&(file)->reason, STIPPLE_IO, __VA_ARGS__))

/* A move between disks that was cut short leaves the file in both places. */
static bool drop_second_copy(const struct removed_file *record, const struct stat *at_source,
                             const struct stat *at_destination)
{
    return record->is_moving && (at_source->st_nlink > 1 || !may_be_one_file(at_source, at_destination)) &&
           move_sync(&(struct file_move){.from = record->destination, .to = record->path}, 1, NULL) ==
               STIPPLE_OK &&
           move_compare(record->destination, record->path) == 0 && unlink(record->destination) == 0;
}

static void plan_restore(const struct removed_file *record, const struct stat *at_destination,
                         struct file_move *move)
{
    *move = (struct file_move){.from = record->destination, .to = record->path, .status = *at_destination};
    move->status.st_mode = record->mode;
    if (record->stamp.modified >= 0 && has_its_time(record, at_destination))
        move->status.st_mtim = (struct timespec){(time_t)(record->stamp.modified / 1000000000),
                                                 (long)(record->stamp.modified % 1000000000)};
}

static stipple_status examine(struct store *store, struct restore_item *file, struct file_move *move,
                              stipple_error *error)
{
    struct removed_file *record = &file->record;
    TRY(follow_disk(record, error));
    struct stat at_source, at_destination;
    const bool is_taken = lstat(record->path, &at_source) == 0;
    const int cause = lstat(record->destination, &at_destination) == 0 ? 0 : errno;
    const bool is_there =
        !cause && has_its_size(record, &at_destination) &&
        (!record->trash_info || trash_read_info(record->destination, record->trash_info) != TRASH_INFO_OTHER);
    bool is_offline = false;
    if (!is_taken)
        TRY(is_source_offline(store, record, &is_offline, error));
    if (record->is_moving) {
        atomic_output_clear_abandoned(record->path);
        atomic_output_clear_abandoned(record->destination);
    }

    file->outcome = record->is_moving ? STIPPLE_MOVE_RESTORED : STIPPLE_MOVE_ALREADY_BACK;
    if (is_offline) {
        SET_OUTCOME(file, STIPPLE_MOVE_DEFERRED, "its disk is away");
    } else if (is_there && !is_taken) {
        file->outcome = STIPPLE_MOVE_RESTORED;
        plan_restore(record, &at_destination, move);
    } else if (is_there) {
        if (!drop_second_copy(record, &at_source, &at_destination))
            SET_OUTCOME(file, STIPPLE_MOVE_DEFERRED, "another file has taken its name");
    } else if (is_taken && (record->is_moving ||
                            (has_its_size(record, &at_source) && has_its_time(record, &at_source)))) {
        return STIPPLE_OK;
    } else if (access(record->landmark, F_OK) != 0) {
        SET_OUTCOME(file, STIPPLE_MOVE_DEFERRED, "%s is not there; its disk may be away", record->landmark);
    } else if (cause && cause != ENOENT && cause != ENOTDIR) {
        SET_OUTCOME(file, STIPPLE_MOVE_DEFERRED, "%s: %s", record->destination, strerror(cause));
    } else if (record->trash_info) {
        SET_OUTCOME(file, STIPPLE_MOVE_GONE, "it is no longer in the trash");
    } else {
        SET_OUTCOME(file, STIPPLE_MOVE_GONE, "it is no longer at %s", record->destination);
    }
    return STIPPLE_OK;
}

static stipple_status record_intent(struct store *store, const struct batch *batch, stipple_error *error)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->moves[i].from)
            TRY(records_set_state(store, batch->files[i].record.id, true, false, error));
    return STIPPLE_OK;
}

/* Clears away its info file, or the folders that were made for it. */
static void tidy_destination(const struct removed_file *record)
{
    if (access(record->destination, F_OK) == 0)
        return;
    if (record->trash_info) {
        const enum trash_info_state info = trash_read_info(record->destination, record->trash_info);
        if (info == TRASH_INFO_OURS || (info == TRASH_INFO_EMPTY && record->is_moving))
            trash_remove_info(record->destination);
        return;
    }
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", record->destination);
    for (char *slash;
         (slash = strrchr(folder, '/')) && (size_t)(slash - folder) > strlen(record->landmark);) {
        *slash = '\0';
        if (rmdir(folder) != 0)
            break;
    }
}

static stipple_status record_outcomes(struct store *store, const struct batch *batch, bool defers,
                                      stipple_error *error)
{
    for (const struct restore_item *file = batch->files; file < batch->files + batch->count; file++) {
        const struct removed_file *record = &file->record;
        struct stat status;
        if (file->outcome == STIPPLE_MOVE_DEFERRED) {
            TRY(records_set_state(store, record->id, record->is_moving, defers || record->is_deferred,
                                  error));
        } else if (file->outcome == STIPPLE_MOVE_GONE) {
            TRY(records_drop(store, record->id, error));
        } else if (lstat(record->path, &status) == 0 && has_its_size(record, &status)) {
            const struct file_stamp now = disk_stamp(&status);
            TRY(records_restore_file(store, record, &now, error));
        } else {
            TRY(records_restore_file(store, record, NULL, error));
        }
    }
    return STIPPLE_OK;
}

static stipple_status report(const struct removal_call *call, const struct restore_item *file,
                             stipple_error *error)
{
    char *path = text_from_path(file->record.path), *destination = text_from_path(file->record.destination);
    const stipple_status status = path && destination ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK && call->visit)
        call->visit(call->context,
                    &(stipple_move){.outcome = file->outcome,
                                    .path = path,
                                    .destination = destination,
                                    .reason = file->reason.status ? file->reason.message : NULL,
                                    .bytes = (uint64_t)file->record.stamp.bytes});
    free(path);
    free(destination);
    return status;
}

struct restore_run {
    struct id_list ids;
    size_t next;
    bool is_undo;
    bool made_progress; /* some file was not deferred both before and now */
};

static stipple_status restore_batch(const struct removal_call *call, struct restore_run *run,
                                    struct batch *batch, stipple_error *error)
{
    struct store *store = &call->catalogue->store;
    for (int64_t bytes = 0;
         run->next < run->ids.count && batch->count < BATCH_FILES && bytes < BATCH_BYTES;) {
        struct restore_item *file = &batch->files[batch->count];
        struct file_move *move = &batch->moves[batch->count++];
        TRY(records_get(store, run->ids.items[run->next++], &file->record, error));
        TRY(examine(store, file, move, error));
        bytes += move->status.st_size;
    }
    TRY(store_begin(store, error));
    TRY(store_end(store, record_intent(store, batch, error), error));
    TRY(move_files(batch->moves, batch->count, error));
    for (size_t i = 0; i < batch->count; i++) {
        struct restore_item *file = &batch->files[i];
        if (batch->moves[i].cause)
            SET_OUTCOME(file, STIPPLE_MOVE_DEFERRED, "%s", move_strerror(batch->moves[i].cause));
        if (file->outcome != STIPPLE_MOVE_DEFERRED)
            tidy_destination(&file->record);
        run->made_progress =
            run->made_progress || file->outcome != STIPPLE_MOVE_DEFERRED || !file->record.is_deferred;
    }
    TRY(store_begin(store, error));
    TRY(store_end(store, record_outcomes(store, batch, run->is_undo, error), error));
    for (size_t i = 0; i < batch->count; i++)
        TRY(report(call, &batch->files[i], error));
    return STIPPLE_OK;
}

static stipple_status restore(const struct removal_call *call, int64_t removal, bool *made_progress,
                              stipple_error *error)
{
    struct restore_run run = {.is_undo = removal != STILL_MOVING};
    stipple_status status = records_list(&call->catalogue->store, removal, &run.ids, error);
    while (status == STIPPLE_OK && run.next < run.ids.count) {
        struct batch *batch = calloc(1, sizeof *batch);
        status = batch ? work_report(&call->catalogue->work, "Bringing back", run.next, run.ids.count, error)
                       : FAIL_NO_MEMORY(error);
        if (status == STIPPLE_OK)
            status = restore_batch(call, &run, batch, error);
        for (size_t i = 0; batch && i < batch->count; i++)
            removed_file_release(&batch->files[i].record);
        free(batch);
    }
    id_list_release(&run.ids);
    *made_progress = run.made_progress;
    return status == STIPPLE_OK && run.made_progress ? stipple_search_pack(call->catalogue, error) : status;
}

stipple_status removal_recover(const struct removal_call *call, void *unused, stipple_error *error)
{
    (void)unused;
    bool made_progress;
    return restore(call, STILL_MOVING, &made_progress, error);
}

static stipple_status undo(const struct removal_call *call, void *unused, stipple_error *error)
{
    (void)unused;
    int64_t removal = INT64_MAX;
    for (bool made_progress = false; !made_progress;) {
        TRY(records_last_removal(&call->catalogue->store, removal, &removal, error));
        if (removal <= 0)
            break;
        TRY(restore(call, removal, &made_progress, error));
    }
    return STIPPLE_OK;
}

stipple_status stipple_removal_recover(stipple_catalogue *catalogue, stipple_move_visitor *visit,
                                       void *context, stipple_error *error)
{
    return removal_with_lock(&(struct removal_call){catalogue, visit, context}, removal_recover, NULL, error);
}

stipple_status stipple_removal_undo(stipple_catalogue *catalogue, stipple_move_visitor *visit, void *context,
                                    stipple_error *error)
{
    return removal_with_lock(&(struct removal_call){catalogue, visit, context}, undo, NULL, error);
}
