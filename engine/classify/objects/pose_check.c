/*
 * Points alone mislead: two flavours of one brand share most of theirs, and so do two pictures of one room.
 * So the scene is warped onto the example, and the log odds are a sum over the points, the detail and the
 * colour. The weights were set by hand; docs/figures.md says on which pictures.
 */
#include "classify/objects/pose_check.h"

#include <math.h>

#define DIFFERENT_DETAIL 0.25F
#define EDGE_RADIUS 0.4F

/* The pixels count over the cells that tell the thing from others. */
struct pixel_evidence {
    float visible; /* a share of the thing's texture */
    float missing; /* the share of that which is plainly something else here */
    float detail;
    float edge_detail; /* of the cells far from the middle */
    float colour;
    struct rectangle agreeing; /* in shares of the box */
};

static struct pixel_evidence compare_pixels(const struct searched_scene *scene,
                                            const struct appearance *appearance,
                                            const struct homography *homography)
{
    const struct homography onto = homography_onto(&appearance->box),
                            both = homography_chain(&onto, homography);
    struct rectified rectified;
    struct agreement agreement;
    rectify(&scene->space, scene->image, &both, appearance->rectified.blur, &rectified);
    agreement_measure(&appearance->rectified, &rectified, &agreement);
    struct pixel_evidence sums = {0};
    float texture = 1e-6F, edge_texture = 1e-6F, uncovered = 1e-6F, agreeing[MAP_CELLS];
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        const float weight = rectified.is_visible[cell] ? appearance->weights[cell] : 0;
        const float own = agreement.texture[cell], detail = agreement.detail[cell];
        texture += weight * own;
        sums.detail += weight * own * detail;
        sums.missing += detail < DIFFERENT_DETAIL ? weight * own : 0;
        if (squared_distance(map_cell_middle(cell), (struct point){0.5F, 0.5F}) > EDGE_RADIUS * EDGE_RADIUS) {
            sums.edge_detail += own * detail;
            edge_texture += own;
        }
        /* Where the detail differs, something may be in front, and its colour says nothing. */
        const float trust = detail < DIFFERENT_DETAIL ? weight * (1 - own) / 2 : weight;
        uncovered += trust;
        sums.colour += trust * agreement.colour[cell] * agreement.colour[cell];
        agreeing[cell] = !rectified.is_visible[cell] ? 1e-3F : agreement_holds(&agreement, cell) ? 1 : 0;
    }
    return (struct pixel_evidence){
        .visible = texture / (appearance->texture + 1e-3F),
        .missing = sums.missing / texture,
        .detail = sums.detail / texture,
        .edge_detail = sums.edge_detail / edge_texture,
        .colour = scene->is_grey || appearance->is_grey ? 0 : sqrtf(sums.colour / uncovered),
        .agreeing = map_largest_region(agreeing),
    };
}

/* e^x is about (1 + x / 64)^64. */
float chance_of(float log_odds)
{
    float odds = 1 + fminf(fabsf(log_odds), 16) / 64;
    for (size_t i = 0; i < 6; i++)
        odds *= odds;
    return (log_odds > 0 ? odds : 1) / (odds + 1);
}

static float excess(float value, float allowed)
{
    return fmaxf(value - allowed, 0);
}

/* No number of points makes up for other pixels, and nothing makes up for another colour. */
static float log_odds_of(const struct pose_to_check *pose, const struct pixel_evidence *pixels)
{
    /* Where the box is known to be the thing, most of it should agree, and a hand alone is not enough. */
    const float missing = pose->appearance->is_in_a_room ? excess(pixels->missing, 0.25F) : 0;
    const float sum = 2.5F * (sqrtf(fminf(pose->points, 25)) - 3) +
                      20 * (fminf(pixels->detail, 0.85F) - 0.46F) - 60 * excess(pixels->colour, 0.06F) -
                      20 * missing - 10 * excess(0.7F, pixels->visible);
    return fminf(sum, 100 * (0.13F - pixels->colour));
}

static struct rectangle bounds_of(const struct keypoints *keypoints)
{
    return (struct rectangle){0, 0, (float)keypoints->width, (float)keypoints->height};
}

