/* A backup and a restore are alike: a copy is made beside the target, checked there, and put in its place. */
#include "exchange/backup_sql.h"

#include "db/catalogue.h"
#include "db/migrate.h"
#include "exchange/replace.h"
#include "exchange/unnamed.h"

#include <stipple/backup.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static stipple_status copy_and_check(stipple_catalogue *source, const stipple_output *output, bool upgrades,
                                     stipple_error *error)
{
    const struct copy_progress progress = {source->progress, source->progress_context};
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
                                .progress = given.progress,
                                .progress_context = given.context};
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
