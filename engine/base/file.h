/* Reading files into memory, and working with their paths. */
#ifndef STIPPLE_BASE_FILE_H
#define STIPPLE_BASE_FILE_H

#include "base/memory.h"

#include <sys/stat.h>

/* The messages of these give the cause alone, so that the caller can name the file. */

/* Gives STIPPLE_NOT_FOUND where there is no such file. */
stipple_status file_open(const char *path, int *file, stipple_error *error);

/* Appends to `contents` until it holds `size` bytes, or the file ends. */
stipple_status file_read_up_to(int file, size_t size, struct buffer *contents, stipple_error *error);

/* Appends the rest of the file, unless `contents` would then pass `limit` bytes. */
stipple_status file_read_rest(int file, size_t limit, struct buffer *contents, stipple_error *error);

/* Replaces `contents` with a whole file of at most `limit` bytes. */
stipple_status file_read(const char *path, size_t limit, struct buffer *contents, stipple_error *error);

/* Whether two ordinary files have the same bytes. Anything else, such as a pipe, is the same as nothing. */
stipple_status file_compare(const char *a, const char *b, bool *are_same, stipple_error *error);

/* Nanoseconds since 1970. Times too far off to fit wrap around, which still tells them apart. */
static inline int64_t file_time(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec);
}

static inline int64_t file_modified(const struct stat *status)
{
    return file_time(status->st_mtim);
}

/* The caller frees each path that these return, which is NULL if memory ran out. */

char *path_join(const char *folder, const char *name);

/* What follows the last slash; borrowed. */
const char *path_name(const char *path);

/* What comes before the last slash: "/" for a file at the top, and "" for a bare name. */
char *path_folder(const char *path);

/*
 * The one absolute spelling by which the catalogue knows a path, whether or not it exists now. Links to
 * folders are resolved, but a link to a file keeps its own name.
 */
char *path_absolute(const char *path);

#endif
