/* Joining images into sets of copies, unless something tells them apart. */
#include "dupes/compare/copy_sets.h"

#include "base/memory.h"
#include "base/union_find.h"

stipple_status copy_sets_start(struct copy_sets *sets, const struct image_facts *facts, size_t count,
                               stipple_error *error)
{
    *sets = (struct copy_sets){.parents = union_find_create(count),
                               .constraints = array_new(count, sizeof *sets->constraints)};
    if (!sets->parents || !sets->constraints)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        sets->constraints[i] = (struct constraints){.taken = facts[i].taken};
    return STIPPLE_OK;
}

stipple_status copy_sets_add_decision(struct copy_sets *sets, uint32_t image, int64_t decision,
                                      stipple_error *error)
{
    if (!array_reserve(&sets->decisions, &sets->decision_capacity, sets->decision_count + 1,
                       sizeof *sets->decisions))
        return FAIL_NO_MEMORY(error);
    uint32_t *first = &sets->constraints[image].first_decision;
    sets->decisions[sets->decision_count++] = (struct decision_link){decision, *first};
    *first = (uint32_t)sets->decision_count;
    return STIPPLE_OK;
}

bool copy_sets_can_join(struct copy_sets *sets, uint32_t a, uint32_t b)
{
    const struct constraints *first = &sets->constraints[union_find_root(sets->parents, a)];
    const struct constraints *second = &sets->constraints[union_find_root(sets->parents, b)];
    if (first == second || times_tell_apart(first->taken, second->taken))
        return false;
    for (uint32_t i = first->first_decision; i; i = sets->decisions[i - 1].next)
        for (uint32_t j = second->first_decision; j; j = sets->decisions[j - 1].next)
            if (sets->decisions[i - 1].decision == sets->decisions[j - 1].decision)
                return false;
    return true;
}

void copy_sets_join(struct copy_sets *sets, uint32_t a, uint32_t b)
{
    if (!copy_sets_can_join(sets, a, b))
        return;
    a = union_find_root(sets->parents, a);
    b = union_find_root(sets->parents, b);
    const uint32_t root = union_find_join(sets->parents, a, b);
    struct constraints *kept = &sets->constraints[root], *joined = &sets->constraints[root == a ? b : a];
    kept->taken = kept->taken ? kept->taken : joined->taken;
    uint32_t *end = &kept->first_decision;
    while (*end)
        end = &sets->decisions[*end - 1].next;
    *end = joined->first_decision;
}

void copy_sets_release(struct copy_sets *sets)
{
    free(sets->parents);
    free(sets->constraints);
    free(sets->decisions);
}
