#include "base/atomic_output.h"

#include "base/path.h"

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
    MOST_NAMES = 1000
};

static int open_folder_of(const char *target, int flags)
{
    char *folder = path_folder(target);
    const int file = folder ? open(folder, flags | O_CLOEXEC, 0666) : -1;
    free(folder);
    return file;
}

/* Shows a draft to be in use, to other hosts too. The byte is past any data, as some shares enforce locks. */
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

/* Makes the file too, if there is none yet. Not mkstemp, whose files ignore the user's umask. */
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

bool atomic_output_open(struct atomic_output *output, const char *target)
{
    *output = NO_ATOMIC_OUTPUT;
    if (access(OWN_FILES, X_OK) == 0)
        output->file = open_folder_of(target, O_TMPFILE | O_RDWR);
    return output->file >= 0 || give_name(output, target);
}

bool atomic_output_rename(const char *name, const char *target)
{
    if (renameat2(AT_FDCWD, name, AT_FDCWD, target, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    /* NFS lacks that flag, but a link too refuses to replace. Some FUSE drivers have neither. */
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

/* In a container, each run can have the same process id. */
static bool has_lost_its_maker(const char *name)
{
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    char *rest;
    const long maker = strtol(name + strlen(PREFIX), &rest, 10);
    const size_t digits = *rest == '-' ? strspn(++rest, "0123456789") : 0;
    if (maker <= 0 || maker > INT32_MAX || digits == 0 ||
        (rest[digits] && strcmp(rest + digits, "-journal") != 0))
        return false;
    return maker == getpid() || (kill((pid_t)maker, 0) != 0 && errno == ESRCH);
}

void atomic_output_clear_abandoned(const char *target)
{
    char *path = path_folder(target);
    DIR *folder = path ? opendir(path) : NULL;
    free(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!has_lost_its_maker(entry->d_name))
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
