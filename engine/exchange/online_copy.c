/*
 * SQLite's own backup starts again whenever another program commits, so during a scan it ends only by holding
 * its lock for the whole copy. Here the file is copied in slices, and a later pass writes only the blocks
 * that have changed. If writers never rest, the last pass holds the lock, for as long as reading takes.
 */
#include "exchange/output.h"

#include "db/journal.h"
#include "db/migrate.h"
#include "db/statement.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    BLOCK_SIZE = 65536,
    SLICE_SIZE = 64 * BLOCK_SIZE,
    SLICED_PASSES = 2,
    PAGES_A_STEP = 256,
    STEPS_BETWEEN_REPORTS = 10000,
    JOURNAL_KIND_OFFSET = 18 /* of two bytes in the header, which are 1 for a rollback journal */
};

struct copying {
    struct store *store;
    int file;
    const char *name;
    struct copy_progress progress;
    uint8_t *slice;
    XXH128_hash_t *hashes; /* of each block of the copy */
    size_t hash_count;
    size_t capacity;
    sqlite3_int64 size; /* of the original, and its version, when the last slice was read */
    int64_t version;
};

static stipple_status report(struct copy_progress progress, const char *stage, int64_t done, int64_t total,
                             stipple_error *error)
{
    if (progress.report && !progress.report(progress.context, stage, (uint64_t)done, (uint64_t)total))
        return FAIL(error, STIPPLE_CANCELLED, "stopped");
    return STIPPLE_OK;
}

static stipple_status fail_to_copy(const char *name, stipple_error *error)
{
    return FAIL(error, STIPPLE_IO, "%s: the copy failed (%s); check that disk and its free space", name,
                strerror(errno));
}

