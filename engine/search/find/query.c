/*
 * Codes bear only a slight change of viewpoint, so the query is also squeezed each way, as it would look from
 * the side or from below (Morel and Yu, 2009). That costs the catalogue nothing.
 */
#include "search/find/query.h"

#include <math.h>
#include <string.h>

enum {
    VIEW_PIXELS = 512 * 384, /* as in the largest pictures whose points are stored */
    MOST_ENLARGEMENT = 2,
    VIEW_POINTS = 500,
    SQUEEZED_POINTS = 300
};

#define SQUEEZE 0.62

static uint32_t scaled_side(uint32_t side, double scale)
{
    return (uint32_t)size_min(size_max((size_t)(side * scale + 0.5), 1), SCALE_SPACE_LONGEST_SIDE);
}

/* `image` and `space` are to be released even on failure. */
static stipple_status add_view(struct query *query, const struct image *original, double across, double down,
                               size_t points, struct image *image, struct scale_space *space,
                               stipple_error *error)
{
    TRY(image_resize(original, scaled_side(original->width, across), scaled_side(original->height, down),
                     image, error));
    TRY(scale_space_build(space, image, error));
    struct query_view *view = &query->views[query->view_count++];
    view->homography = homography_scaling((float)image->width, (float)image->height);
    view->shape = (float)original->width / (float)original->height;
    return keypoints_choose(space, BLOBS_THAT_LAST, points, &view->keypoints, error);
}

stipple_status query_from_image(struct query *query, const struct image *image, stipple_error *error)
{
    *query = (struct query){0};
    const double pixels = (double)image->width * image->height;
    const double scale = fmin(sqrt(VIEW_PIXELS / pixels), MOST_ENLARGEMENT);
    stipple_status status =
        add_view(query, image, scale, scale, VIEW_POINTS, &query->image, &query->space, error);
    for (size_t axis = 0; axis < 2 && status == STIPPLE_OK; axis++) {
        struct image tilted = {0};
        struct scale_space space = {0};
        status = add_view(query, image, axis == 0 ? SQUEEZE * scale : scale,
                          axis == 1 ? SQUEEZE * scale : scale, SQUEEZED_POINTS, &tilted, &space, error);
        scale_space_release(&space);
        image_release(&tilted);
    }
    return status;
}

void keypoints_keep_within(struct keypoints *stored, const struct outline *outline,
                           const struct rectangle *bounds)
{
    size_t kept = 0;
    for (size_t i = 0; i < stored->count; i++) {
        const struct point place = keypoint_place(&stored->points[i]);
        if (!rectangle_holds(bounds, place) || !outline_holds(outline, place))
            continue;
        stored->codes[kept] = stored->codes[i];
        stored->points[kept++] = stored->points[i];
    }
    stored->count = kept;
}

void query_from_stored(struct query *query, struct keypoints *stored, const struct rectangle *shares)
{
    const struct rectangle whole = {0, 0, (float)stored->width, (float)stored->height};
    const struct rectangle part = rectangle_part(&whole, shares);
    *query = (struct query){
        .view_count = 1,
        .views = {{*stored, homography_onto(&part), 0, (part.right - part.left) / (part.bottom - part.top)}}};
    *stored = (struct keypoints){0};
    struct outline outline;
    outline_project(&query->views[0].homography, &(struct rectangle){0, 0, 1, 1}, &outline);
    keypoints_keep_within(&query->views[0].keypoints, &outline, &part);
}

void query_release(struct query *query)
{
    for (size_t i = 0; i < query->view_count; i++)
        keypoints_release(&query->views[i].keypoints);
    scale_space_release(&query->space);
    image_release(&query->image);
    *query = (struct query){0};
}

bool query_has_detail(const struct query *query)
{
    return query->view_count > 0 && query->views[0].keypoints.count >= LEAST_INLIERS;
}

stipple_status pooled_view_start(struct query_view *pooled, const struct query *query, stipple_error *error)
{
    const struct keypoints *own = &query->views[0].keypoints;
    *pooled = query->views[0];
    pooled->keypoints = (struct keypoints){.width = own->width, .height = own->height};
    TRY(keypoints_allocate(&pooled->keypoints, MOST_KEYPOINTS, false, error));
    pooled->keypoints.count = own->count;
    memcpy(pooled->keypoints.codes, own->codes, own->count * sizeof *own->codes);
    memcpy(pooled->keypoints.points, own->points, own->count * sizeof *own->points);
    return STIPPLE_OK;
}

float rough_log2(float value)
{
    int exponent;
    const float fraction = frexpf(fminf(fmaxf(value, 1e-6F), 1e6F), &exponent);
    return (float)exponent + 2 * fraction - 2;
}

void pooled_view_add(struct query_view *pooled, const struct query_view *view)
{
    const struct homography back = homography_inverse(&view->homography);
    const struct homography onto = homography_chain(&back, &pooled->homography);
    struct keypoints *points = &pooled->keypoints;
    const struct rectangle whole = {0, 0, (float)points->width, (float)points->height};
    for (size_t i = 0; i < view->keypoints.count && points->count < MOST_KEYPOINTS; i++) {
        const struct keypoint *point = &view->keypoints.points[i];
        const struct homography affine = homography_near(&onto, keypoint_place(point));
        const struct point place = homography_apply(&onto, keypoint_place(point));
        const float growth = affine.m[0] * affine.m[4] - affine.m[1] * affine.m[3];
        const int scale = point->scale + (int)(rough_log2(growth) * OCTAVE_STEPS / 2);
        if (!rectangle_holds(&whole, place) || scale < 0 || scale > UINT8_MAX)
            continue;
        points->codes[points->count] = view->keypoints.codes[i];
        points->points[points->count++] =
            (struct keypoint){(uint16_t)(place.x * KEYPOINT_PIXEL), (uint16_t)(place.y * KEYPOINT_PIXEL),
                              (uint8_t)scale, (uint8_t)(point->angle + view->turn_back)};
    }
}
