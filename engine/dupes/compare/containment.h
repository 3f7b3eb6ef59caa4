/* Whether one picture holds all that another does, judged by all of their pixels. */
#ifndef STIPPLE_DUPES_COMPARE_CONTAINMENT_H
#define STIPPLE_DUPES_COMPARE_CONTAINMENT_H

#include "dupes/compare/registration.h"

#include <stipple/dupes.h>

/* For each of two pictures. */
struct containment {
    bool holds_other[2];
    unsigned differences[2]; /* from the other: a sum of stipple_difference */
};

stipple_status containment_find(const struct planes *pictures[2], const struct preview *previews[2],
                                struct containment *containment, stipple_error *error);

#endif
