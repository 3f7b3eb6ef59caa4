/* Each image's nearest few, from a comparison of all pairs. */
#ifndef STIPPLE_DUPES_COMPARE_PROPOSAL_H
#define STIPPLE_DUPES_COMPARE_PROPOSAL_H

#include "common/error.h"
#include "kernels/families/pairs.h"

enum {
    PROPOSED = 16,
    PERFECT_DOT = BRIEF_LENGTH * BRIEF_LENGTH
};

/* Nearest first. */
struct shortlist {
    uint32_t images[PROPOSED];
    int16_t dots[PROPOSED];
    uint32_t count;
};

/* Images are numbered from 0 as they are added. A zeroed struct is empty. */
struct proposal {
    size_t count;
    struct shortlist *shortlists; /* filled by the rounds */
    struct panel *panels;
    size_t panel_capacity;
    int16_t *floors; /* what a dot must pass to enter each shortlist */
};

/* The vector's values must come in falling order of importance, and number at least BRIEF_VALUES. */
stipple_status proposal_add(struct proposal *proposal, const int8_t *vector, stipple_error *error);

/* Once all are added, run each round in order. The result does not depend on the threads. */
size_t proposal_round_count(const struct proposal *proposal);
stipple_status proposal_run_round(struct proposal *proposal, size_t round, unsigned threads,
                                  stipple_error *error);

void proposal_release(struct proposal *proposal);

#endif
