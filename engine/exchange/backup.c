/*
 * Backup and restore. Each makes a copy beside the target, checks it there, and then replaces the target.
 *
 * SQLite finds a journal by name, and plays it into whatever file then has the catalogue's name. Programs
 * that have a catalogue open hold its inode. So a target that SQLite can open is overwritten in place, in a
 * transaction. Otherwise the new file is renamed over it, after any journal is out of the way.
 */
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "db/statement.h"
#include "db/store.h"
#include "exchange/output.h"

#include <stipple/backup.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STEPS_BETWEEN_REPORTS = 10000,
    SEARCHED_BYTES = 1 << 20,
    WRITE_VERSION_AT = 18, /* these three are places in SQLite's header */
    SCHEMA_FORMAT_AT = 47,
    APPLICATION_ID_END = 72
};

/* What is known of a target. */
struct old_file {
    struct store store;
    struct stat status;
    bool exists;
    bool opens;
    bool is_catalogue;
};

static int should_stop(void *work)
{
    return work_report(work, "Checking", 0, 0, NULL) != STIPPLE_OK;
}

static stipple_status check_pages(struct store *store, const struct work *work, stipple_error *error)
{
    int64_t is_sound = 0;
    sqlite3_progress_handler(store->connection, STEPS_BETWEEN_REPORTS, should_stop, (void *)work);
    /* SQLite can report a passing lack of memory as a fault. Damage is still there the second time. */
    stipple_status status = STIPPLE_OK;
    for (int tries = 0; tries < 2 && status == STIPPLE_OK && !is_sound; tries++)
        status = store_integer(store, "SELECT quick_check = 'ok' FROM pragma_quick_check", NO_ARGS, &is_sound,
                               error);
    sqlite3_progress_handler(store->connection, 0, NULL, NULL);
    TRY(status);
    TRY(work_report(work, "Checking", 1, 1, error));
    return is_sound ? STIPPLE_OK : store_fail_damaged(store, error);
}

/* Reading the header makes SQLite roll back a write that was cut short. `result` is the extended code. */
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

/* Only for reading. It must be a catalogue of this format or an older one. */
static stipple_status open_backup(struct store *store, const char *path, stipple_error *error)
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

/* Refuses a foreign or newer database. Gives STIPPLE_DAMAGED where SQLite cannot open it. */
static stipple_status open_target(struct store *store, const char *path, stipple_error *error)
{
    int result;
    TRY(open_as_it_is(store, path, SQLITE_OPEN_READWRITE, &result, error));
    if (result != SQLITE_OK)
        return result == SQLITE_NOTADB ? store_fail_damaged(store, error) : store_fail(store, error);
    bool is_older;
    return migrate_is_older(store, &is_older, error);
}

/* Keeps all other programs out until it is closed, unless they share a write-ahead log with it. */
static stipple_status lock_exclusively(struct store *store, bool *is_locked, stipple_error *error)
{
    bool uses_wal;
    TRY(online_copy_uses_wal(store, &uses_wal, error));
    if (uses_wal) {
        /* A log takes only pages of its own size, so it is given up. That fails if it is shared. */
        store->wait.policy = WAIT_NEVER;
        uses_wal = store_script(store, "PRAGMA journal_mode = DELETE", NULL) != STIPPLE_OK;
        store->wait.policy = WAIT_FULLY;
    }
    *is_locked = !uses_wal;
    if (uses_wal)
        return STIPPLE_OK;
    TRY(store_begin(store, error));
    return store_end(store, store_script(store, "PRAGMA locking_mode = EXCLUSIVE", error), error);
}

/* Guesses for a file that SQLite cannot open: it is not text, and has our id, some schema, or a .db name. */
static bool was_catalogue(const char *path, const struct buffer *head)
{
    const bool is_database = output_is_database(head);
    static const char table[] = "image_labels";
    const char *extension = strrchr(path, '.');
    const bool is_text = !memchr(head->bytes, '\0', head->size) && text_is_utf8((const char *)head->bytes);
    const bool has_id = is_database && (head->size < APPLICATION_ID_END ||
                                        memcmp(head->bytes + APPLICATION_ID_END - 4, "STPP", 4) == 0);
    return !is_text && (has_id || memmem(head->bytes, head->size, table, strlen(table)) ||
                        (!is_database && extension && strcmp(extension, ".db") == 0));
}

static bool sqlite_can_write(const struct buffer *head, bool is_catalogue)
{
    /* SQLite takes damage to these bytes for a later version of itself, and would refuse to write. */
    if (is_catalogue && head->size >= APPLICATION_ID_END &&
        (head->bytes[WRITE_VERSION_AT] > 2 || head->bytes[SCHEMA_FORMAT_AT] > 4))
        return false;
    return head->size == 0 || output_is_database(head);
}

