/* Whether one picture's keypoints lie in another as those of one flat thing would, and where. */
#ifndef STIPPLE_KEYPOINTS_VERIFY_H
#define STIPPLE_KEYPOINTS_VERIFY_H

#include "keypoints/geometry.h"
#include "keypoints/keypoints.h"

enum {
    MOST_MATCHES = 512,
    LEAST_TENTATIVE = 3,
    LEAST_INLIERS = 6,
    GRID_SIDE = 32,
    GRID_WORDS = MOST_KEYPOINTS / 64
};

static inline struct point keypoint_place(const struct keypoint *point)
{
    return (struct point){(float)point->x / KEYPOINT_PIXEL, (float)point->y / KEYPOINT_PIXEL};
}

/* A point of an example, and one of a scene whose code is like it. */
struct match {
    uint16_t from;
    uint16_t to;
    uint8_t distance;
};

struct matches {
    size_t count;
    struct match items[MOST_MATCHES];
};

/* The points of a scene, sorted into rows, with bitmaps to find those of a pose. Borrows the keypoints. */
struct point_grid {
    const struct keypoints *keypoints;
    int across; /* what takes a place to its bin */
    int down;
    uint16_t starts[GRID_SIDE + 1];
    uint16_t order[MOST_KEYPOINTS];
    /* For 64 points in that order, which of them are in the bins before each. */
    struct grid_word {
        uint64_t columns[GRID_SIDE + 1];
        uint64_t rows[GRID_SIDE + 1];
        uint64_t scales[GRID_SIDE + 1];
        uint64_t angles[GRID_SIDE + 1];
    } words[GRID_WORDS];
};

void point_grid_make(struct point_grid *grid, const struct keypoints *keypoints);

/* Compares every pair of codes. It is the scene's points that choose, so each instance has matches of its
 * own. */
void matches_find(const struct keypoints *example, const struct keypoints *scene, struct matches *matches);

struct verified {
    struct homography homography; /* from the example to the scene */
    struct matches inliers;       /* each place in the scene has at most one */
};

/*
 * Finds the pose that most of the tentative matches agree with, and then all the points that fit it. False if
 * too few do. It takes the matches that it used out of the list, or all if no pose is left, so calling it
 * until the list is empty finds each instance.
 */
bool matches_verify(const struct keypoints *example, const struct point_grid *scene,
                    struct matches *tentative, struct verified *verified);

struct verifying {
    size_t least_tentative; /* that agree on a pose; at least 1 */
    struct guided_round {
        float looseness; /* times the tolerance of a place */
        unsigned farthest_code;
        size_t least_count;
    } rounds[3];
};

/* The same, for a caller with other needs, or with other evidence. */
bool matches_verify_by(const struct verifying *rules, const struct keypoints *example,
                       const struct point_grid *scene, struct matches *tentative, struct verified *verified);

/* What a match counts for as evidence: about 1 for a good one, and less for one that chance could give. */
static inline float match_weight(const struct match *match)
{
    return match->distance < 20 ? 1 : match->distance < 36 ? (float)(38 - match->distance) / 18 : 0.1F;
}

#endif
