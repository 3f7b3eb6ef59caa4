#include "search/same_picture.h"

#include "base/memory.h"
#include "search/agreement.h"

#include <math.h>

#define LEAST_SCORE 0.6F

#define SLIGHTEST_CROP 0.03F

stipple_status portrait_draw(const struct image *image, struct portrait *portrait, stipple_error *error)
{
    *portrait = (struct portrait){0};
    if (image->width > AREA_MOST_SIDE || image->height > AREA_MOST_SIDE)
        return FAIL(error, STIPPLE_DAMAGED, "a thumbnail is over %d pixels across", AREA_MOST_SIDE);
    const size_t width = image->width, height = image->height;
    portrait->grey = (struct area_table){width, height, array_new((width + 1) * (height + 1), sizeof(float))};
    uint8_t *levels = array_new(width, height);
    if (!levels || !portrait->grey.sums) {
        free(levels);
        portrait_release(portrait);
        return FAIL_NO_MEMORY(error);
    }
    const uint8_t *pixel = image->rgb;
    for (size_t i = 0; i < width * height; i++, pixel += 3)
        levels[i] = (uint8_t)((77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2] + 128) >> 8);
    grid_sum_areas(&portrait->grey, levels);
    free(levels);
    sketch_draw(&portrait->grey, &portrait->sketch);
    return STIPPLE_OK;
}

void portrait_release(struct portrait *portrait)
{
    free(portrait->grey.sums);
    *portrait = (struct portrait){0};
}

static bool is_nearly_whole(struct window window)
{
    return fminf(window.right - window.left, window.bottom - window.top) > 1 - SLIGHTEST_CROP;
}

static bool lies_within(const struct portrait *outer, const struct portrait *inner,
                        struct placement placement, bool like_files, struct overlay *overlay)
{
    if (placement.score < LEAST_SCORE || !alignment_refine(&outer->grey, &inner->grey, overlay, &placement))
        return false;
    const size_t shortest = size_min(size_min(outer->grey.width, outer->grey.height),
                                     size_min(inner->grey.width, inner->grey.height));
    const struct circumstances known = {.orientation = placement.orientation,
                                        .is_coarse = shortest < SQUARE_SIDE,
                                        .are_twins = like_files && is_nearly_whole(placement.window)};
    overlay->side = size_min(size_max(shortest / 20, 2), 6) * AGREEMENT_BLOCKS;
    overlay_set_outer(overlay, &outer->grey, known.are_twins ? WHOLE_WINDOW : placement.window);
    overlay_set_inner(overlay, &inner->grey, placement.orientation);
    return agreement_holds(overlay, &known);
}

bool portraits_match(const struct portrait *a, const struct portrait *b, bool like_files,
                     struct overlay *overlay)
{
    return lies_within(a, b, placement_of_whole(&a->sketch, &b->sketch), like_files, overlay) ||
           lies_within(a, b, placement_of_part(&a->sketch, &b->sketch), like_files, overlay) ||
           lies_within(b, a, placement_of_part(&b->sketch, &a->sketch), like_files, overlay);
}

stipple_status same_picture(const struct image *a, const struct image *b, bool *same, stipple_error *error)
{
    struct portrait first = {0}, second = {0};
    struct overlay *overlay = malloc(sizeof *overlay);
    stipple_status status = overlay ? portrait_draw(a, &first, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = portrait_draw(b, &second, error);
    *same = status == STIPPLE_OK && portraits_match(&first, &second, false, overlay);
    portrait_release(&first);
    portrait_release(&second);
    free(overlay);
    return status;
}
