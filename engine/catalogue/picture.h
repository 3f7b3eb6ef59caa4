/* The inside of a picture handle, and reading image files. */
#ifndef STIPPLE_CATALOGUE_PICTURE_H
#define STIPPLE_CATALOGUE_PICTURE_H

#include "codec/codec.h"

#include <stipple/describe.h>

struct stipple_picture {
    struct picture decoded;
};

/*
 * Replaces `contents` with an image file. One that is no readable image fails after its first few bytes,
 * with `format` set if it has a name. Messages do not name the file.
 */
stipple_status picture_read_file(const char *path, struct buffer *contents, const char **format,
                                 stipple_error *error);

#endif
