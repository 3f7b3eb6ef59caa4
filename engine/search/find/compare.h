/* Whether a stored image shows what a view of the query does. */
#ifndef STIPPLE_SEARCH_FIND_COMPARE_H
#define STIPPLE_SEARCH_FIND_COMPARE_H

#include "search/find/postings.h"
#include "search/find/query.h"

/* A view's points, sorted by place and by angle. Borrows the view. */
struct sorted_view {
    const struct query_view *view;
    struct point_grid grid;
    uint16_t starts[2 * ANGLES + 1]; /* twice round the circle, so that any range of angles is one run */
    uint16_t order[2 * MOST_KEYPOINTS];
    struct code codes[2 * MOST_KEYPOINTS];
};

void sorted_view_make(struct sorted_view *sorted, const struct query_view *view);

struct comparison {
    float evidence;               /* about the number of points that agree. Up to 0, the rest is unset. */
    int turn;                     /* from the query to the image, in steps of a keypoint's angle */
    struct homography homography; /* from the query's unit square to the image */
    struct outline outline;       /* of that square */

    struct rectangle support; /* the part of the image that the points vouch for */
};

/* Tries the image as turned by about `turn` from the query. */
void compare_points(const struct sorted_view *sorted, const struct keypoints *stored, int turn,
                    struct comparison *comparison);

/* Adds to the evidence as the detail of the image's thumbnail agrees with that of the query's own image. */
stipple_status compare_pixels(const struct query *query, const struct keypoints *stored,
                              const struct image *thumbnail, struct comparison *comparison,
                              stipple_error *error);

#endif
