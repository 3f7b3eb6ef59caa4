/* Points, outlines and the maps that take a flat thing from one picture to another. */
#ifndef STIPPLE_KEYPOINTS_GEOMETRY_H
#define STIPPLE_KEYPOINTS_GEOMETRY_H

#include <stdbool.h>

struct point {
    float x;
    float y;
};

struct rectangle {
    float left;
    float top;
    float right;
    float bottom;
};

/* Its corners run clockwise on the screen, from the thing's own top left. */
struct outline {
    struct point corners[4];
};

/* It takes (x, y) to (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]) / (m[6] x + m[7] y + m[8]). */
struct homography {
    float m[9];
};

static inline struct point homography_apply(const struct homography *homography, struct point point)
{
    const float *m = homography->m, nearness = 1 / (m[6] * point.x + m[7] * point.y + m[8]);
    return (struct point){(m[0] * point.x + m[1] * point.y + m[2]) * nearness,
                          (m[3] * point.x + m[4] * point.y + m[5]) * nearness};
}

static inline float squared_distance(struct point a, struct point b)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

static inline bool rectangle_holds(const struct rectangle *rectangle, struct point point)
{
    return point.x >= rectangle->left && point.x <= rectangle->right && point.y >= rectangle->top &&
           point.y <= rectangle->bottom;
}

/* Not with fminf and fmaxf, since GCC 12 for aarch64 crashes on vectorising a loop of those. */
static inline void rectangle_take_in(struct rectangle *bounds, struct point point)
{
    bounds->left = point.x < bounds->left ? point.x : bounds->left;
    bounds->top = point.y < bounds->top ? point.y : bounds->top;
    bounds->right = point.x > bounds->right ? point.x : bounds->right;
    bounds->bottom = point.y > bounds->bottom ? point.y : bounds->bottom;
}

static inline float rectangle_area(const struct rectangle *rectangle)
{
    return (rectangle->right - rectangle->left) * (rectangle->bottom - rectangle->top);
}

static inline struct point rectangle_middle(const struct rectangle *rectangle)
{
    return (struct point){(rectangle->left + rectangle->right) / 2, (rectangle->top + rectangle->bottom) / 2};
}

/* The part of a rectangle that `shares` is of the unit square. */
struct rectangle rectangle_part(const struct rectangle *whole, const struct rectangle *shares);

static inline struct homography homography_scaling(float across, float down)
{
    return (struct homography){{across, 0, 0, 0, down, 0, 0, 0, 1}};
}

/* The map that takes the unit square to a rectangle. */
struct homography homography_onto(const struct rectangle *rectangle);

/* `first`, and then `second`. */
struct homography homography_chain(const struct homography *first, const struct homography *second);

/* Places that the map gives in front of the camera stay in front. One that flattens gives no numbers. */
struct homography homography_inverse(const struct homography *homography);

/* The affine map that it is near a point. */
struct homography homography_near(const struct homography *homography, struct point point);

/* False unless a camera could show the rectangle so: the right way round, and not seen nearly edge on. */
bool outline_project(const struct homography *homography, const struct rectangle *rectangle,
                     struct outline *outline);

static inline struct outline outline_of_rectangle(const struct rectangle *r)
{
    return (struct outline){
        {{r->left, r->top}, {r->right, r->top}, {r->right, r->bottom}, {r->left, r->bottom}}};
}

float outline_area(const struct outline *outline);
bool outline_holds(const struct outline *outline, struct point point);

/* The area that two convex outlines have in common. */
float outline_overlap(const struct outline *a, const struct outline *b);

#endif
