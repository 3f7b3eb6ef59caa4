/*
 * Points alone mislead: two flavours of one brand share most of theirs, and so do two pictures of one room.
 * So the scene is warped onto the example, and the log odds are a sum over the points, the detail and the
 * colour. The weights were set by hand; docs/figures.md says on which pictures.
 */
#include "classify/objects/pose_check.h"

#include <math.h>

#define DIFFERENT_DETAIL 0.25F /* a correlation, below which a cell shows something else */
#define EDGE_RADIUS 0.4F       /* from the middle of the box, as a share of its side */
#define LEAST_AGREEING 0.45F   /* a share of the box, below which only the part that agrees is outlined */
#define UNSEEN_WEIGHT 1e-3F    /* lets cells beyond the picture's edge join a region, and add little to it */

/* A term of the log odds is `slope` times the distance of a measure from `level`. */
struct term {
    float slope;
    float level;
};

/* These add up. The last three only ever take away. */
static const struct term points_term = {2.5F, 3}; /* of the square root */
static const struct term detail_term = {20, 0.46F};
static const struct term colour_term = {60, 0.06F};
static const struct term missing_term = {20, 0.25F};
static const struct term visible_term = {10, 0.7F};

#define MOST_POINTS 25    /* more add nothing */
#define MOST_DETAIL 0.85F /* likewise */
#define SAME_LABEL_ODDS 1 /* log odds, added if the whole picture gives the same label */

/* These bound the sum. */
static const struct term colour_bound = {100, 0.13F};
static const struct term studio_detail = {40, 0.75F};
static const struct term studio_colour = {150, 0.03F};

/* Log odds between two labels at one place, for each unit of the measure. */
#define RIVAL_DETAIL 20
#define RIVAL_COLOUR 150

/* What shows that the view is the example's own, and that the thing has gone from it. */
#define SAME_VIEW 0.85F /* the overlap of the two pictures */
#define SAME_POSE 0.94F /* the overlap of the box as the thing's pose and the room's place it */
#define GONE_MISSING 0.1F
#define GONE_EDGE_LEAD 0.05F /* of the edge's detail over the whole's */
#define ROOM_EDGE_DETAIL 0.45F

#define STUDIO_SPREAD 0.15F /* the least share of the picture that the points span */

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
        agreeing[cell] = !rectified.is_visible[cell]         ? UNSEEN_WEIGHT
                         : agreement_holds(&agreement, cell) ? 1
                                                             : 0;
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

static float term_at(struct term term, float measure)
{
    return term.slope * (measure - term.level);
}

static float term_above(struct term term, float measure)
{
    return fmaxf(term_at(term, measure), 0);
}

static float term_below(struct term term, float measure)
{
    return fmaxf(-term_at(term, measure), 0);
}

/* Points count only up to a limit, so that pixels can outweigh them, and a wrong colour outweighs all. */
static float log_odds_of(const struct pose_to_check *pose, const struct pixel_evidence *pixels)
{
    /* Where the box is known to be the thing, most of it should agree, and a hand alone is not enough. */
    const float missing = pose->appearance->is_in_a_room ? term_above(missing_term, pixels->missing) : 0;
    const float sum = term_at(points_term, sqrtf(fminf(pose->points, MOST_POINTS))) +
                      term_at(detail_term, fminf(pixels->detail, MOST_DETAIL)) -
                      term_above(colour_term, pixels->colour) - missing -
                      term_below(visible_term, pixels->visible);
    return fminf(sum, -term_at(colour_bound, pixels->colour));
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
        pixels->missing < GONE_MISSING || pixels->edge_detail < pixels->detail + GONE_EDGE_LEAD ||
        !outline_project(&pose->verified->homography, &taught, &seen))
        return false;
    return outline_overlap(&seen, &whole) > SAME_VIEW * fmaxf(outline_area(&seen), outline_area(&whole));
}

/* A box may hold room that other examples hid. If it lies just as the room does, all of it must agree. */
static bool is_only_room(const struct pose_to_check *pose, const struct pixel_evidence *pixels)
{
    struct outline own, with_room;
    if (!pose->room || pixels->missing < GONE_MISSING ||
        !outline_project(pose->room, &pose->appearance->box, &with_room) ||
        !outline_project(&pose->verified->homography, &pose->appearance->box, &own))
        return false;
    return outline_overlap(&own, &with_room) >
           SAME_POSE * fmaxf(outline_area(&own), outline_area(&with_room));
}

/* Whether both pictures are of one thing that fills them, before the same plain backdrop. */
static bool is_in_studio(const struct searched_scene *scene, const struct pose_to_check *pose)
{
    const struct matches *inliers = &pose->verified->inliers;
    const struct rectangle shown = bounds_of(scene->keypoints);
    struct rectangle spread = {shown.right, shown.bottom, 0, 0};
    for (size_t i = 0; i < inliers->count; i++) {
        const struct point place = keypoint_place(&scene->keypoints->points[inliers->items[i].to]);
        rectangle_take_in(&spread, place);
    }
    return !pose->appearance->is_in_a_room &&
           backdrops_match(&scene->backdrop, &pose->appearance->backdrop) &&
           rectangle_area(&spread) > STUDIO_SPREAD * rectangle_area(&shown);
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
        is_gone && pixels.edge_detail > ROOM_EDGE_DETAIL && pose->verified->inliers.count >= ROOM_INLIERS;
    if (is_gone || is_only_room(pose, &pixels) || pixels.visible < LEAST_VISIBLE)
        return;
    float log_odds = log_odds_of(pose, &pixels);
    instance->confidence = chance_of(log_odds + SAME_LABEL_ODDS);
    /* In a studio, things of one shape share their edges, so only a near copy overrules the SVM. */
    if (is_in_studio(scene, pose))
        log_odds =
            fminf(log_odds, term_at(studio_detail, pixels.detail) - term_above(studio_colour, pixels.colour));
    instance->lone_confidence = chance_of(log_odds);
    verdict->likeness = RIVAL_DETAIL * pixels.detail - RIVAL_COLOUR * pixels.colour;
    /* If only a part agrees, the rest is the place where the thing was taught, or is hidden here. */
    const struct rectangle part = rectangle_part(&appearance->box, &pixels.agreeing);
    if (rectangle_area(&pixels.agreeing) < LEAST_AGREEING)
        outline_project(&homography, &part, &instance->outline);
}
