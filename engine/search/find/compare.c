/*
 * Verifying a candidate by its keypoints, and by its thumbnail. The weights of the evidence come from a
 * logistic regression on true and false pairs of photos, in which one good match adds about 1 to the log of
 * the odds.
 */
#include "search/find/compare.h"

#include <math.h>

enum {
    ANGLE_WINDOW = 4, /* of ANGLES */
    FARTHEST_TENTATIVE = 32,
    FARTHEST_IN_CROWD = 28, /* where the nearest of more than CROWD points is near by chance */
    CROWD = 1000,
    TENTATIVE_A_CHANCE = 40, /* so many matches give one more that agrees with any pose */
    UPRIGHT_TURN = 10,
    WORTHLESS_MARGIN = -3,
    FULL_MARGIN = 9,
    FEW_POINTS = 256,
    FEW_CELLS = 10 /* with texture, whose agreement may be chance */
};

#define UPRIGHT_EVIDENCE 1.6F
#define AREA_EVIDENCE 0.35F  /* lost as the outline doubles */
#define POINTS_EVIDENCE 0.4F /* lost as the view's points double */
#define LEAST_AREA 0.05F

/* Photos of a building from two places correlate a little. More than this takes nearly the same picture. */
#define CLOSE_CORRELATION 0.4F
#define COPIED_CORRELATION 0.8F
#define MIDDLE_RADIUS 0.25F
#define SAME_FRAMING 0.6F /* the share of two pictures that overlaps */
#define CORRELATION_EVIDENCE 3.0F
#define CLOSE_CORRELATION_EVIDENCE 12.0F

void sorted_view_make(struct sorted_view *sorted, const struct query_view *view)
{
    const struct keypoints *keypoints = &view->keypoints;
    sorted->view = view;
    point_grid_make(&sorted->grid, keypoints);
    memset(sorted->starts, 0, sizeof sorted->starts);
    for (size_t i = 0; i < 2 * keypoints->count; i++)
        sorted->starts[keypoints->points[i / 2].angle / ANGLE_STEP + i % 2 * ANGLES]++;
    for (size_t angle = 0; angle < 2 * ANGLES; angle++)
        sorted->starts[angle + 1] = (uint16_t)(sorted->starts[angle + 1] + sorted->starts[angle]);
    for (size_t i = 2 * keypoints->count; i-- > 0;) {
        const size_t place = --sorted->starts[keypoints->points[i / 2].angle / ANGLE_STEP + i % 2 * ANGLES];
        sorted->order[place] = (uint16_t)(i / 2);
        sorted->codes[place] = keypoints->codes[i / 2];
    }
}

/* Each stored point chooses among those that are turned alike, which leaves fewer to be taken for it. */
static void match_turned(const struct sorted_view *sorted, const struct keypoints *stored, int turn,
                         struct matches *matches)
{
    const struct keypoints_kernels *kernels = kernels_get()->keypoints;
    const unsigned farthest = sorted->view->keypoints.count > CROWD ? FARTHEST_IN_CROWD : FARTHEST_TENTATIVE;
    matches->count = 0;
    for (size_t i = 0; i < stored->count && matches->count < MOST_MATCHES; i++) {
        const int least =
            stored->points[i].angle - turn - sorted->view->turn_back - (ANGLE_WINDOW - 1) * ANGLE_STEP / 2;
        const uint16_t *starts = sorted->starts + (uint8_t)least / ANGLE_STEP;
        if (starts[0] == starts[ANGLE_WINDOW])
            continue;
        struct nearest_code nearest;
        kernels->nearest(&stored->codes[i], 1, sorted->codes + starts[0],
                         (size_t)(starts[ANGLE_WINDOW] - starts[0]), &nearest);
        if (nearest.distance <= farthest)
            matches->items[matches->count++] =
                (struct match){(uint16_t)i, sorted->order[starts[0] + nearest.index], nearest.distance};
    }
}

static struct rectangle bounds_of(const struct keypoints *stored, const struct matches *matches)
{
    struct rectangle bounds = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (size_t i = 0; i < matches->count; i++) {
        const struct point place = keypoint_place(&stored->points[matches->items[i].from]);
        rectangle_take_in(&bounds, place);
    }
    return bounds;
}

/* Perspective that was fitted to a corner of the query may make no sense of the rest, and is then left out.
 */
static bool place_query(const struct query_view *view, const struct homography *onto_view,
                        const struct rectangle *matched, struct comparison *comparison)
{
    const struct homography maps[] = {*onto_view, homography_near(onto_view, rectangle_middle(matched))};
    const struct homography unshaping = homography_scaling(1 / view->shape, 1);
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        const struct homography onto_image = homography_inverse(&maps[i]);
        comparison->homography = homography_chain(&view->homography, &onto_image);
        const struct homography shaped = homography_chain(&unshaping, &comparison->homography);
        if (outline_project(&shaped, &(struct rectangle){0, 0, view->shape, 1}, &comparison->outline))
            return true;
    }
    return false;
}

static int mean_turn(const struct query_view *view, const struct keypoints *stored,
                     const struct matches *inliers, int turn)
{
    int sum = 0;
    for (const struct match *match = inliers->items; match < inliers->items + inliers->count; match++)
        sum += (int8_t)(stored->points[match->from].angle - view->keypoints.points[match->to].angle -
                        view->turn_back - turn);
    return (int8_t)(turn + sum / (int)size_max(inliers->count, 1));
}

