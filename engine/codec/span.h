/* Borrowed bytes, and reading them without passing their end. */
#ifndef STIPPLE_CODEC_SPAN_H
#define STIPPLE_CODEC_SPAN_H

#include "base/memory.h"

#include <string.h>

struct span {
    const uint8_t *bytes;
    size_t size;
};

/* Of a string literal, which may hold zeros, less its final one. */
#define SPAN_OF(literal) ((struct span){(const uint8_t *)(literal), sizeof(literal) - 1})

static inline struct span span_of_buffer(const struct buffer *buffer)
{
    return (struct span){buffer->bytes, buffer->size};
}

static inline struct span span_of_text(const char *text)
{
    return (struct span){(const uint8_t *)text, strlen(text)};
}

static inline bool span_is(struct span span, const char *text)
{
    return span.size == strlen(text) && memcmp(span.bytes, text, span.size) == 0;
}

/* Removes the first `size` bytes, or as many as there are, and gives them. */
static inline struct span span_take(struct span *span, size_t size)
{
    const struct span taken = {span->bytes, size_min(size, span->size)};
    if (taken.size > 0)
        *span = (struct span){span->bytes + taken.size, span->size - taken.size};
    return taken;
}

/* Removes the bytes up to and including `end`, and gives those before it. */
static inline struct span span_take_through(struct span *span, uint8_t end)
{
    const uint8_t *found = span->size ? memchr(span->bytes, end, span->size) : NULL;
    const struct span taken = span_take(span, found ? (size_t)(found - span->bytes) : span->size);
    span_take(span, 1);
    return taken;
}

/* Removes `prefix`, if the span starts with it. */
static inline bool span_skip(struct span *span, struct span prefix)
{
    if (span->size < prefix.size || memcmp(span->bytes, prefix.bytes, prefix.size) != 0)
        return false;
    span_take(span, prefix.size);
    return true;
}

/* Gives the bytes from `offset` on, or none if that is past the end. */
static inline struct span span_from(struct span span, size_t offset)
{
    span_take(&span, offset);
    return span;
}

static inline bool span_has_at(struct span span, size_t offset, struct span wanted)
{
    span_take(&span, offset);
    return span_skip(&span, wanted);
}

/* Each removes a number of up to four bytes. */
static inline uint32_t span_take_big_endian(struct span *span, size_t size)
{
    const struct span digits = span_take(span, size);
    uint32_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value << 8 | digits.bytes[i];
    return value;
}

static inline uint32_t span_take_little_endian(struct span *span, size_t size)
{
    return __builtin_bswap32(span_take_big_endian(span, size)) >> (32 - 8 * size);
}

#endif
