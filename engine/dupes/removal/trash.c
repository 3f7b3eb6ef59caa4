/*
 * The desktop's trash, by https://specifications.freedesktop.org/trash-spec/1.0/. It leaves `directorysizes`
 * alone, since only trashed folders need an entry there.
 */
#include "dupes/removal/removal.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FORMAT_PATH(path, ...) (snprintf(path, PATH_MAX, __VA_ARGS__) < PATH_MAX)

/* False at the root. */
static bool go_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || !path[1])
        return false;
    slash[slash == path] = '\0';
    return true;
}

/* Cuts the path down to the part that exists. */
static dev_t nearest_device(char *path)
{
    struct stat status;
    while (stat(path, &status) != 0)
        if (!go_up(path))
            return 0;
    return status.st_dev;
}

void trash_mount_point(const char *folder, char top[static PATH_MAX])
{
    char above[PATH_MAX];
    snprintf(above, sizeof above, "%s", folder);
    const dev_t device = nearest_device(above);
    do
        memcpy(top, above, strlen(above) + 1);
    while (go_up(above) && nearest_device(above) == device);
}

/* It must be the user's own, and no link, or another user could read the files. FAT has no modes to check. */
static int prepare_folder(const char *path, bool may_create)
{
    struct stat status;
    if (may_create && mkdir(path, 0700) != 0 && errno != EEXIST)
        return errno;
    if (lstat(path, &status) == 0)
        return !S_ISDIR(status.st_mode)         ? ENOTDIR
               : status.st_uid != geteuid()     ? EPERM
               : access(path, W_OK | X_OK) != 0 ? errno
                                                : 0;
    char above[PATH_MAX];
    if (errno != ENOENT || !FORMAT_PATH(above, "%s", path))
        return errno;
    nearest_device(above);
    return access(above, W_OK | X_OK) == 0 ? 0 : errno;
}

static int prepare(const struct trash *trash, bool may_create)
{
    int cause = may_create && trash->is_home ? move_make_folders_for(trash->path, 0700) : 0;
    static const char *const parts[] = {"", "/files", "/info"};
    for (size_t i = 0; i < 3 && !cause; i++) {
        char path[PATH_MAX];
        cause = FORMAT_PATH(path, "%s%s", trash->path, parts[i]) ? prepare_folder(path, may_create)
                                                                 : ENAMETOOLONG;
    }
    return cause;
}

static stipple_status find_home(const char *top, struct trash *trash, stipple_error *error)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    char path[PATH_MAX], other[PATH_MAX];
    trash->is_home = data && data[0] == '/'
                         ? FORMAT_PATH(path, "%s/Trash", data)
                         : home && home[0] == '/' && FORMAT_PATH(path, "%s/.local/share/Trash", home);
    if (!trash->is_home)
        return STIPPLE_OK;
    char *real = path_absolute(path);
    if (!real)
        return FAIL_NO_MEMORY(error);
    trash->is_home = FORMAT_PATH(trash->path, "%s", real) && FORMAT_PATH(other, "%s", top) &&
                     nearest_device(real) == nearest_device(other);
    free(real);
    return STIPPLE_OK;
}

static bool find_shared(const char *prefix, bool may_create, struct trash *trash)
{
    struct stat status;
    return FORMAT_PATH(trash->path, "%s/.Trash", prefix) && lstat(trash->path, &status) == 0 &&
           S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) &&
           FORMAT_PATH(trash->path, "%s/.Trash/%u", prefix, geteuid()) && prepare(trash, may_create) == 0;
}

stipple_status trash_find(const char *top, bool may_create, struct trash *trash, stipple_error *error)
{
    const char *prefix = top[1] ? top : "";
    TRY(find_home(top, trash, error));
    if (!trash->is_home && find_shared(prefix, may_create, trash))
        return STIPPLE_OK;
    const int cause = trash->is_home || FORMAT_PATH(trash->path, "%s/.Trash-%u", prefix, geteuid())
                          ? prepare(trash, may_create)
                          : ENAMETOOLONG;
    return cause ? FAIL_WITH(error, STIPPLE_IO, STIPPLE_REMEDY_OTHER_FOLDER,
                             "no trash can be made at %s: %s; name a folder to move the files to",
                             trash->path, strerror(cause))
                 : STIPPLE_OK;
}

char *trash_info_text(const struct trash *trash, const char *top, const char *path)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/-_.~";
    /* A relative path still holds when the disk is mounted elsewhere. */
    if (!trash->is_home)
        path += top[1] ? strlen(top) + 1 : 1;
    const size_t room = 3 * strlen(path) + 96;
    char *text = malloc(room);
    if (!text)
        return NULL;
    size_t size = (size_t)snprintf(text, room, "[Trash Info]\nPath=");
    for (; *path; path++)
        if (strchr(plain, *path))
            text[size++] = *path;
        else
            size += (size_t)snprintf(text + size, room - size, "%%%02X", (unsigned char)*path);
    const time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    strftime(text + size, room - size, "\nDeletionDate=%Y-%m-%dT%H:%M:%S\n", &local);
    return text;
}

static bool info_path(const char *trashed, char path[static PATH_MAX])
{
    const char *name = path_name(trashed);
    const int size = (int)(name - trashed) - (int)strlen("files/");
    errno = ENAMETOOLONG;
    return size > 0 && FORMAT_PATH(path, "%.*sinfo/%s" TRASH_INFO_SUFFIX, size, trashed, name);
}

int trash_write_info(const char *trashed, const char *text)
{
    char path[PATH_MAX];
    const int file =
        info_path(trashed, path) ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (file < 0)
        return errno;
    const ssize_t written = write(file, text, strlen(text));
    int cause = written < 0 ? errno : (size_t)written < strlen(text) ? ENOSPC : 0;
    if (close(file) != 0 && !cause)
        cause = errno;
    if (cause)
        unlink(path);
    return cause;
}

enum trash_info_state trash_read_info(const char *trashed, const char *text)
{
    char path[PATH_MAX], found[3 * PATH_MAX + 96];
    const int file = info_path(trashed, path) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0)
        return TRASH_INFO_NONE;
    const ssize_t size = read(file, found, sizeof found);
    close(file);
    if (size <= 0)
        return TRASH_INFO_EMPTY;
    return (size_t)size == strlen(text) && memcmp(found, text, (size_t)size) == 0 ? TRASH_INFO_OURS
                                                                                  : TRASH_INFO_OTHER;
}

void trash_remove_info(const char *trashed)
{
    char path[PATH_MAX];
    if (info_path(trashed, path))
        unlink(path);
}
