/* The inside of a describer. */
#ifndef STIPPLE_DESCRIPTORS_DESCRIBER_H
#define STIPPLE_DESCRIPTORS_DESCRIBER_H

#include "descriptors/kinds.h"

struct stipple_describer {
    stipple_catalogue *catalogue; /* may be NULL */
    struct kind kind;
    void *learnt[KIND_MOST_PARTS]; /* for each part, or NULL */
};

/* Describes an image of any size. Safe on several threads at once. */
stipple_status describer_describe(const stipple_describer *describer, const struct image *image, void *vector,
                                  stipple_error *error);

#endif
