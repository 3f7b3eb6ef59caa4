#include "search/nearest.h"

#include "base/memory.h"

stipple_status id_set_add(struct id_set *set, int64_t id, stipple_error *error)
{
    if (!array_reserve(&set->ids, &set->capacity, set->count + 1, sizeof *set->ids))
        return FAIL_NO_MEMORY(error);
    set->ids[set->count++] = id;
    return STIPPLE_OK;
}

static int compare_ids(const void *a, const void *b)
{
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

void id_set_finish(struct id_set *set)
{
    /* SQLite nearly always hands ids over in order. */
    size_t ordered = 1;
    while (ordered < set->count && set->ids[ordered - 1] < set->ids[ordered])
        ordered++;
    if (ordered >= set->count)
        return;

    qsort(set->ids, set->count, sizeof *set->ids, compare_ids);
    size_t distinct = 1;
    for (size_t i = 1; i < set->count; i++)
        if (set->ids[i] != set->ids[distinct - 1])
            set->ids[distinct++] = set->ids[i];
    set->count = distinct;
}

size_t id_set_seek(const struct id_set *set, int64_t id)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (set->ids[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void id_set_intersect(struct id_set *set, const struct id_set *other)
{
    size_t shared = 0;
    for (size_t i = 0; i < set->count; i++) {
        const size_t place = id_set_seek(other, set->ids[i]);
        if (place < other->count && other->ids[place] == set->ids[i])
            set->ids[shared++] = set->ids[i];
    }
    set->count = shared;
}
