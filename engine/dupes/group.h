/* Making groups from the files of some images: which stay, and which are spare. */
#ifndef STIPPLE_DUPES_GROUP_H
#define STIPPLE_DUPES_GROUP_H

#include "dupes/member.h"

/* An order for qsort. */
#define RISING(a, b) (((a) > (b)) - ((a) < (b)))

/* The files of images whose thumbnails match. A zeroed struct is empty. */
struct candidates {
    struct member *members;
    size_t count;
    size_t capacity;
    stipple_dupes found; /* a group for each exposure among them that has copies */
};

/* Works on the disk alone, and so on any thread. */
stipple_status candidates_group(struct candidates *candidates, struct comparer *comparer,
                                stipple_error *error);

void candidates_release(struct candidates *candidates);

#endif
