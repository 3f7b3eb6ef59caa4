/*
 * SQLite finds a journal by name, and plays it into whatever file then has the catalogue's name. Programs
 * that have a catalogue open hold its inode. So one that SQLite can open is overwritten in place, in a
 * transaction. Otherwise the new file takes the name, after any journal is out of the way.
 */
/* A backup and a restore are alike: a copy is made beside the target, checked there, and put in its place. */
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "db/catalogue.h"
#include "db/migrate.h"
#include "exchange/output.h"

#include <stipple/backup.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SEARCHED_BYTES = 1 << 20,
    WRITE_VERSION_AT = 18, /* these three are places in SQLite's header */
    SCHEMA_FORMAT_AT = 47,
    MARK_END = 72
};

/* What is known of a target. */
struct old_file {
    struct store store;
    struct stat status;
    bool exists;
    bool opens;
    bool is_catalogue;
};

static struct copy_progress progress_of(const stipple_output *output)
{
    return (struct copy_progress){output->catalogue->work.progress, output->catalogue->work.progress_context};
}

/* For a file that SQLite cannot open. It is no text, and has some of the schema, or else a catalogue's name.
 */
static bool was_catalogue(const char *path, const struct buffer *head, bool is_database)
{
    static const char table[] = "image_labels";
    const char *ending = strrchr(path, '.');
    const bool is_text = !memchr(head->bytes, '\0', head->size) && text_is_utf8((const char *)head->bytes);
    const bool has_mark =
        is_database && (head->size < MARK_END || memcmp(head->bytes + MARK_END - 4, "STPP", 4) == 0);
    return !is_text && (has_mark || memmem(head->bytes, head->size, table, strlen(table)) ||
                        (!is_database && ending && strcmp(ending, ".db") == 0));
}

static stipple_status read_head(const char *path, bool *is_database, bool *is_catalogue, stipple_error *error)
{
    struct buffer head = {0};
    stipple_status status = output_read_head(path, SEARCHED_BYTES, &head, error);
    if (status == STIPPLE_OK) {
        *is_database = head.size == 0 || output_is_database(&head);
        *is_catalogue = was_catalogue(path, &head, *is_database);
        /* SQLite takes damage to these bytes for a later version of itself, and would refuse to write. */
        if (*is_catalogue && head.size >= MARK_END &&
            (head.bytes[WRITE_VERSION_AT] > 2 || head.bytes[SCHEMA_FORMAT_AT] > 4))
            *is_database = false;
    } else {
        error_name(error, path);
    }
    buffer_release(&head);
    return status;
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
    bool is_database;
    TRY(read_head(output->target, &is_database, &old->is_catalogue, error));
    if (!is_database)
        return STIPPLE_OK;
    const stipple_status status = store_open_target(&old->store, output->target, error);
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

/* They go with the old file where that is kept. */
static bool clear_journals(const char *path, const char *kept)
{
    static const char *const suffixes[] = {"-journal", "-wal", "-shm"};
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
    stipple_status status = atomic_output_open(&temporary, kept) ? STIPPLE_OK : output_fail(kept, error);
    if (status == STIPPLE_OK) {
        output_inherit(temporary.file, &old->status);
        status = store_copy_to(&old->store, temporary.file, kept, progress_of(output), error);
    }
    if (status == STIPPLE_OK &&
        (fsync(temporary.file) != 0 || !clear_journals(kept, NULL) ||
         !atomic_output_commit(&temporary, kept, false) || !atomic_output_sync_folder(kept)))
        status = output_fail(kept, error);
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
    stipple_status status = store_open_unnamed(&temporary, output->temporary.file, output->name, error);
    if (status == STIPPLE_OK)
        status = store_overwrite(&old->store, &temporary, progress_of(output), error);
    store_close(&temporary);
    if (status == STIPPLE_CANCELLED && kept)
        unlink(kept);
    return status;
}

static stipple_status take_name(stipple_output *output, const struct old_file *old, const char *kept,
                                stipple_error *error)
{
    const char *target = output->target;
    if (fsync(output->temporary.file) != 0 ||
        (kept && link(target, kept) != 0 && rename(target, kept) != 0) || !clear_journals(target, kept) ||
        !atomic_output_commit(&output->temporary, target, old->exists))
        return output_fail(output->name, error);
    return STIPPLE_OK;
}

static stipple_status put_in_place(stipple_output *output, struct old_file *old, char **kept,
                                   stipple_error *error)
{
    TRY(examine(output, old, error));
    if (kept && old->exists && old->status.st_size > 0)
        TRY(name_kept(output, kept, error));
    bool is_seized = false;
    if (old->opens)
        TRY(store_seize(&old->store, &is_seized, error));
    /* Another link may be a snapshot, as `cp -al` makes. SQLite refuses to write a file that has moved. */
    const bool is_in_place = old->opens && !(is_seized && old->status.st_nlink > 1);
    return (is_in_place ? overwrite(output, old, kept ? *kept : NULL, error)
                        : take_name(output, old, kept ? *kept : NULL, error));
}

stipple_status replace_end(stipple_output *output, stipple_status status, char **kept, stipple_error *error)
{
    struct old_file old = {0};
    if (status == STIPPLE_OK)
        status = put_in_place(output, &old, kept, error);
    store_close(&old.store);
    if (status == STIPPLE_OK && !atomic_output_sync_folder(output->target))
        status = output_fail(output->name, error);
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
    const struct copy_progress progress = {source->work.progress, source->work.progress_context};
    TRY(store_copy_to(&source->store, output->temporary.file, output->name, progress, error));
    struct store copy;
    stipple_status status = store_open_unnamed(&copy, output->temporary.file, output->name, error);
    if (status == STIPPLE_OK)
        status = store_check_pages(&copy, progress, error);
    if (status == STIPPLE_DAMAGED)
        store_fail_damaged(&source->store, error);
    bool is_older;
    if (status == STIPPLE_OK && upgrades)
        status = migrate_apply(&copy, false, &is_older, error);
    store_close(&copy);
    return status;
}

/* A copy is no more public than its original. Disks that have no permissions refuse, harmlessly. */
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
    stipple_status status = store_open_backup(&source.store, absolute, error);
    if (status == STIPPLE_OK)
        status = restore_from(&source, path, kept, error);
    store_close(&source.store);
    free(absolute);
    if (status == STIPPLE_DAMAGED)
        return FAIL(error, status, "%s: this backup is damaged, so nothing was restored; try another",
                    backup);
    return status;
}
