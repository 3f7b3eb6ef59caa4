#include "base/buffer.h"

#include "base/memory.h"

#include <string.h>

stipple_status buffer_reserve(struct buffer *buffer, size_t extra, stipple_error *error)
{
    if (extra > SIZE_MAX - buffer->size ||
        !array_reserve(&buffer->bytes, &buffer->capacity, buffer->size + extra, 1))
        return FAIL_NO_MEMORY(error);
    return STIPPLE_OK;
}

stipple_status buffer_append(struct buffer *buffer, const void *bytes, size_t size, stipple_error *error)
{
    if (size == 0)
        return STIPPLE_OK;
    TRY(buffer_reserve(buffer, size, error));
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    return STIPPLE_OK;
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
