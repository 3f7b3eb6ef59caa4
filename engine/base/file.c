/* Reading and comparing files, and joining, splitting and resolving paths. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    PIPE_STEP = 65536,
    COMPARED_BYTES = 65536
};

stipple_status file_open(const char *path, int *file, stipple_error *error)
{
    *file = open(path, O_RDONLY | O_CLOEXEC);
    if (*file >= 0)
        return STIPPLE_OK;
    if (errno == ENOENT || errno == ENOTDIR)
        return FAIL(error, STIPPLE_NOT_FOUND, "no such file");
    return FAIL(error, STIPPLE_IO, "cannot be opened: %s", strerror(errno));
}

stipple_status file_read_up_to(int file, size_t size, struct buffer *contents, stipple_error *error)
{
    if (size > contents->size)
        TRY(buffer_reserve(contents, size - contents->size, error));
    while (contents->size < size) {
        const ssize_t got = read(file, contents->bytes + contents->size, size - contents->size);
        if (got == 0)
            break;
        if (got > 0)
            contents->size += (size_t)got;
        else if (errno != EINTR)
            return FAIL(error, STIPPLE_IO, "cannot be read: %s", strerror(errno));
    }
    return STIPPLE_OK;
}

stipple_status file_read_rest(int file, size_t limit, struct buffer *contents, stipple_error *error)
{
    struct stat status;
    uint64_t expected = fstat(file, &status) == 0 ? (uint64_t)status.st_size : 0;
    /* Asking for one byte more than expected finds the end, and a pipe has no size to expect. */
    while (expected <= limit && contents->size <= limit) {
        const size_t wanted = size_max((size_t)expected, contents->size) + 1;
        TRY(file_read_up_to(file, wanted, contents, error));
        if (contents->size < wanted)
            return STIPPLE_OK;
        expected = size_min(limit, contents->size + contents->size / 2 + PIPE_STEP);
    }
    return FAIL(error, STIPPLE_TOO_LARGE, "larger than the limit of %zu MiB", limit >> 20);
}

stipple_status file_read(const char *path, size_t limit, struct buffer *contents, stipple_error *error)
{
    int file;
    TRY(file_open(path, &file, error));
    contents->size = 0;
    const stipple_status status = file_read_rest(file, limit, contents, error);
    close(file);
    return status;
}

static stipple_status compare_contents(const int files[2], struct buffer pieces[2], bool *are_same,
                                       stipple_error *error)
{
    do {
        for (size_t i = 0; i < 2; i++) {
            pieces[i].size = 0;
            TRY(file_read_up_to(files[i], COMPARED_BYTES, &pieces[i], error));
        }
        if (pieces[0].size != pieces[1].size || memcmp(pieces[0].bytes, pieces[1].bytes, pieces[0].size) != 0)
            return STIPPLE_OK;
    } while (pieces[0].size > 0);
    *are_same = true;
    return STIPPLE_OK;
}

stipple_status file_compare(const char *a, const char *b, bool *are_same, stipple_error *error)
{
    *are_same = false;
    struct stat first, second;
    if (stat(a, &first) != 0 || stat(b, &second) != 0)
        return FAIL(error, STIPPLE_IO, "cannot be examined: %s", strerror(errno));
    if (!S_ISREG(first.st_mode) || !S_ISREG(second.st_mode) || first.st_size != second.st_size)
        return STIPPLE_OK;
    int files[] = {-1, -1};
    struct buffer pieces[2] = {0};
    stipple_status status = file_open(a, &files[0], error);
    if (status == STIPPLE_OK)
        status = file_open(b, &files[1], error);
    if (status == STIPPLE_OK)
        status = compare_contents(files, pieces, are_same, error);
    for (size_t i = 0; i < 2; i++) {
        if (files[i] >= 0)
            close(files[i]);
        buffer_release(&pieces[i]);
    }
    return status;
}

char *path_join(const char *folder, const char *name)
{
    char *path;
    return asprintf(&path, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name) < 0 ? NULL : path;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(const char *path)
{
    const size_t size = (size_t)(path_name(path) - path);
    return strndup(path, size > 1 ? size - 1 : size);
}

/* Takes `folder`, and gives the path one name further down. */
static char *descend(char *folder, const char *name)
{
    char *path = strcmp(name, ".") == 0    ? strdup(folder)
                 : strcmp(name, "..") == 0 ? path_folder(folder)
                                           : path_join(folder, name);
    free(folder);
    struct stat status;
    if (!path || lstat(path, &status) != 0 || !S_ISLNK(status.st_mode) || stat(path, &status) != 0 ||
        !S_ISDIR(status.st_mode))
        return path;
    char *target = realpath(path, NULL);
    if (!target && errno != ENOMEM)
        return path;
    free(path);
    return target;
}

char *path_absolute(const char *path)
{
    char *names = strdup(path);
    if (!names)
        return NULL;
    char *absolute = path[0] == '/' ? strdup("/") : getcwd(NULL, 0);
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name && absolute; name = strtok_r(NULL, "/", &rest))
        absolute = descend(absolute, name);
    free(names);
    return absolute;
}
