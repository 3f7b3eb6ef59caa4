/* Arrays whose sizes are checked for overflow. Release them with free. */
#ifndef STIPPLE_BASE_MEMORY_H
#define STIPPLE_BASE_MEMORY_H

#include <stdbool.h>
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

/* NULL only on failure, even for no items. */
void *array_new(size_t count, size_t item_size);
void *array_zeroed(size_t count, size_t item_size);

/* Makes room for `wanted` items in the array that `items` points to. A failure leaves it as it was. */
bool array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

#endif
