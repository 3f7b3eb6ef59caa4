/* Copies that were straightened, zoomed or framed: keypoints say where one lies, and thumbnails decide. */
#ifndef STIPPLE_ALIGN_WARP_H
#define STIPPLE_ALIGN_WARP_H

#include "align/same_picture.h"
#include "keypoints/verify.h"

#include <math.h>

/* Where the smaller view of two pictures lies in the wider one. */
struct warp {
    size_t inner;          /* 0 or 1 */
    struct homography map; /* affine, from shares of the inner picture's sides to shares of the outer's */
    float aspects[2];      /* the inner's width over its height, and the outer's */
};

float affine_area(const struct homography *map);
struct homography affine_inverse(const struct homography *map);

/* How far a point lies outside; negative within. */
static inline float outside_unit_square(struct point point)
{
    return fmaxf(fabsf(point.x - 0.5F), fabsf(point.y - 0.5F)) - 0.5F;
}

/* What a map may be. Shares are of the outer picture's sides, and a turn is its tangent. */
struct framing_limits {
    float outside;
    float off_centre;
    float skew;
    float least_turn;
    float least_move;
};

/* For a map from a few keypoints, from many or from a coarse grid, and from the finest grid. */
extern const struct framing_limits rough_limits, close_limits, exact_limits;

enum framing {
    FRAMING_OTHER_VIEW,
    FRAMING_UNMOVED,
    FRAMING_WITHIN,
    FRAMING_TURNED_IN_PLACE
};

enum framing warp_framing(const struct warp *warp, const struct framing_limits *limits);

/* A way in which the keypoints of two pictures agree, and an edit could have framed them. */
bool warp_find(const struct keypoints pair[2], const float aspects[2], bool may_be_unmoved,
               struct warp *warp);

/* The warp that lays the other of two pictures on a window of the `outer`. False if their shapes differ. */
bool warp_onto(const float aspects[2], size_t outer, struct window window, struct warp *warp);

/* The inner picture's frame, in shares of the outer's sides. */
struct outline warp_outline(const struct warp *warp);

/* warp_check.c: the tests on pixels. */

/* Whether one is white wherever much of the other is black, as when a transparent picture was flattened. */
bool sketches_differ_in_backdrop(const struct sketch *a, const struct sketch *b);

/* Makes the warp exact, and tells whether only noise is left. The pictures are in the order of warp_find. */
bool warp_shows_copy(const struct prepared_thumbnail *pair[2], struct warp *warp, struct overlay *overlay);

/* A looser test, which allows for retouching and any change of tone too. */
stipple_status resembles_edit(const struct image *a, const struct image *b, bool *resembles,
                              stipple_error *error);

#endif
