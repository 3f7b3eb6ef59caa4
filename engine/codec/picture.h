/* The inside of a picture handle, and reading image files. */
#ifndef STIPPLE_CODEC_PICTURE_H
#define STIPPLE_CODEC_PICTURE_H

#include "codec/budget.h"
#include "codec/codec.h"

#include <stipple/describe.h>

struct stipple_picture {
    struct picture decoded;
};

/*
 * Replaces `contents` with an image file. One that is no readable image fails after its first few bytes,
 * with `format` set if it has a name. Messages do not name the file.
 *
 * Threads that read at once each pass a reservation, so that a large file waits for its share of memory, and
 * call picture_release_file even after a failure. Other callers pass NULL.
 */
stipple_status picture_read_file(const char *path, struct buffer *contents, struct reservation *reservation,
                                 const char **format, stipple_error *error);
void picture_release_file(struct buffer *contents, struct reservation *reservation);

/* Reads a file within the memory budget, passes its contents to `use`, and releases it. */
typedef stipple_status picture_file_user(void *context, const struct buffer *contents, const char *format,
                                         stipple_error *error);
stipple_status picture_use_file(const char *path, picture_file_user *use, void *context,
                                stipple_error *error);

#endif
