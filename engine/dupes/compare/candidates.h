/* Each image's nearest few, from a comparison of all pairs. */
#ifndef STIPPLE_DUPES_COMPARE_CANDIDATES_H
#define STIPPLE_DUPES_COMPARE_CANDIDATES_H

#include "align/same_picture.h"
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

/* Choosing, among an image's nearest, the few whose thumbnails are worth comparing with its own. */

enum {
    MOST_LEADS = 8
};

/* What is known of an image without looking at it. */
struct image_facts {
    int64_t id;
    uint64_t pixels;
    uint64_t bytes;
    int64_t taken; /* seconds; 0 if unknown */
};

/* Whether a camera's clock says that they are two exposures. */
bool times_tell_apart(int64_t a, int64_t b);

enum likeness likeness_of(const struct image_facts *a, const struct image_facts *b);

/* Three arrays, by the proposal's numbers. A sketch of zeros stands for a thumbnail that could not be read.
 */
struct screening {
    const struct image_facts *facts;
    const struct shortlist *shortlists;
    const struct sketch *sketches;
};

/* The most promising first. */
struct leads {
    uint32_t images[MOST_LEADS];
    uint32_t count;
};

struct leads screening_find_leads(const struct screening *screening, uint32_t image, struct overlay *overlay);

void leads_strike(struct leads *leads, uint32_t image);

#endif
