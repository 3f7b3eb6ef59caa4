/* Sets of images that are copies of one picture. */
#ifndef STIPPLE_DUPES_COMPARE_COPY_SETS_H
#define STIPPLE_DUPES_COMPARE_COPY_SETS_H

#include "dupes/compare/compare.h"

/*
 * Union-find with cannot-link constraints: two sets are never joined if their times of exposure differ, or if
 * a person decided that an image of one is no copy of an image of the other. A zeroed struct is empty.
 */
struct copy_sets {
    uint32_t *parents;
    struct constraints {
        int64_t taken;
        uint32_t first_decision; /* a place in `decisions`, from 1; 0 ends a list */
    } * constraints;             /* one an image; that of a root holds for its whole set */
    struct decision_link {
        int64_t decision;
        uint32_t next;
    } * decisions;
    size_t decision_count;
    size_t decision_capacity;
};

/* Release the sets even on failure. */
stipple_status copy_sets_start(struct copy_sets *sets, const struct image_facts *facts, size_t count,
                               stipple_error *error);
void copy_sets_release(struct copy_sets *sets);

/* Images that share a decision are never in one set. */
stipple_status copy_sets_add_decision(struct copy_sets *sets, uint32_t image, int64_t decision,
                                      stipple_error *error);

/* False too if they are in one set already. */
bool copy_sets_can_join(struct copy_sets *sets, uint32_t a, uint32_t b);

/* Does nothing unless they can be joined. */
void copy_sets_join(struct copy_sets *sets, uint32_t a, uint32_t b);

#endif
