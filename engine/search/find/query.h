/* What is looked for: a part of a picture, as the keypoints of several views of it. */
#ifndef STIPPLE_SEARCH_FIND_QUERY_H
#define STIPPLE_SEARCH_FIND_QUERY_H

#include "keypoints/agreement.h"
#include "keypoints/verify.h"

enum {
    QUERY_SHORT_SIDE = 480, /* of a picture that has all the detail that a query can use */
    MOST_QUERY_VIEWS = 3
};

/* A picture of the thing that is looked for. */
struct query_view {
    struct keypoints keypoints;
    struct homography homography; /* from the query's unit square to it */
    int turn_back;                /* from it to the query, in steps of an angle */
    float shape;                  /* the query's width over its height */
};

/* A zeroed struct is empty. */
struct query {
    size_t view_count;
    struct query_view views[MOST_QUERY_VIEWS];
    struct image image; /* of the first view, as is the next; empty if the query is made of stored points */
    struct scale_space space;
};

/* Release the query even on failure. */
stipple_status query_from_image(struct query *query, const struct image *image, stipple_error *error);

/* Takes over the stored points of a picture, and keeps those in a part of it, which is given in shares. */
void query_from_stored(struct query *query, struct keypoints *stored, const struct rectangle *shares);

void query_release(struct query *query);

/* Whether it has enough points for any match to be verified. */
bool query_has_detail(const struct query *query);

/* Leaves only the stored points that are inside both shapes. */
void keypoints_keep_within(struct keypoints *stored, const struct outline *outline,
                           const struct rectangle *bounds);

/* A pooled view is the query's first, with room for the points of others. Release its keypoints. */
stipple_status pooled_view_start(struct query_view *pooled, const struct query *query, stipple_error *error);

/* Adds the points of another view, moved to where the query has them, while there is room. */
void pooled_view_add(struct query_view *pooled, const struct query_view *view);

/* Straight between powers of two, and so the same on every CPU. */
float rough_log2(float value);

#endif
