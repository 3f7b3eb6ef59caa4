/* Disjoint sets of images, which never bring together two that are known to differ. */
#ifndef STIPPLE_DUPES_COMPARE_COPY_SETS_H
#define STIPPLE_DUPES_COMPARE_COPY_SETS_H

#include "dupes/compare/screening.h"

/* A zeroed struct is empty. */
struct copy_sets {
    struct copy_set {
        uint32_t parent;
        uint32_t first_mark; /* from 1; this and the time hold for the set, if this is its root */
        int64_t taken;
    } * items;
    struct set_mark {
        int64_t decision;
        uint32_t next;
    } * marks;
    size_t mark_count;
    size_t mark_capacity;
};

/* Each image starts alone. */
stipple_status copy_sets_start(struct copy_sets *sets, const struct image_facts *facts, size_t count,
                               stipple_error *error);

/* Images with the same decision stay apart. Call it before any join. */
stipple_status copy_sets_mark(struct copy_sets *sets, uint32_t image, int64_t decision, stipple_error *error);

/* The lowest image of the set. */
uint32_t copy_sets_root(struct copy_sets *sets, uint32_t image);

/* False if they are in one set already, or must not be. */
bool copy_sets_can_join(struct copy_sets *sets, uint32_t a, uint32_t b);

/* Does nothing unless it can. */
void copy_sets_join(struct copy_sets *sets, uint32_t a, uint32_t b);

void copy_sets_release(struct copy_sets *sets);

#endif