/* Through SQLite's own descriptor, since closing another would drop its locks. */
static stipple_status read_slice(struct copying *job, int64_t offset, size_t *size, stipple_error *error)
{
    TRY(store_integer(job->store, "PRAGMA data_version", NO_ARGS, &job->version, error));
    sqlite3_file *file;
    sqlite3_file_control(job->store->connection, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    int result = file->pMethods->xFileSize(file, &job->size);
    const int64_t left = job->size - offset;
    *size = left < 0 ? 0 : left < SLICE_SIZE ? (size_t)left : SLICE_SIZE;
    for (size_t at = 0; result == SQLITE_OK && at < *size; at += BLOCK_SIZE)
        result = file->pMethods->xRead(file, job->slice + at, (int)size_min(BLOCK_SIZE, *size - at),
                                       offset + (int64_t)at);
    return result == SQLITE_OK ? STIPPLE_OK : fail_to_copy(store_path(job->store), error);
}

static stipple_status write_if_changed(struct copying *job, const uint8_t *block, size_t size, int64_t offset,
                                       stipple_error *error)
{
    const size_t index = (size_t)(offset / BLOCK_SIZE);
    const XXH128_hash_t hash = XXH3_128bits(block, size);
    if (index < job->hash_count && XXH128_isEqual(hash, job->hashes[index]))
        return STIPPLE_OK;
    if (!array_reserve(&job->hashes, &job->capacity, index + 1, sizeof *job->hashes))
        return FAIL_NO_MEMORY(error);
    job->hashes[index] = hash;
    job->hash_count += index == job->hash_count;
    for (ssize_t done = 0, put; (size_t)done < size; done += put)
        if ((put = pwrite(job->file, block + done, size - (size_t)done, offset + done)) <= 0)
            return fail_to_copy(job->name, error);
    return STIPPLE_OK;
}

/* The copy is consistent if nobody committed between the first slice and the last. */
static stipple_status copy_pass(struct copying *job, bool *is_consistent, stipple_error *error)
{
    int64_t first_version = 0;
    for (int64_t offset = 0; offset == 0 || offset < job->size; offset += SLICE_SIZE) {
        size_t size = 0;
        TRY(store_begin_read(job->store, error));
        TRY(store_end(job->store, read_slice(job, offset, &size, error), error));
        first_version = offset == 0 ? job->version : first_version;
        for (size_t at = 0; at < size; at += BLOCK_SIZE)
            TRY(write_if_changed(job, job->slice + at, size_min(BLOCK_SIZE, size - at), offset + (int64_t)at,
                                 error));
        TRY(report(job->progress, "Copying", (offset + (int64_t)size) >> 20, job->size >> 20, error));
    }
    *is_consistent = job->version == first_version;
    return STIPPLE_OK;
}

static stipple_status copy_blocks(struct copying *job, stipple_error *error)
{
    bool is_consistent = false;
    for (int pass = 0; pass < SLICED_PASSES && !is_consistent; pass++)
        TRY(copy_pass(job, &is_consistent, error));
    if (!is_consistent) {
        TRY(store_begin_read(job->store, error));
        TRY(store_end(job->store, copy_pass(job, &is_consistent, error), error));
    }
    return ftruncate(job->file, job->size) == 0 ? STIPPLE_OK : fail_to_copy(job->name, error);
}

/* A damaged schema fails the question, and is no reason not to copy the file. */
static stipple_status ask_if_logged(struct store *store, const char *pragma, bool *is_logged,
                                    stipple_error *error)
{
    struct rows rows = store_select(store, pragma, NO_ARGS, error);
    const char *mode = rows_next(&rows) ? rows_text(&rows, 0) : NULL;
    *is_logged = mode && strcmp(mode, "wal") == 0;
    const stipple_status status = rows_finish(&rows);
    return status == STIPPLE_DAMAGED ? STIPPLE_OK : status;
}

/* For a store that is more than its file. With a write-ahead log, a reader keeps no writer waiting. */
static stipple_status copy_pages(struct store *store, int file, const char *name,
                                 struct copy_progress progress, stipple_error *error)
{
    struct store copy;
    stipple_status status = store_open_unnamed(&copy, file, name, error);
    if (status == STIPPLE_OK)
        status = store_overwrite(&copy, store, progress, error);
    store_close(&copy);
    TRY(status);
    return pwrite(file, "\1\1", 2, JOURNAL_KIND_OFFSET) == 2 ? STIPPLE_OK : fail_to_copy(name, error);
}

stipple_status store_copy_to(struct store *store, int file, const char *name, struct copy_progress progress,
                             stipple_error *error)
{
    bool is_logged;
    TRY(ask_if_logged(store, "PRAGMA journal_mode", &is_logged, error));
    if (is_logged || store->copied_from || store->depth > 0)
        return copy_pages(store, file, name, progress, error);
    struct copying job = {store, file, name, progress, .slice = malloc(SLICE_SIZE)};
    const stipple_status status = job.slice ? copy_blocks(&job, error) : FAIL_NO_MEMORY(error);
    free(job.slice);
    free(job.hashes);
    return status;
}

static int should_stop(void *progress)
{
    return report(*(struct copy_progress *)progress, "Checking", 0, 0, NULL) != STIPPLE_OK;
}

stipple_status store_check_pages(struct store *store, struct copy_progress progress, stipple_error *error)
{
    int64_t is_sound = 0;
    sqlite3_progress_handler(store->connection, STEPS_BETWEEN_REPORTS, should_stop, &progress);
    /* SQLite can report a passing lack of memory as a fault. Damage is still there the second time. */
    stipple_status status = STIPPLE_OK;
    for (int tries = 0; tries < 2 && status == STIPPLE_OK && !is_sound; tries++)
        status = store_integer(store, "SELECT quick_check = 'ok' FROM pragma_quick_check", NO_ARGS, &is_sound,
                               error);
    sqlite3_progress_handler(store->connection, 0, NULL, NULL);
    TRY(status);
    TRY(report(progress, "Checking", 1, 1, error));
    return is_sound ? STIPPLE_OK : store_fail_damaged(store, error);
}

/* Reads the header, and so has SQLite undo a write that was cut short. `result` is its extended code for
 * that. */
static stipple_status open_as_it_is(struct store *store, const char *path, int flags, int *result,
                                    stipple_error *error)
{
    *result = sqlite3_open_v2(path, &store->connection, flags | SQLITE_OPEN_NOMUTEX, NULL);
    if (*result == SQLITE_NOMEM)
        return FAIL_NO_MEMORY(error);
    if (*result != SQLITE_OK)
        return FAIL(error, STIPPLE_IO, "%s: cannot be opened: %s", path,
                    strerror(sqlite3_system_errno(store->connection)));
    journal_set_aside_if_stale(store->connection);
    store_handle_locks(store);
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_exec(store->connection, "PRAGMA schema_version", NULL, NULL, NULL);
    *result = sqlite3_extended_errcode(store->connection);
    return STIPPLE_OK;
}

stipple_status store_open_backup(struct store *store, const char *path, stipple_error *error)
{
    int result;
    TRY(open_as_it_is(store, path, SQLITE_OPEN_READONLY, &result, error));
    if (result == SQLITE_READONLY_ROLLBACK) {
        sqlite3_close_v2(store->connection);
        TRY(open_as_it_is(store, path, SQLITE_OPEN_READWRITE, &result, error));
    }
    if (result == SQLITE_NOTADB)
        return FAIL(error, STIPPLE_UNSUPPORTED, "%s: not a stipple catalogue, or its start is damaged", path);
    return result == SQLITE_OK ? migrate_verify(store, error) : store_fail(store, error);
}

stipple_status store_open_target(struct store *store, const char *path, stipple_error *error)
{
    int result;
    TRY(open_as_it_is(store, path, SQLITE_OPEN_READWRITE, &result, error));
    if (result != SQLITE_OK)
        return result == SQLITE_NOTADB ? store_fail_damaged(store, error) : store_fail(store, error);
    bool is_older;
    return migrate_is_older(store, &is_older, error);
}

stipple_status store_seize(struct store *store, bool *is_seized, stipple_error *error)
{
    bool is_logged;
    TRY(ask_if_logged(store, "PRAGMA journal_mode", &is_logged, error));
    if (is_logged) {
        /* A log can take only pages of its own size. Leaving it fails if it is shared. */
        store->wait.patience = WAIT_NEVER;
        is_logged = store_script(store, "PRAGMA journal_mode = DELETE", NULL) != STIPPLE_OK;
        store->wait.patience = WAIT_FULLY;
    }
    *is_seized = !is_logged;
    if (is_logged)
        return STIPPLE_OK;
    TRY(store_begin(store, error));
    return store_end(store, store_script(store, "PRAGMA locking_mode = EXCLUSIVE", error), error);
}

static stipple_status copy_in_steps(struct store *store, struct store *source, struct copy_progress progress,
                                    stipple_error *error)
{
    /* The read lock, taken here, keeps the copy from starting again. */
    TRY(store_script(source, "PRAGMA schema_version", error));
    sqlite3_backup *backup = sqlite3_backup_init(store->connection, "main", source->connection, "main");
    if (!backup)
        return store_fail(store, error);
    stipple_status status = STIPPLE_OK;
    while (status == STIPPLE_OK && sqlite3_backup_step(backup, PAGES_A_STEP) == SQLITE_OK) {
        const int total = sqlite3_backup_pagecount(backup);
        status = report(progress, "Writing", total - sqlite3_backup_remaining(backup), total, error);
    }
    return sqlite3_backup_finish(backup) == SQLITE_OK ? status : store_fail(store, error);
}

stipple_status store_overwrite(struct store *store, struct store *source, struct copy_progress progress,
                               stipple_error *error)
{
    TRY(store_begin_read(source, error));
    return store_end(source, copy_in_steps(store, source, progress, error), error);
}