/* A match counts for more the less its point is like any other in the image, as one window of many is. */
static float weigh_inliers(const struct keypoints *seen, const struct keypoints *stored,
                           const struct matches *inliers)
{
    const struct keypoints_kernels *kernels = kernels_get()->keypoints;
    float sum = 0;
    for (const struct match *match = inliers->items; match < inliers->items + inliers->count; match++) {
        struct nearest_code nearest;
        kernels->nearest(&seen->codes[match->to], 1, stored->codes, stored->count, &nearest);
        const int margin =
            (nearest.index == match->from ? nearest.next_distance : nearest.distance) - match->distance;
        sum += fminf(fmaxf((float)(margin - WORTHLESS_MARGIN) / (FULL_MARGIN - WORTHLESS_MARGIN), 0), 1);
    }
    return sum;
}

void compare_points(const struct sorted_view *sorted, const struct keypoints *stored, int turn,
                    struct comparison *comparison)
{
    /* Looser than for a flat thing, since a building is not one. */
    struct verifying rules = {2, {{4, 38, 2}, {2.6F, 40, 2}, {1.9F, 42, 2}}};
    const struct query_view *view = sorted->view;
    struct matches tentative;
    struct verified verified;
    comparison->evidence = 0;
    match_turned(sorted, stored, turn, &tentative);
    rules.least_tentative += tentative.count / TENTATIVE_A_CHANCE;
    if (!matches_verify_by(&rules, stored, &sorted->grid, &tentative, &verified))
        return;
    const struct rectangle matched = bounds_of(stored, &verified.inliers);
    if (!place_query(view, &verified.homography, &matched, comparison))
        return;
    comparison->support = rectangle_part(&matched, &(struct rectangle){-1, -1, 2, 2});
    comparison->turn = mean_turn(view, stored, &verified.inliers, turn);
    const float share = outline_area(&comparison->outline) / (float)(stored->width * stored->height);
    comparison->evidence = weigh_inliers(&view->keypoints, stored, &verified.inliers) +
                           (abs(comparison->turn) < UPRIGHT_TURN ? UPRIGHT_EVIDENCE : 0) -
                           AREA_EVIDENCE * rough_log2(fmaxf(share, LEAST_AREA)) -
                           POINTS_EVIDENCE * rough_log2(fmaxf((float)view->keypoints.count / FEW_POINTS, 1));
}

static void measure_agreement(const struct query *query, const struct scale_space *space,
                              const struct image *thumbnail, const struct homography *onto,
                              struct agreement *agreement)
{
    struct rectified seen, wanted;
    rectify(space, thumbnail, onto, 0, &seen);
    rectify(&query->space, &query->image, &query->views[0].homography, seen.blur, &wanted);
    agreement_measure(&wanted, &seen, agreement);
}

/* The mean over the query's cells with texture, within `radius` of its middle. */
static float correlate(const struct agreement *agreement, float radius)
{
    float texture = FEW_CELLS, sum = 0;
    for (size_t cell = 0; cell < MAP_CELLS; cell++)
        if (squared_distance(map_cell_middle(cell), (struct point){0.5F, 0.5F}) < radius * radius) {
            texture += agreement->texture[cell];
            sum += agreement->texture[cell] * agreement->detail[cell];
        }
    return sum / texture;
}

/* Two screenshots lie squarely on each other and agree in their frames, whatever is in the middle. */
static bool shares_only_a_frame(const struct agreement *agreement, const struct comparison *comparison,
                                const struct keypoints *stored)
{
    const struct outline whole =
        outline_of_rectangle(&(struct rectangle){0, 0, (float)stored->width, (float)stored->height});
    size_t copied = 0;
    for (size_t cell = 0; cell < MAP_CELLS; cell++)
        copied += agreement->texture[cell] * agreement->detail[cell] > COPIED_CORRELATION;
    return copied >= FEW_CELLS && abs(comparison->turn) < UPRIGHT_TURN &&
           correlate(agreement, MIDDLE_RADIUS) < CLOSE_CORRELATION &&
           outline_overlap(&comparison->outline, &whole) >
               SAME_FRAMING * fmaxf(outline_area(&comparison->outline), outline_area(&whole));
}

stipple_status compare_pixels(const struct query *query, const struct keypoints *stored,
                              const struct image *thumbnail, struct comparison *comparison,
                              stipple_error *error)
{
    const struct homography shrinking = homography_scaling((float)thumbnail->width / (float)stored->width,
                                                           (float)thumbnail->height / (float)stored->height);
    const struct homography onto = homography_chain(&comparison->homography, &shrinking);
    struct scale_space space;
    const stipple_status status = scale_space_build(&space, thumbnail, error);
    struct agreement agreement = {0};
    if (status == STIPPLE_OK)
        measure_agreement(query, &space, thumbnail, &onto, &agreement);
    const float correlation = correlate(&agreement, 1);
    comparison->evidence += CORRELATION_EVIDENCE * correlation +
                            CLOSE_CORRELATION_EVIDENCE * fmaxf(correlation - CLOSE_CORRELATION, 0);
    if (shares_only_a_frame(&agreement, comparison, stored))
        comparison->evidence = 0;
    scale_space_release(&space);
    return status;
}