/* A camera that has not moved sees the edges as before, and the middle too unless the thing has gone. */
static bool has_gone(const struct searched_scene *scene, const struct pose_to_check *pose,
                     const struct pixel_evidence *pixels)
{
    const struct rectangle taught = bounds_of(&pose->gallery->keypoints[pose->picture]),
                           shown = bounds_of(scene->keypoints);
    const struct outline whole = outline_of_rectangle(&shown);
    struct outline seen;
    if (pose->appearance->is_in_a_room || !pose->gallery->pictures[pose->picture].is_from_camera ||
        pixels->missing < 0.1F || pixels->edge_detail < pixels->detail + 0.05F ||
        !outline_project(&pose->verified->homography, &taught, &seen))
        return false;
    return outline_overlap(&seen, &whole) > 0.85F * fmaxf(outline_area(&seen), outline_area(&whole));
}

/* A box may hold some room that other examples hid. If all of it lies just as the room does, all must agree.
 */
static bool is_only_room(const struct pose_to_check *pose, const struct pixel_evidence *pixels)
{
    struct outline own, with_room;
    if (!pose->room || pixels->missing < 0.1F ||
        !outline_project(pose->room, &pose->appearance->box, &with_room) ||
        !outline_project(&pose->verified->homography, &pose->appearance->box, &own))
        return false;
    return outline_overlap(&own, &with_room) > 0.94F * fmaxf(outline_area(&own), outline_area(&with_room));
}

/* Whether both pictures are of one thing that fills them, before the same plain backdrop. */
static bool is_in_studio(const struct searched_scene *scene, const struct pose_to_check *pose)
{
    const struct matches *inliers = &pose->verified->inliers;
    const struct rectangle shown = bounds_of(scene->keypoints);
    struct rectangle spread = {shown.right, shown.bottom, 0, 0};
    for (size_t i = 0; i < inliers->count; i++) {
        const struct point place = keypoint_place(&scene->keypoints->points[inliers->items[i].to]);
        spread = (struct rectangle){fminf(spread.left, place.x), fminf(spread.top, place.y),
                                    fmaxf(spread.right, place.x), fmaxf(spread.bottom, place.y)};
    }
    return !pose->appearance->is_in_a_room &&
           backdrops_match(&scene->backdrop, &pose->appearance->backdrop) &&
           rectangle_area(&spread) > 0.15F * rectangle_area(&shown);
}

void pose_check(const struct searched_scene *scene, const struct pose_to_check *pose,
                struct pose_verdict *verdict)
{
    const struct appearance *appearance = pose->appearance;
    const struct homography homography = homography_chain(&pose->verified->homography, &scene->to_image);
    struct instance *instance = &verdict->instance;
    *verdict = (struct pose_verdict){.instance.picture = pose->picture};
    if (!outline_project(&homography, &appearance->box, &instance->outline))
        return;
    const struct pixel_evidence pixels = compare_pixels(scene, appearance, &homography);
    const bool is_gone = has_gone(scene, pose, &pixels);
    verdict->shows_room =
        is_gone && pixels.edge_detail > 0.45F && pose->verified->inliers.count >= ROOM_INLIERS;
    if (is_gone || is_only_room(pose, &pixels) || pixels.visible < LEAST_VISIBLE)
        return;
    float log_odds = log_odds_of(pose, &pixels);
    instance->confidence = chance_of(log_odds + 1);
    /* In a studio, things of one shape share their edges. Only a near copy overrules the whole picture there.
     */
    if (is_in_studio(scene, pose))
        log_odds = fminf(log_odds, 40 * (pixels.detail - 0.75F) - 150 * excess(pixels.colour, 0.03F));
    instance->lone_confidence = chance_of(log_odds);
    verdict->likeness = 20 * pixels.detail - 150 * pixels.colour;
    /* The rest of such an example is the place where it was taught, or else is hidden here. */
    const struct rectangle part = rectangle_part(&appearance->box, &pixels.agreeing);
    if (rectangle_area(&pixels.agreeing) < 0.45F)
        outline_project(&homography, &part, &instance->outline);
}
