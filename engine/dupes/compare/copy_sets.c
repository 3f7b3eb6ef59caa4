#include "dupes/compare/copy_sets.h"

#include "base/memory.h"

stipple_status copy_sets_start(struct copy_sets *sets, const struct image_facts *facts, size_t count,
                               stipple_error *error)
{
    *sets = (struct copy_sets){.items = array_new(count, sizeof *sets->items)};
    if (!sets->items)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        sets->items[i] = (struct copy_set){.parent = (uint32_t)i, .taken = facts[i].taken};
    return STIPPLE_OK;
}

stipple_status copy_sets_mark(struct copy_sets *sets, uint32_t image, int64_t decision, stipple_error *error)
{
    if (!array_reserve(&sets->marks, &sets->mark_capacity, sets->mark_count + 1, sizeof *sets->marks))
        return FAIL_NO_MEMORY(error);
    sets->marks[sets->mark_count++] = (struct set_mark){decision, sets->items[image].first_mark};
    sets->items[image].first_mark = (uint32_t)sets->mark_count;
    return STIPPLE_OK;
}

uint32_t copy_sets_root(struct copy_sets *sets, uint32_t image)
{
    struct copy_set *items = sets->items;
    while (items[image].parent != image)
        image = items[image].parent = items[items[image].parent].parent;
    return image;
}

bool copy_sets_can_join(struct copy_sets *sets, uint32_t a, uint32_t b)
{
    const struct copy_set *first = &sets->items[copy_sets_root(sets, a)];
    const struct copy_set *second = &sets->items[copy_sets_root(sets, b)];
    if (first == second || times_tell_apart(first->taken, second->taken))
        return false;
    for (uint32_t i = first->first_mark; i; i = sets->marks[i - 1].next)
        for (uint32_t j = second->first_mark; j; j = sets->marks[j - 1].next)
            if (sets->marks[i - 1].decision == sets->marks[j - 1].decision)
                return false;
    return true;
}

void copy_sets_join(struct copy_sets *sets, uint32_t a, uint32_t b)
{
    if (!copy_sets_can_join(sets, a, b))
        return;
    a = copy_sets_root(sets, a);
    b = copy_sets_root(sets, b);
    struct copy_set *kept = &sets->items[size_min(a, b)], *joined = &sets->items[size_max(a, b)];
    joined->parent = kept->parent;
    kept->taken = kept->taken ? kept->taken : joined->taken;
    uint32_t *end = &kept->first_mark;
    while (*end)
        end = &sets->marks[*end - 1].next;
    *end = joined->first_mark;
}

void copy_sets_release(struct copy_sets *sets)
{
    free(sets->items);
    free(sets->marks);
    *sets = (struct copy_sets){0};
}
