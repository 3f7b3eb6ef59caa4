/*
 * Moving files safely. Within a file system a move is a rename. Across two it is a copy, a sync, a comparison
 * and an unlink.
 */
#include "dupes/removal/removal.h"

#include "base/atomic_output.h"
#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 32 * 1024,
    READING = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC
};

const char *move_strerror(int cause)
{
    return cause == MOVE_CHANGED     ? "it changed meanwhile"
           : cause == MOVE_MISCOPIED ? "its copy came out different"
                                     : strerror(cause);
}

bool move_is_unchanged(const char *path, const struct stat *status)
{
    struct stat now;
    return lstat(path, &now) == 0 && now.st_size == status->st_size &&
           file_time(now.st_ctim) == file_time(status->st_ctim);
}

int move_make_folders_for(const char *path, mode_t mode)
{
    char folder[PATH_MAX];
    const int size = (int)(path_name(path) - path);
    if (snprintf(folder, sizeof folder, "%.*s", size, path) >= PATH_MAX)
        return ENAMETOOLONG;
    if (size == 0 || access(folder, F_OK) == 0)
        return 0;
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (access(folder, F_OK) != 0 && mkdir(folder, mode) != 0 && errno != EEXIST)
            return errno;
    }
    return 0;
}

static int compare_open(int original, int copy)
{
    char pieces[2][PIECE_BYTES];
    posix_fadvise(copy, 0, 0, POSIX_FADV_DONTNEED);
    for (off_t at = 0;;) {
        const ssize_t size = pread(original, pieces[0], PIECE_BYTES, at);
        const ssize_t got = size < 0 ? size : pread(copy, pieces[1], size ? (size_t)size : 1, at);
        if (got < 0)
            return errno;
        if (got == 0 || size == 0)
            return got == size ? 0 : MOVE_MISCOPIED;
        if (memcmp(pieces[0], pieces[1], (size_t)got) != 0)
            return MOVE_MISCOPIED;
        at += got;
    }
}

int move_compare(const char *original, const char *copy)
{
    const int first = open(original, READING);
    if (first < 0)
        return errno;
    const int second = open(copy, READING);
    const int cause = second < 0 ? errno : compare_open(first, second);
    if (second >= 0)
        close(second);
    close(first);
    return cause;
}

/* File managers keep tags and ratings in extended attributes. FAT has none of these, nor modes. */
static void copy_attributes(int from, int to, const struct stat *status)
{
    char names[4096], value[PIECE_BYTES];
    const ssize_t size = flistxattr(from, names, sizeof names);
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
        const ssize_t got = fgetxattr(from, names + at, value, sizeof value);
        if (got >= 0)
            fsetxattr(to, names + at, value, (size_t)got, 0);
    }
    const bool has_owner = fchown(to, status->st_uid, status->st_gid) == 0;
    fchmod(to, status->st_mode & (has_owner ? 07777 : 0777));
    futimens(to, (const struct timespec[]){status->st_atim, status->st_mtim});
}

static int copy_contents(int from, int to)
{
    for (ssize_t sent; (sent = sendfile(to, from, NULL, 1 << 30)) != 0;)
        if (sent < 0 && errno != EINTR)
            return errno;
    return 0;
}

static int copy(const struct file_move *file)
{
    const int from = open(file->from, READING);
    if (from < 0)
        return errno;
    struct atomic_output temporary;
    int cause = atomic_output_open(&temporary, file->to) ? copy_contents(from, temporary.file) : errno;
    if (!cause) {
        copy_attributes(from, temporary.file, &file->status);
        cause = atomic_output_commit(&temporary, file->to, false) ? 0 : errno;
    }
    atomic_output_close(&temporary);
    close(from);
    return cause;
}

static int begin(struct file_move *file)
{
    if (!move_is_unchanged(file->from, &file->status))
        return MOVE_CHANGED;
    int cause = move_make_folders_for(file->to, 0777);
    if (cause || atomic_output_rename(file->from, file->to))
        return cause;
    cause = errno == EXDEV ? copy(file) : errno;
    file->is_copied = !cause;
    return cause;
}

static int finish_copy(const struct file_move *file)
{
    int cause = move_compare(file->from, file->to);
    if (!cause && !move_is_unchanged(file->from, &file->status))
        cause = MOVE_CHANGED;
    if (!cause && unlink(file->from) != 0)
        cause = errno;
    if (!cause || access(file->from, F_OK) != 0)
        return 0;
    unlink(file->to);
    return cause;
}

static stipple_status sync_disks(const struct file_move *files, size_t count, bool are_sources,
                                 stipple_error *error)
{
    dev_t synced[16];
    size_t synced_count = 0;
    for (const struct file_move *file = files; file < files + count; file++) {
        if (!file->from || file->cause || (are_sources && !file->is_copied))
            continue;
        const char *path = are_sources ? file->from : file->to;
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", (int)(path_name(path) - path), path);
        struct stat status;
        bool is_synced = stat(folder, &status) != 0;
        for (size_t i = 0; i < size_min(synced_count, COUNT_OF(synced)) && !is_synced; i++)
            is_synced = synced[i] == status.st_dev;
        if (is_synced)
            continue;
        synced[synced_count++ % COUNT_OF(synced)] = status.st_dev;
        const int disk = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (disk < 0) {
            sync(); /* a folder may be written but not read */
            continue;
        }
        const int cause = syncfs(disk) == 0 ? 0 : errno;
        close(disk);
        if (cause)
            return FAIL(error, STIPPLE_IO, "%s: cannot be saved: %s", folder, strerror(cause));
    }
    return STIPPLE_OK;
}

stipple_status move_sync(const struct file_move *files, size_t count, stipple_error *error)
{
    return sync_disks(files, count, false, error);
}

stipple_status move_files(struct file_move *files, size_t count, stipple_error *error)
{
    for (struct file_move *file = files; file < files + count; file++)
        if (file->from && !file->cause)
            file->cause = begin(file);
    TRY(move_sync(files, count, error));
    for (struct file_move *file = files; file < files + count; file++)
        if (file->from && file->is_copied)
            file->cause = finish_copy(file);
    return sync_disks(files, count, true, error);
}
