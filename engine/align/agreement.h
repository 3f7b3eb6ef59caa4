/* Whether two aligned pictures differ only as an edit makes them differ. */
#ifndef STIPPLE_ALIGN_AGREEMENT_H
#define STIPPLE_ALIGN_AGREEMENT_H

#include "align/alignment.h"
#include "image/image.h"

enum {
    AGREEMENT_BLOCKS = 12 /* along a side; the overlay's side must be a multiple of it */
};

struct circumstances {
    const struct image *outer;
    const struct image *inner;
    struct window window;
    unsigned orientation;
    bool is_coarse; /* one picture is so small that its own compression shows in its thumbnail */
    bool are_twins; /* neither was cropped, shrunk or compressed harder, so there is little noise to excuse */
};

/*
 * The share of a coarse overlay's detailed blocks whose detail is the same but for its strength. An edit
 * leaves many so, and the slightest move of a camera hardly any.
 */
float agreement_share_untouched(const struct overlay *overlay);

/* Spoils the overlay. */
bool agreement_holds(struct overlay *overlay, const struct circumstances *known);

#endif
