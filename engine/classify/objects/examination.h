/* Comparing an example with its relatives: other examples that show some of the same, such as the room. */
#ifndef STIPPLE_CLASSIFY_OBJECTS_EXAMINATION_H
#define STIPPLE_CLASSIFY_OBJECTS_EXAMINATION_H

#include "classify/objects/objects.h"

enum {
    MOST_RELATIVES = 12,        /* of other labels */
    SIBLINGS = 3,               /* examples of the same label that are tried */
    ROOM_CELLS = MAP_CELLS / 4, /* that must be shared for there to be a room */
    LEAST_OWN_CELLS = 6         /* for there to be a thing */
};

/* An example's thumbnail, and where the points of the one that is being examined lie in it. */
struct relative {
    struct image image;
    struct scale_space space;
    struct homography homography;
    bool is_sibling;     /* of the same label */
    bool is_same_camera; /* by the shape of its pictures */
};

/* It is too large for the stack of a thread. */
struct examination {
    const struct gallery *gallery;
    size_t index;
    struct appearance *appearance; /* borrowed; what is found goes here */
    struct relative self;
    struct relative relatives[MOST_RELATIVES + SIBLINGS];
    size_t relative_count;
    uint8_t times_related[MOST_KEYPOINTS]; /* for each point of the example */
    struct point_grid grid;                /* of the example that is being tried as a relative */
};

/* Starts with the whole picture as the box. Destroy the examination even on failure. */
stipple_status examination_create(const struct gallery *gallery, size_t index, struct appearance *appearance,
                                  struct examination **examination, stipple_error *error);
void examination_destroy(struct examination *examination);

/* Narrows the appearance's box to those shares of it, and rectifies what is left. */
void examination_narrow(const struct examination *examination, const struct rectangle *shares);

stipple_status examination_find_relatives(struct examination *examination, stipple_error *error);

/* What examples from the same camera have in common with this one, in cells. */
struct likeness {
    size_t shared;
    size_t other_colour; /* and the same detail */
    size_t other_detail;
};

/* Sets the appearance's weights to 0 where the relatives show the same, and to 1 elsewhere. */
struct likeness examination_mark_own_cells(const struct examination *examination);

/* Of a place in the unit square: 1 in the middle, and falling about as a Gaussian of deviation 0.2. */
float centre_weight(struct point share);

#endif
