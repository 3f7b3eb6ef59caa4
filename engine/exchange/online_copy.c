/*
 * Copying a catalogue while other programs write it.
 *
 * SQLite's own backup starts again whenever another program commits, so during a scan it ends only by holding
 * its lock for the whole copy. Here the file is copied in slices, and a later pass writes only the blocks
 * whose hash has changed. If writers never pause, the last pass holds the lock for as long as reading takes.
 */
#include "exchange/output.h"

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
    JOURNAL_KIND_OFFSET = 18 /* of two bytes in the header, which are 1 for a rollback journal */
};

struct copying {
    struct store *store;
    int file;
    const char *name;
    const struct work *work;
    uint8_t *slice;
    XXH128_hash_t *hashes; /* of each block of the copy */
    size_t hash_count;
    size_t capacity;
    sqlite3_int64 size; /* of the original, and its version, when the last slice was read */
    int64_t version;
};

static stipple_status fail_to_copy(const char *name, stipple_error *error)
{
    return FAIL(error, STIPPLE_IO, "%s: the copy failed (%s); check that disk and its free space", name,
                strerror(errno));
}

/* It reads through SQLite's own descriptor, since closing another would drop SQLite's locks. */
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
        TRY(work_report(job->work, "Copying", ((uint64_t)offset + size) >> 20, (uint64_t)job->size >> 20,
                        error));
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

/* A damaged schema makes the pragma fail, but the file can still be copied. */
stipple_status online_copy_uses_wal(struct store *store, bool *uses_wal, stipple_error *error)
{
    struct rows rows = store_select(store, "PRAGMA journal_mode", NO_ARGS, error);
    const char *mode = rows_next(&rows) ? rows_text(&rows, 0) : NULL;
    *uses_wal = mode && strcmp(mode, "wal") == 0;
    const stipple_status status = rows_finish(&rows);
    return status == STIPPLE_DAMAGED ? STIPPLE_OK : status;
}

/* For a store whose file lacks some of its pages. With a write-ahead log, a reader blocks no writer. */
static stipple_status copy_pages(struct store *store, int file, const char *name, const struct work *work,
                                 stipple_error *error)
{
    struct store copy;
    stipple_status status = fd_vfs_open(&copy, file, name, error);
    if (status == STIPPLE_OK)
        status = online_copy_to_store(store, &copy, work, error);
    store_close(&copy);
    TRY(status);
    return pwrite(file, "\1\1", 2, JOURNAL_KIND_OFFSET) == 2 ? STIPPLE_OK : fail_to_copy(name, error);
}

stipple_status online_copy_to_file(struct store *store, int file, const char *name, const struct work *work,
                                   stipple_error *error)
{
    bool uses_wal;
    TRY(online_copy_uses_wal(store, &uses_wal, error));
    if (uses_wal || store->copied_from || store->depth > 0)
        return copy_pages(store, file, name, work, error);
    struct copying job = {store, file, name, work, .slice = malloc(SLICE_SIZE)};
    const stipple_status status = job.slice ? copy_blocks(&job, error) : FAIL_NO_MEMORY(error);
    free(job.slice);
    free(job.hashes);
    return status;
}

static stipple_status copy_in_steps(struct store *store, struct store *source, const struct work *work,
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
        status = work_report(work, "Writing", (uint64_t)(total - sqlite3_backup_remaining(backup)),
                             (uint64_t)total, error);
    }
    return sqlite3_backup_finish(backup) == SQLITE_OK ? status : store_fail(store, error);
}

stipple_status online_copy_to_store(struct store *source, struct store *target, const struct work *work,
                                    stipple_error *error)
{
    TRY(store_begin_read(source, error));
    return store_end(source, copy_in_steps(target, source, work, error), error);
}
