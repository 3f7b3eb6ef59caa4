#include "base/ids.h"

#include "base/memory.h"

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
