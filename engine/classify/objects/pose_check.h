/* How likely it is that a pose, which some keypoints agree with, is that of the taught thing. */
#ifndef STIPPLE_CLASSIFY_OBJECTS_POSE_CHECK_H
#define STIPPLE_CLASSIFY_OBJECTS_POSE_CHECK_H

#include "classify/objects/objects.h"

#define LEAST_VISIBLE 0.3F /* of a thing */

enum {
    ROOM_INLIERS = 24 /* fewer may be two things of a kind, such as two streets */
};

struct searched_scene {
    const struct image *image;
    struct scale_space space;
    const struct keypoints *keypoints;
    struct homography to_image; /* from the keypoints */
    struct backdrop backdrop;
    bool is_grey;
};

struct pose_to_check {
    const struct gallery *gallery;
    uint32_t picture;
    const struct appearance *appearance;
    const struct verified *verified;
    const struct homography *room; /* the pose of the example's room in the scene, or NULL */
    float points;                  /* the inliers, by how well each tells this label from the others */
};

struct pose_verdict {
    struct instance instance; /* in the scene's image, and with no prominence yet */
    float likeness;           /* log odds against another label's pose at the same place */
    bool shows_room;          /* it is the example's very view, without the thing */
};

void pose_check(const struct searched_scene *scene, const struct pose_to_check *pose,
                struct pose_verdict *verdict);

/* A chance from its log odds, with the same bits on every CPU. */
float chance_of(float log_odds);

#endif
