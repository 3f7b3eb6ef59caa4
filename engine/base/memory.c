#include "base/memory.h"

#include <string.h>

void *array_new(size_t count, size_t item_size)
{
    return reallocarray(NULL, size_max(count, 1), size_max(item_size, 1));
}

void *array_zeroed(size_t count, size_t item_size)
{
    return calloc(size_max(count, 1), size_max(item_size, 1));
}

bool array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity)
        return true;
    const size_t grown = size_max(size_max(wanted, 16), *capacity + *capacity / 2);
    void *array;
    memcpy(&array, items, sizeof array);
    array = reallocarray(array, grown, item_size);
    if (!array)
        return false;
    memcpy(items, &array, sizeof array);
    *capacity = grown;
    return true;
}
