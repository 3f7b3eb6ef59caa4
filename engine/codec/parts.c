#include "codec/parts.h"

#include <stipple/limits.h>

bool parts_want(const struct parts *parts, enum part part)
{
    return part == PART_EXIF || (part == PART_ICC) == !parts->metadata;
}

void parts_add(struct parts *parts, enum part part, struct span bytes)
{
    struct buffer *block = &parts->blocks[part];
    if (!parts_want(parts, part) || bytes.size > STIPPLE_MAX_METADATA_BYTES - block->size)
        return;
    if (part == PART_EXIF)
        span_skip(&bytes, SPAN_OF("Exif\0\0"));
    if (buffer_append(block, bytes.bytes, bytes.size, NULL) != STIPPLE_OK)
        parts->out_of_memory = true;
}

void parts_add_picture(struct parts *parts, struct span bytes)
{
    if (parts->picture)
        XXH3_128bits_update(parts->picture, bytes.bytes, bytes.size);
}

void parts_release(struct parts *parts)
{
    for (size_t part = 0; part < PART_KINDS; part++)
        buffer_release(&parts->blocks[part]);
}
