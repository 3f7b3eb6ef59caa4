/* Arrays whose sizes are checked for overflow, and two that grow: a buffer of bytes and a list of ids. */
#ifndef STIPPLE_BASE_MEMORY_H
#define STIPPLE_BASE_MEMORY_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* NULL only on failure, even for no items. Release the array with free. */
void *array_new(size_t count, size_t item_size);
void *array_zeroed(size_t count, size_t item_size);

/* Makes room for `wanted` items in the array that `items` points to. A failure leaves it as it was. */
bool array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Stored blobs are little-endian, and are written and read by copying memory. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stipple needs a little-endian CPU");

/* A growing run of bytes. A zeroed struct is empty. */
struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

/* Makes room for `extra` bytes after the present ones. */
stipple_status buffer_reserve(struct buffer *buffer, size_t extra, stipple_error *error);
stipple_status buffer_append(struct buffer *buffer, const void *bytes, size_t size, stipple_error *error);
void buffer_release(struct buffer *buffer);

/* A growing list of row ids. A zeroed struct is empty. */
struct id_list {
    int64_t *items;
    size_t count;
    size_t capacity;
};

stipple_status id_list_add(struct id_list *list, int64_t id, stipple_error *error);

/* Puts the ids in rising order, each once. */
void id_list_sort(struct id_list *list);

/* These are for a list in rising order. The place of an id that is absent is `count`. */
size_t id_list_find(const struct id_list *list, int64_t id);
bool id_list_has(const struct id_list *list, int64_t id);

void id_list_release(struct id_list *list);

#endif
