/*
 * Verified keypoints only say that two pictures show one scene. A copy must also be framed as an editor
 * frames it: wholly within the other, or turned about their common middle.
 */
#include "align/warp.h"

#include "base/memory.h"

#include <math.h>

enum {
    FIRST_POINTS = 48,
    MOST_POSES = 2 /* since two screenshots agree in their frame first */
};

#define SMALLEST_SHARE 0.12F /* of the outer picture's area */
#define MOST_STRETCH 0.15F
#define LEAST_TURN 0.025F

const struct framing_limits rough_limits = {0.05F, 0.04F, 0.06F, 0.012F, 0.025F};
const struct framing_limits close_limits = {0.018F, 0.012F, 0.015F, 0.02F, 0.035F};
const struct framing_limits exact_limits = {0.008F, 0.006F, 0.004F, LEAST_TURN, 0.04F};

static const struct rectangle unit_square = {0, 0, 1, 1};

float affine_area(const struct homography *map)
{
    return map->m[0] * map->m[4] - map->m[1] * map->m[3];
}

struct homography affine_inverse(const struct homography *map)
{
    const float *m = map->m, per = 1 / affine_area(map);
    return (struct homography){{m[4] * per, -m[1] * per, (m[1] * m[5] - m[4] * m[2]) * per, -m[3] * per,
                                m[0] * per, (m[3] * m[2] - m[0] * m[5]) * per, 0, 0, 1}};
}

struct outline warp_outline(const struct warp *warp)
{
    struct outline outline;
    outline_project(&warp->map, &unit_square, &outline);
    return outline;
}

enum framing warp_framing(const struct warp *warp, const struct framing_limits *limits)
{
    const float *m = warp->map.m;
    const struct outline outline = warp_outline(warp), unmoved = outline_of_rectangle(&unit_square);
    float outside = 0, move = 0;
    for (size_t i = 0; i < 4; i++) {
        outside = fmaxf(outside, outside_unit_square(outline.corners[i]));
        move = fmaxf(move, sqrtf(squared_distance(outline.corners[i], unmoved.corners[i])));
    }

    /* The inner picture's axes, in square pixels of the outer. */
    const struct point across = {m[0] * warp->aspects[1] / warp->aspects[0], m[3] / warp->aspects[0]};
    const struct point down = {m[1] * warp->aspects[1], m[4]};
    const float cosine = fabsf(across.x + down.y), sine = fabsf(across.y - down.x);
    const float size = sqrtf(cosine * cosine + sine * sine), turn = fminf(cosine, sine) / fmaxf(cosine, sine);
    const float stretch = fabsf(across.x - down.y) / size, shear = fabsf(across.y + down.x) / size;
    if (move < limits->least_move && turn < limits->least_turn)
        return FRAMING_UNMOVED;
    /* A crop of another shape that is resized back is stretched. */
    const bool may_stretch = turn < LEAST_TURN && fabsf(warp->aspects[0] / warp->aspects[1] - 1) < 0.02F &&
                             fmaxf(m[0], m[4]) < 0.97F;
    if (!(affine_area(&warp->map) > SMALLEST_SHARE) ||
        fmaxf(may_stretch ? stretch - MOST_STRETCH : stretch, shear) > limits->skew)
        return FRAMING_OTHER_VIEW;
    if (outside < limits->outside)
        return FRAMING_WITHIN;
    const struct point middle = {0.5F, 0.5F};
    const float off_centre = sqrtf(squared_distance(homography_apply(&warp->map, middle), middle));
    return turn > limits->least_turn && off_centre < limits->off_centre ? FRAMING_TURNED_IN_PLACE
                                                                        : FRAMING_OTHER_VIEW;
}

/* Perspective is least certain far from the inliers, so this takes the map's slope at their middle. */
static struct warp warp_of(const struct keypoints pair[2], const float aspects[2],
                           const struct verified *verified)
{
    struct point middle = {0};
    for (size_t i = 0; i < verified->inliers.count; i++) {
        const struct point place = keypoint_place(&pair[0].points[verified->inliers.items[i].from]);
        middle.x += place.x / (float)verified->inliers.count;
        middle.y += place.y / (float)verified->inliers.count;
    }
    const struct homography affine = homography_near(&verified->homography, middle);
    const struct homography enter = homography_scaling((float)pair[0].width, (float)pair[0].height);
    const struct homography leave = homography_scaling(1 / (float)pair[1].width, 1 / (float)pair[1].height);
    const struct homography entered = homography_chain(&enter, &affine),
                            map = homography_chain(&entered, &leave);
    const size_t inner = affine_area(&map) > 1;
    return (struct warp){inner, inner ? affine_inverse(&map) : map, {aspects[inner], aspects[!inner]}};
}

/* Other shots of a scene are most of the work, and a few points place those well enough to rule them out. */
bool warp_find(const struct keypoints pair[2], const float aspects[2], bool may_be_unmoved, struct warp *warp)
{
    struct point_grid grid;
    struct matches tentative;
    struct verified verified;
    point_grid_make(&grid, &pair[1]);
    struct keypoints strongest = pair[0];
    strongest.count = size_min(strongest.count, FIRST_POINTS);
    for (size_t trial = 0; trial <= MOST_POSES; trial++) {
        const struct keypoints *points = trial == 0 ? &strongest : &pair[0];
        if (trial <= 1)
            matches_find(points, &pair[1], &tentative);
        if (!matches_verify(points, &grid, &tentative, &verified))
            continue;
        *warp = warp_of(pair, aspects, &verified);
        const bool is_sure = 3 * verified.inliers.count >= size_max(points->count, FIRST_POINTS);
        const enum framing framing = warp_framing(warp, is_sure ? &close_limits : &rough_limits);
        const bool is_found = framing != FRAMING_OTHER_VIEW && (framing != FRAMING_UNMOVED || may_be_unmoved);
        if (is_found || is_sure)
            return is_found;
    }
    return false;
}

bool warp_onto(const float aspects[2], size_t outer, struct window window, struct warp *warp)
{
    *warp = (struct warp){
        !outer,
        homography_onto(&(struct rectangle){window.left, window.top, window.right, window.bottom}),
        {aspects[!outer], aspects[outer]}};
    return fabsf(warp->map.m[0] * warp->aspects[1] - warp->map.m[4] * warp->aspects[0]) <
           rough_limits.skew * warp->map.m[4] * warp->aspects[0];
}
