/*
 * Union-find: disjoint sets of the numbers 0 to count - 1, kept as an array of parents. The root of a set is
 * always its lowest member, so the result does not depend on the order of the joins.
 */
#ifndef STIPPLE_BASE_UNION_FIND_H
#define STIPPLE_BASE_UNION_FIND_H

#include "base/memory.h"

/* Each number starts in a set of its own. The caller frees the array. NULL if there is no memory. */
static inline uint32_t *union_find_create(size_t count)
{
    uint32_t *parents = array_new(count, sizeof *parents);
    for (size_t i = 0; parents && i < count; i++)
        parents[i] = (uint32_t)i;
    return parents;
}

/* It halves the path on the way, so it is not safe on several threads at once. */
static inline uint32_t union_find_root(uint32_t *parents, uint32_t member)
{
    while (parents[member] != member)
        member = parents[member] = parents[parents[member]];
    return member;
}

/* Gives the root of the joined set. */
static inline uint32_t union_find_join(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = union_find_root(parents, a);
    b = union_find_root(parents, b);
    return a < b ? (parents[b] = a) : (parents[a] = b);
}

#endif
