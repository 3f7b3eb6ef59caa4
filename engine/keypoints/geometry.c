/* Chaining homographies, and measuring the outlines that they give. */
#include "keypoints/geometry.h"

#include <math.h>
#include <string.h>

#define LEAST_DEPTH_RATIO 0.25F /* of the nearest corner to the farthest */
#define MOST_SQUEEZE 4.0F       /* of one direction against the other */

struct homography homography_onto(const struct rectangle *rectangle)
{
    return (struct homography){{rectangle->right - rectangle->left, 0, rectangle->left, 0,
                                rectangle->bottom - rectangle->top, rectangle->top, 0, 0, 1}};
}

struct rectangle rectangle_part(const struct rectangle *whole, const struct rectangle *shares)
{
    const float width = whole->right - whole->left, height = whole->bottom - whole->top;
    return (struct rectangle){whole->left + shares->left * width, whole->top + shares->top * height,
                              whole->left + shares->right * width, whole->top + shares->bottom * height};
}

struct homography homography_chain(const struct homography *first, const struct homography *second)
{
    struct homography both = {0};
    for (size_t row = 0; row < 3; row++)
        for (size_t column = 0; column < 3; column++)
            for (size_t i = 0; i < 3; i++)
                both.m[3 * row + column] += second->m[3 * row + i] * first->m[3 * i + column];
    return both;
}

struct homography homography_inverse(const struct homography *homography)
{
    const float *m = homography->m;
    double cofactors[9], determinant = 0;
    for (size_t i = 0; i < 9; i++) {
        const size_t row = (i / 3 + 1) % 3 * 3, next_row = (i / 3 + 2) % 3 * 3;
        cofactors[i] = (double)m[row + (i + 1) % 3] * m[next_row + (i + 2) % 3] -
                       (double)m[row + (i + 2) % 3] * m[next_row + (i + 1) % 3];
        determinant += i < 3 ? m[i] * cofactors[i] : 0;
    }
    struct homography inverse;
    for (size_t i = 0; i < 9; i++)
        inverse.m[i] = (float)(cofactors[i % 3 * 3 + i / 3] / determinant);
    return inverse;
}

struct homography homography_near(const struct homography *homography, struct point point)
{
    const struct point to = homography_apply(homography, point);
    const float *m = homography->m, nearness = 1 / (m[6] * point.x + m[7] * point.y + m[8]);
    const float a = (m[0] - m[6] * to.x) * nearness, b = (m[1] - m[7] * to.x) * nearness;
    const float c = (m[3] - m[6] * to.y) * nearness, d = (m[4] - m[7] * to.y) * nearness;
    return (struct homography){
        {a, b, to.x - a * point.x - b * point.y, c, d, to.y - c * point.x - d * point.y, 0, 0, 1}};
}

/* Positive if the point lies to the right of the line, as seen on the screen. */
static float side_of(struct point from, struct point to, struct point point)
{
    return (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x);
}

static float polygon_area(const struct point *corners, size_t count)
{
    float twice = 0;
    for (size_t i = 2; i < count; i++)
        twice += side_of(corners[0], corners[i - 1], corners[i]);
    return twice / 2;
}

float outline_area(const struct outline *outline)
{
    return polygon_area(outline->corners, 4);
}

bool outline_project(const struct homography *homography, const struct rectangle *rectangle,
                     struct outline *outline)
{
    const float *m = homography->m;
    struct point *corners = outline->corners;
    float nearest = INFINITY, farthest = 0;
    for (size_t i = 0; i < 4; i++) {
        const struct point corner = {i == 1 || i == 2 ? rectangle->right : rectangle->left,
                                     i < 2 ? rectangle->top : rectangle->bottom};
        const float depth = m[6] * corner.x + m[7] * corner.y + m[8];
        nearest = depth < nearest ? depth : nearest;
        farthest = depth > farthest ? depth : farthest;
        corners[i] = homography_apply(homography, corner);
    }
    /* For stretches s and t, the squares of the sides add up to s^2 + t^2, while the area is s t. */
    const float width = rectangle->right - rectangle->left, height = rectangle->bottom - rectangle->top;
    const float across = squared_distance(corners[0], corners[1]) + squared_distance(corners[3], corners[2]);
    const float down = squared_distance(corners[0], corners[3]) + squared_distance(corners[1], corners[2]);
    return nearest > LEAST_DEPTH_RATIO * farthest &&
           across * height / width + down * width / height <
               2 * (MOST_SQUEEZE + 1 / MOST_SQUEEZE) * outline_area(outline);
}

bool outline_holds(const struct outline *outline, struct point point)
{
    for (size_t i = 0; i < 4; i++)
        if (side_of(outline->corners[i], outline->corners[(i + 1) % 4], point) < 0)
            return false;
    return true;
}

/* Clips one by each side of the other (Sutherland and Hodgman, 1974). */
float outline_overlap(const struct outline *a, const struct outline *b)
{
    struct point kept[64], next[64]; /* even if rounding doubled the corners at each side */
    size_t count = 4;
    memcpy(kept, a->corners, sizeof a->corners);
    for (size_t side = 0; side < 4; side++) {
        const struct point from = b->corners[side], to = b->corners[(side + 1) % 4];
        size_t next_count = 0;
        for (size_t i = 0; i < count; i++) {
            const struct point start = kept[i], end = kept[(i + 1) % count];
            const float before = side_of(from, to, start), after = side_of(from, to, end);
            if (before >= 0)
                next[next_count++] = start;
            if ((before >= 0) != (after >= 0)) {
                const float share = before / (before - after);
                next[next_count++] =
                    (struct point){start.x + share * (end.x - start.x), start.y + share * (end.y - start.y)};
            }
        }
        count = next_count;
        memcpy(kept, next, count * sizeof *kept);
    }
    return polygon_area(kept, count);
}
