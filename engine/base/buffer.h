/* A growing run of bytes. A zeroed struct is empty. */
#ifndef STIPPLE_BASE_BUFFER_H
#define STIPPLE_BASE_BUFFER_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

/* Stored blobs are little-endian, and are written and read by copying memory. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stipple needs a little-endian CPU");

struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

/* Makes room for `extra` bytes after the present ones. */
stipple_status buffer_reserve(struct buffer *buffer, size_t extra, stipple_error *error);
stipple_status buffer_append(struct buffer *buffer, const void *bytes, size_t size, stipple_error *error);
void buffer_release(struct buffer *buffer);

#endif
