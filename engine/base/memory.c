/* Checked allocation of arrays, byte buffers and lists of ids. */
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

stipple_status id_list_add(struct id_list *list, int64_t id, stipple_error *error)
{
    if (!array_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items))
        return FAIL_NO_MEMORY(error);
    list->items[list->count++] = id;
    return STIPPLE_OK;
}

static int compare_ids(const void *a, const void *b)
{
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

void id_list_sort(struct id_list *list)
{
    size_t rising = 1;
    while (rising < list->count && list->items[rising - 1] < list->items[rising])
        rising++;
    if (rising >= list->count)
        return;

    qsort(list->items, list->count, sizeof *list->items, compare_ids);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->items[i] != list->items[kept - 1])
            list->items[kept++] = list->items[i];
    list->count = kept;
}

size_t id_list_find(const struct id_list *list, int64_t id)
{
    const int64_t *found =
        list->count ? bsearch(&id, list->items, list->count, sizeof id, compare_ids) : NULL;
    return found ? (size_t)(found - list->items) : list->count;
}

bool id_list_has(const struct id_list *list, int64_t id)
{
    return id_list_find(list, id) < list->count;
}

void id_list_release(struct id_list *list)
{
    free(list->items);
    *list = (struct id_list){0};
}
