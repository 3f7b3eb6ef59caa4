/* Queries whose answer is known, put to a model to see what evidence they give. */
#ifndef STIPPLE_CLASSIFY_UNKNOWN_REHEARSAL_H
#define STIPPLE_CLASSIFY_UNKNOWN_REHEARSAL_H

#include "classify/unknown/novelty.h"
#include "classify/unknown/profile.h"

struct rehearsed {
    struct evidence *items;
    size_t count;
};

struct rehearsal {
    struct rehearsed known;     /* examples and edited copies, held out of their class's profile */
    struct rehearsed strangers; /* examples whose own class is hidden, judged as the nearest other class */
    struct rehearsed scrambled; /* examples with their values out of place, which resemble nothing */
};

/* `held` is what profiles_fit gave. Release the rehearsal even on failure. */
stipple_status rehearse(const struct model *model, const struct examples *examples,
                        const struct held_out *held, unsigned threads, struct rehearsal *rehearsal,
                        stipple_error *error);
void rehearsal_release(struct rehearsal *rehearsal);

#endif
