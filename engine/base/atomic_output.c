/* Atomic output, by O_TMPFILE and linkat, or else by a hidden file and rename. */
#include "base/atomic_output.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX ".stipple-" /* then the process id, a dash and a number */
#define OWN_FILES "/proc/self/fd"

enum {
    MOST_NAMES = 1000,
    MOST_LINKS = 40
};

static int open_folder_of(const char *target, int flags)
{
    char *folder = path_folder(target);
    const int file = folder ? open(folder, flags | O_CLOEXEC, 0666) : -1;
    free(folder);
    return file;
}

/* Marks the file as in use, for other hosts too. The byte is past any data, as some shares enforce locks. */
static bool lock(int file)
{
    struct flock byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = INT64_MAX - 1, .l_len = 1};
    return fcntl(file, F_OFD_SETLK, &byte) == 0 || (errno != EAGAIN && errno != EACCES);
}

static bool link_unnamed(const struct atomic_output *output, const char *name)
{
    char own[sizeof OWN_FILES + 16];
    snprintf(own, sizeof own, OWN_FILES "/%d", output->file);
    return linkat(AT_FDCWD, own, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Makes the file too, if there is none yet. mkstemp will not do, since its files ignore the umask. */
static bool give_name(struct atomic_output *output, const char *target)
{
    const int folder_size = (int)(path_name(target) - target);
    for (int attempt = 0; attempt < MOST_NAMES; attempt++) {
        char *name;
        if (asprintf(&name, "%.*s" PREFIX "%ld-%d", folder_size, target, (long)getpid(), attempt) < 0)
            return false;
        if (output->file >= 0
                ? link_unnamed(output, name)
                : (output->file = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0) {
            output->name = name;
            lock(output->file);
            return true;
        }
        free(name);
        if (errno != EEXIST)
            break;
    }
    return false;
}

char *atomic_output_target(const char *name)
{
    char *path = path_absolute(name), linked[FILENAME_MAX];
    ssize_t size;
    for (int i = 0; path && i < MOST_LINKS && (size = readlink(path, linked, sizeof linked - 1)) > 0; i++) {
        linked[size] = '\0';
        char *folder = path_folder(path), *joined = folder ? path_join(folder, linked) : NULL;
        free(path);
        path = joined ? path_absolute(linked[0] == '/' ? linked : joined) : NULL;
        free(joined);
        free(folder);
    }
    return path;
}

bool atomic_output_open(struct atomic_output *output, const char *target)
{
    *output = NO_ATOMIC_OUTPUT;
    if (access(OWN_FILES, X_OK) == 0)
        output->file = open_folder_of(target, O_TMPFILE | O_RDWR);
    return output->file >= 0 || give_name(output, target);
}

/* A file system that has no permissions refuses these calls, which does no harm. */
void atomic_output_inherit(const struct atomic_output *output, const struct stat *old)
{
    const bool has_group = fchown(output->file, old->st_uid, old->st_gid) == 0 ||
                           fchown(output->file, (uid_t)-1, old->st_gid) == 0;
    fchmod(output->file, old->st_mode & (has_group ? 0666 : 0606));
}

FILE *atomic_output_stream(const struct atomic_output *output)
{
    const int file = fcntl(output->file, F_DUPFD_CLOEXEC, 0);
    FILE *stream = file < 0 ? NULL : fdopen(file, "w");
    if (file >= 0 && !stream)
        close(file);
    return stream;
}

bool atomic_output_rename(const char *name, const char *target)
{
    if (renameat2(AT_FDCWD, name, AT_FDCWD, target, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    /* NFS lacks that flag, but link() also refuses to replace a file. Some FUSE drivers have neither. */
    if (link(name, target) == 0)
        return unlink(name) == 0;
    struct stat status;
    if (lstat(target, &status) != 0)
        return rename(name, target) == 0;
    errno = EEXIST;
    return false;
}

bool atomic_output_commit(struct atomic_output *output, const char *target, bool may_replace)
{
    if (!output->name) {
        if (link_unnamed(output, target))
            return true;
        if (errno != EEXIST || !may_replace || !give_name(output, target))
            return false;
    }
    if (may_replace ? rename(output->name, target) != 0 : !atomic_output_rename(output->name, target))
        return false;
    free(output->name);
    output->name = NULL;
    return true;
}

void atomic_output_close(struct atomic_output *output)
{
    if (output->file >= 0)
        close(output->file);
    if (output->name)
        unlink(output->name);
    free(output->name);
    *output = NO_ATOMIC_OUTPUT;
}

/* A file with our own process id counts too, since in a container each run can have the same one. */
static bool is_abandoned(const char *name)
{
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    char *rest;
    const long process = strtol(name + strlen(PREFIX), &rest, 10);
    const size_t digits = *rest == '-' ? strspn(++rest, "0123456789") : 0;
    if (process <= 0 || process > INT32_MAX || digits == 0 ||
        (rest[digits] && strcmp(rest + digits, "-journal") != 0))
        return false;
    return process == getpid() || (kill((pid_t)process, 0) != 0 && errno == ESRCH);
}

void atomic_output_clear_abandoned(const char *target)
{
    char *path = path_folder(target);
    DIR *folder = path ? opendir(path) : NULL;
    free(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!is_abandoned(entry->d_name))
            continue;
        const int file = openat(dirfd(folder), entry->d_name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (file < 0)
            continue;
        if (lock(file))
            unlinkat(dirfd(folder), entry->d_name, 0);
        close(file);
    }
    closedir(folder);
}

/* A folder that may be written but not read cannot be synced, and some file systems never can. */
bool atomic_output_sync_folder(const char *target)
{
    const int folder = open_folder_of(target, O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return errno == EACCES;
    const bool is_synced = fsync(folder) == 0 || errno == EINVAL || errno == ENOTSUP;
    close(folder);
    return is_synced;
}

stipple_status atomic_output_fail(const char *name, stipple_error *error)
{
    if (errno == ENOMEM)
        return FAIL_NO_MEMORY(error);
    return FAIL(error, STIPPLE_IO, "%s: cannot be written: %s; choose another place, or free some space",
                name, strerror(errno));
}

struct file_system {
    dev_t device;
    int file; /* one of those written there */
    char *folder;
};

stipple_status atomic_batch_add(struct atomic_batch *batch, const struct atomic_output *output,
                                const char *target, stipple_error *error)
{
    /* Listing a folder is slow, so it is done once, and only where temporary files need names. */
    if (output->name) {
        char *folder = path_folder(target);
        if (!folder || !batch->cleared || strcmp(folder, batch->cleared) != 0)
            atomic_output_clear_abandoned(target);
        free(batch->cleared);
        batch->cleared = folder;
    }
    struct stat status;
    if (fstat(output->file, &status) != 0)
        return atomic_output_fail(target, error);
    for (size_t i = 0; i < batch->count; i++)
        if (batch->systems[i].device == status.st_dev)
            return STIPPLE_OK;
    if (!array_reserve(&batch->systems, &batch->capacity, batch->count + 1, sizeof *batch->systems))
        return FAIL_NO_MEMORY(error);
    struct file_system *added = &batch->systems[batch->count];
    *added = (struct file_system){status.st_dev, fcntl(output->file, F_DUPFD_CLOEXEC, 0), NULL};
    if (added->file < 0)
        return atomic_output_fail(target, error);
    batch->count++;
    return (added->folder = path_folder(target)) ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status atomic_batch_end(struct atomic_batch *batch, stipple_status status, stipple_error *error)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (syncfs(batch->systems[i].file) != 0 && status == STIPPLE_OK)
            status = atomic_output_fail(batch->systems[i].folder, error);
        close(batch->systems[i].file);
        free(batch->systems[i].folder);
    }
    free(batch->systems);
    free(batch->cleared);
    return status;
}