/* Close the store even on failure. */
static stipple_status examine(const stipple_output *output, struct old_file *old, stipple_error *error)
{
    const struct lock_wait *wait = &output->catalogue->store.wait;
    *old = (struct old_file){.store.wait = {.notify = wait->notify, .context = wait->context}};
    old->exists = stat(output->target, &old->status) == 0;
    if (!old->exists)
        return STIPPLE_OK;
    if (output->replace == STIPPLE_REPLACE_NOTHING)
        return output_refuse_existing(output->name, error);
    struct buffer head = {0};
    stipple_status status = output_read_head(output, SEARCHED_BYTES, &head, error);
    old->is_catalogue = status == STIPPLE_OK && was_catalogue(output->target, &head);
    const bool is_database = status == STIPPLE_OK && sqlite_can_write(&head, old->is_catalogue);
    buffer_release(&head);
    if (!is_database)
        return status;
    status = open_target(&old->store, output->target, error);
    old->opens = status == STIPPLE_OK;
    old->is_catalogue |= old->opens;
    if (status != STIPPLE_DAMAGED)
        return status;
    return old->is_catalogue ? STIPPLE_OK
                             : FAIL(error, STIPPLE_UNSUPPORTED,
                                    "%s: this SQLite database is not a stipple catalogue", output->name);
}

stipple_status replace_begin(stipple_catalogue *source, const char *path, enum replaceable replaceable,
                             stipple_output **output, stipple_error *error)
{
    /* Opening a pipe would wait for its reader. */
    struct stat found;
    const bool exists = stat(path, &found) == 0;
    if ((exists && !S_ISREG(found.st_mode)) || output_is_standard(path))
        return FAIL(error, STIPPLE_INVALID, "%s: a catalogue must be an ordinary file", path);
    if (exists && replaceable == OVER_NOTHING)
        return output_refuse_existing(path, error);
    TRY(stipple_output_open(source, path,
                            replaceable == OVER_NOTHING ? STIPPLE_REPLACE_NOTHING : STIPPLE_REPLACE_DATABASE,
                            output, error));
    struct old_file old;
    stipple_status status = examine(*output, &old, error);
    store_close(&old.store);
    if (status == STIPPLE_OK && old.exists && !old.is_catalogue && replaceable == OVER_A_CATALOGUE)
        status = FAIL_WITH(error, STIPPLE_UNSUPPORTED, STIPPLE_REMEDY_OTHER_CATALOGUE,
                           "%s: not a stipple catalogue; name another, or move this file away", path);
    if (status != STIPPLE_OK)
        output_free(*output);
    return status;
}

static stipple_status name_kept(const stipple_output *output, char **kept, stipple_error *error)
{
    struct stat found;
    for (unsigned number = 1; !*kept || lstat(*kept, &found) == 0; number++) {
        free(*kept);
        if (asprintf(kept, "%s.replaced-%u", output->target, number) < 0) {
            *kept = NULL;
            return FAIL_NO_MEMORY(error);
        }
    }
    return STIPPLE_OK;
}

/* The journals move with the old file if that is kept, and are otherwise deleted. */
static bool clear_journals(const char *path, const char *kept)
{
    static const char *const suffixes[] = {STORE_JOURNAL_SUFFIXES};
    bool is_clear = true, had_any = false;
    for (size_t i = 0; is_clear && i < COUNT_OF(suffixes); i++) {
        char from[FILENAME_MAX + 16], to[sizeof from];
        snprintf(from, sizeof from, "%s%s", path, suffixes[i]);
        snprintf(to, sizeof to, "%s%s", kept ? kept : "", suffixes[i]);
        if (access(from, F_OK) != 0)
            continue;
        had_any = true;
        is_clear = (kept ? rename(from, to) : unlink(from)) == 0;
    }
    return is_clear && (!had_any || atomic_output_sync_folder(path));
}

static stipple_status keep_copy(const stipple_output *output, struct old_file *old, const char *kept,
                                stipple_error *error)
{
    struct atomic_output temporary;
    stipple_status status =
        atomic_output_open(&temporary, kept) ? STIPPLE_OK : atomic_output_fail(kept, error);
    if (status == STIPPLE_OK) {
        atomic_output_inherit(&temporary, &old->status);
        status = online_copy_to_file(&old->store, temporary.file, kept, &output->catalogue->work, error);
    }
    if (status == STIPPLE_OK &&
        (fsync(temporary.file) != 0 || !clear_journals(kept, NULL) ||
         !atomic_output_commit(&temporary, kept, false) || !atomic_output_sync_folder(kept)))
        status = atomic_output_fail(kept, error);
    atomic_output_close(&temporary);
    return status;
}

static stipple_status overwrite(const stipple_output *output, struct old_file *old, const char *kept,
                                stipple_error *error)
{
    if (kept)
        TRY(keep_copy(output, old, kept, error));
    struct stat wanted;
    if (fstat(output->temporary.file, &wanted) == 0)
        chmod(output->target, wanted.st_mode & 0777);
    struct store temporary;
    stipple_status status = fd_vfs_open(&temporary, output->temporary.file, output->name, error);
    if (status == STIPPLE_OK)
        status = online_copy_to_store(&temporary, &old->store, &output->catalogue->work, error);
    store_close(&temporary);
    if (status == STIPPLE_CANCELLED && kept)
        unlink(kept);
    return status;
}

