/* Choosing, among an image's nearest, the few whose thumbnails are worth comparing with its own. */
#ifndef STIPPLE_DUPES_COMPARE_SCREENING_H
#define STIPPLE_DUPES_COMPARE_SCREENING_H

#include "align/same_picture.h"
#include "dupes/compare/proposal.h"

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
