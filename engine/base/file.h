/* Reading files into memory. Messages give the cause alone, so that the caller can name the file. */
#ifndef STIPPLE_BASE_FILE_H
#define STIPPLE_BASE_FILE_H

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/stat.h>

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

#endif