static stipple_status rename_over(stipple_output *output, const struct old_file *old, const char *kept,
                                  stipple_error *error)
{
    const char *target = output->target;
    if (fsync(output->temporary.file) != 0 ||
        (kept && link(target, kept) != 0 && rename(target, kept) != 0) || !clear_journals(target, kept) ||
        !atomic_output_commit(&output->temporary, target, old->exists))
        return atomic_output_fail(output->name, error);
    return STIPPLE_OK;
}

static stipple_status put_in_place(stipple_output *output, struct old_file *old, char **kept,
                                   stipple_error *error)
{
    TRY(examine(output, old, error));
    if (kept && old->exists && old->status.st_size > 0)
        TRY(name_kept(output, kept, error));
    bool is_locked = false;
    if (old->opens)
        TRY(lock_exclusively(&old->store, &is_locked, error));
    /* Another link may be a snapshot, as `cp -al` makes. SQLite refuses to write a file that has moved. */
    const bool is_in_place = old->opens && !(is_locked && old->status.st_nlink > 1);
    return (is_in_place ? overwrite(output, old, kept ? *kept : NULL, error)
                        : rename_over(output, old, kept ? *kept : NULL, error));
}

stipple_status replace_end(stipple_output *output, stipple_status status, char **kept, stipple_error *error)
{
    struct old_file old = {0};
    if (status == STIPPLE_OK)
        status = put_in_place(output, &old, kept, error);
    store_close(&old.store);
    if (status == STIPPLE_OK && !atomic_output_sync_folder(output->target))
        status = atomic_output_fail(output->name, error);
    if (status != STIPPLE_OK && kept) {
        if (*kept && error && access(*kept, F_OK) == 0)
            stipple_error_write(error, status, "%s; a copy of the old catalogue is at %s", error->message,
                                *kept);
        free(*kept);
        *kept = NULL;
    }
    output_free(output);
    return status;
}

static stipple_status copy_and_check(stipple_catalogue *source, const stipple_output *output, bool upgrades,
                                     stipple_error *error)
{
    TRY(online_copy_to_file(&source->store, output->temporary.file, output->name, &source->work, error));
    struct store copy;
    stipple_status status = fd_vfs_open(&copy, output->temporary.file, output->name, error);
    if (status == STIPPLE_OK)
        status = check_pages(&copy, &source->work, error);
    if (status == STIPPLE_DAMAGED)
        store_fail_damaged(&source->store, error);
    bool is_older;
    if (status == STIPPLE_OK && upgrades)
        status = migrate_apply(&copy, false, &is_older, error);
    store_close(&copy);
    return status;
}

/* A copy must be no more public than its original. A file system with no permissions just refuses. */
static void copy_permissions(const stipple_catalogue *source, const stipple_output *output)
{
    struct stat original;
    if (stat(store_path(&source->store), &original) == 0)
        fchmod(output->temporary.file, (original.st_mode & 0666) | S_IWUSR);
}

stipple_status stipple_backup(stipple_catalogue *catalogue, const char *path, bool may_replace,
                              stipple_error *error)
{
    stipple_output *output;
    TRY(replace_begin(catalogue, path, may_replace ? OVER_ANY_FILE : OVER_NOTHING, &output, error));
    copy_permissions(catalogue, output);
    return replace_end(output, copy_and_check(catalogue, output, false, error), NULL, error);
}

/* It is upgraded first, since programs that have the catalogue open will not look at its format again. */
static stipple_status restore_from(stipple_catalogue *source, const char *path, char **kept,
                                   stipple_error *error)
{
    stipple_output *output;
    TRY(replace_begin(source, path, OVER_A_CATALOGUE, &output, error));
    if (!output->replaces)
        copy_permissions(source, output);
    return replace_end(output, copy_and_check(source, output, true, error), kept, error);
}

stipple_status stipple_restore(const char *path, const char *backup,
                               const stipple_restore_callbacks *callbacks, char **kept, stipple_error *error)
{
    *kept = NULL;
    struct stat found;
    if (stat(backup, &found) != 0)
        return FAIL(error, errno == ENOENT ? STIPPLE_NOT_FOUND : STIPPLE_IO, "%s: %s", backup,
                    strerror(errno));
    if (!S_ISREG(found.st_mode) || found.st_size == 0)
        return FAIL(error, STIPPLE_UNSUPPORTED, "%s: not a stipple catalogue", backup);
    char *absolute = realpath(backup, NULL);
    if (!absolute)
        return FAIL_NO_MEMORY(error);

    const stipple_restore_callbacks given = callbacks ? *callbacks : (stipple_restore_callbacks){0};
    stipple_catalogue source = {.store.wait = {.notify = given.notice, .context = given.context},
                                .work = {.progress = given.progress, .progress_context = given.context}};
    stipple_status status = open_backup(&source.store, absolute, error);
    if (status == STIPPLE_OK)
        status = restore_from(&source, path, kept, error);
    store_close(&source.store);
    free(absolute);
    if (status == STIPPLE_DAMAGED)
        return FAIL(error, status, "%s: this backup is damaged, so nothing was restored; try another",
                    backup);
    return status;
}
