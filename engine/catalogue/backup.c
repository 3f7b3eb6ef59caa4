#include "store/backup.h"

#include "base/path.h"
#include "catalogue/catalogue.h"

#include <stipple/upkeep.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static stipple_status check_target(const struct stat *original, const char *path, bool may_replace,
                                   stipple_error *error)
{
    struct stat target;
    if (stat(path, &target) != 0)
        return STIPPLE_OK;
    if (target.st_dev == original->st_dev && target.st_ino == original->st_ino)
        return FAIL(error, STIPPLE_INVALID, "this is the catalogue itself");
    if (!S_ISREG(target.st_mode))
        return FAIL(error, STIPPLE_INVALID, "not a file; give the backup's own name");
    return may_replace ? STIPPLE_OK
                       : FAIL(error, STIPPLE_INVALID, "already exists; choose another name, or use --force");
}

/* `draft` is a template for mkstemp, beside `path`. */
static stipple_status copy_through(struct store *store, char *draft, const char *path, bool may_replace,
                                   stipple_error *error)
{
    struct stat original;
    if (stat(store_path(store), &original) != 0)
        return FAIL(error, STIPPLE_IO, "the catalogue is gone: %s", strerror(errno));
    TRY(check_target(&original, path, may_replace, error));

    const int file = mkstemp(draft);
    if (file < 0)
        return FAIL(error, STIPPLE_IO, "cannot be written: %s", strerror(errno));
    /* A copy is no more public than its original. Disks that have no permissions refuse, harmlessly. */
    fchmod(file, (original.st_mode & 0666) | S_IWUSR);
    close(file);

    stipple_status status = store_copy_to(store, draft, error);
    if (status == STIPPLE_OK && rename(draft, path) != 0)
        status = FAIL(error, STIPPLE_IO, "cannot be written: %s", strerror(errno));
    if (status != STIPPLE_OK)
        unlink(draft);
    return status;
}

stipple_status stipple_backup(stipple_catalogue *catalogue, const char *path, bool may_replace,
                              stipple_error *error)
{
    char *absolute = path_absolute(path), *draft = NULL;
    if (!absolute || asprintf(&draft, "%s.XXXXXX", absolute) < 0) {
        free(absolute);
        return FAIL_NO_MEMORY(error);
    }
    const stipple_status status = copy_through(&catalogue->store, draft, absolute, may_replace, error);
    if (status != STIPPLE_OK)
        error_name(error, path);
    free(draft);
    free(absolute);
    return status;
}
