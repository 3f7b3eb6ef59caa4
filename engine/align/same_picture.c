#include "align/same_picture.h"

#include "align/agreement.h"
#include "base/memory.h"

#include <math.h>

enum {
    SKETCH_GRID = 16,
    COARSE_GRID = 24,
    FINE_GRID = 40
};

#define LEAST_SKETCH_SCORE 0.93F
#define LEAST_UNTOUCHED 0.25F
#define LEAST_CROP_SCORE 0.95F
#define MOST_OUTSIDE 0.004F /* of the outer picture, as are the next two */
#define MOST_SKETCH_OUTSIDE 0.02F
#define SLIGHTEST_CROP 0.03F
#define MOST_STRETCH 1.025F

stipple_status portrait_draw(const struct image *image, struct portrait *portrait, stipple_error *error)
{
    portrait->image = NULL;
    if (image->width > AREA_MOST_SIDE || image->height > AREA_MOST_SIDE)
        return FAIL(error, STIPPLE_DAMAGED, "a thumbnail is over %d pixels across", AREA_MOST_SIDE);
    const size_t width = image->width, height = image->height;
    if (!array_reserve(&portrait->levels, &portrait->level_capacity, width * height, 1) ||
        !array_reserve(&portrait->grey.sums, &portrait->sum_capacity, (width + 1) * (height + 1),
                       sizeof(float)))
        return FAIL_NO_MEMORY(error);
    kernels_get()->align->to_grey(image->rgb, width * height, portrait->levels);
    portrait->grey = grid_sum_areas(portrait->levels, width, height, portrait->grey.sums);
    portrait->image = image;
    sketch_draw(&portrait->grey, (float)width, (float)height, &portrait->sketch);
    return STIPPLE_OK;
}

void portrait_release(struct portrait *portrait)
{
    free(portrait->grey.sums);
    free(portrait->levels);
    *portrait = (struct portrait){0};
}

/* The greater of the shares of the width and of the height that a window leaves out. */
static float trim_of(struct window window)
{
    return 1 - fminf(window.right - window.left, window.bottom - window.top);
}

/* A crop keeps the shape of what it shows. Nothing can be told from a panorama, as its thumbnail is squeezed.
 */
static bool is_stretched(const struct portrait *outer, const struct portrait *inner,
                         struct placement placement)
{
    if (size_max(outer->grey.width, outer->grey.height) == AREA_MOST_SIDE ||
        size_max(inner->grey.width, inner->grey.height) == AREA_MOST_SIDE)
        return false;
    const struct window window = placement.window;
    const float shown = outer->sketch.shape * (window.right - window.left) / (window.bottom - window.top);
    const float stretch =
        placement.orientation & SWAP_AXES ? shown * inner->sketch.shape : shown / inner->sketch.shape;
    return fmaxf(stretch, 1 / stretch) > MOST_STRETCH;
}

static bool agree_at(const struct portrait *outer, const struct portrait *inner, struct placement placement,
                     enum likeness likeness, struct overlay *overlay)
{
    const size_t shortest = size_min(size_min(outer->grey.width, outer->grey.height),
                                     size_min(inner->grey.width, inner->grey.height));
    const struct circumstances known = {.outer = outer->image,
                                        .inner = inner->image,
                                        .window = placement.window,
                                        .orientation = placement.orientation,
                                        .is_coarse = shortest < SQUARE_SIDE,
                                        .are_twins = likeness == LIKE_FILES};
    overlay->side = size_min(size_max(shortest / 20, 2) * AGREEMENT_BLOCKS, GRID_MOST_SIDE);
    overlay_set_outer(overlay, &outer->grey, known.window);
    overlay_set_inner(overlay, &inner->grey, placement.orientation);
    return agreement_holds(overlay, &known);
}

static bool lies_within(const struct portrait *outer, const struct portrait *inner,
                        struct placement placement, enum likeness likeness, struct overlay *overlay)
{
    if (placement.score >= LEAST_PLACEMENT_SCORE)
        placement = alignment_refine(&outer->grey, &inner->grey, placement, COARSE_GRID, overlay).placement;
    if (placement.score < LEAST_PLACEMENT_SCORE)
        return false;
    const struct alignment fine = alignment_refine(&outer->grey, &inner->grey, placement, FINE_GRID, overlay);
    placement = fine.placement;
    if (placement.score < LEAST_PLACEMENT_SCORE || fine.outside > MOST_OUTSIDE)
        return false;

    /* A zoom looks just like a crop, and differs only in keeping the number of pixels. */
    const bool cannot_be_crop = likeness != UNLIKE_FILES || is_stretched(outer, inner, placement);
    if (cannot_be_crop && trim_of(placement.window) > SLIGHTEST_CROP)
        return false;
    placement.window = cannot_be_crop ? WHOLE_WINDOW : placement.window;
    return agree_at(outer, inner, placement, likeness, overlay);
}

/* Whether it says anything that the placement of the whole did not. */
static bool is_new(struct placement part, struct placement whole)
{
    return part.orientation != whole.orientation || trim_of(part.window) > SLIGHTEST_CROP;
}

bool portraits_match(const struct portrait *a, const struct portrait *b, enum likeness likeness,
                     struct overlay *overlay)
{
    const struct portrait *portraits[] = {a, b};
    struct study studies[2];
    sketch_study(&b->sketch, &studies[1]);
    const struct placement whole = placement_of_whole(&a->sketch, &studies[1]);
    /* Files of one size must agree just as they lie, which most fail to do, so nothing is aligned before. */
    if (likeness != UNLIKE_FILES && !agree_at(a, b, whole, likeness, overlay))
        return false;
    if (lies_within(a, b, whole, likeness, overlay))
        return true;
    sketch_study(&a->sketch, &studies[0]);
    for (size_t outer = 0; outer < 2; outer++) {
        const struct placement part = placement_of_part(&studies[outer], &studies[1 - outer]);
        /* A slight crop looks whole in a sketch, and only one of the two can be the outer picture. */
        if ((outer == 1 || is_new(part, whole)) &&
            lies_within(portraits[outer], portraits[1 - outer], part, likeness, overlay))
            return true;
    }
    return false;
}

static struct alignment align_sketches(const struct study *outer, const struct study *inner,
                                       struct placement placement, struct overlay *overlay)
{
    if (placement.score < LEAST_PLACEMENT_SCORE)
        return (struct alignment){0};
    return alignment_refine(&outer->areas, &inner->areas, placement, SKETCH_GRID, overlay);
}

float sketches_promise(const struct study *outer, const struct study *inner, struct placement placement,
                       struct overlay *overlay)
{
    const float score = align_sketches(outer, inner, placement, overlay).placement.score;
    return score < LEAST_SKETCH_SCORE ? 0 : score;
}

float sketches_promise_crop(const struct study *outer, const struct study *inner, struct placement placement,
                            struct overlay *overlay)
{
    const struct alignment found = align_sketches(outer, inner, placement, overlay);
    return found.placement.score < LEAST_CROP_SCORE || found.outside > MOST_SKETCH_OUTSIDE
               ? 0
               : found.placement.score;
}

float sketches_promise_uncropped(const struct study *a, const struct study *b, unsigned orientation,
                                 struct overlay *overlay)
{
    overlay->side = SKETCH_SIDE;
    overlay_set_outer(overlay, &a->areas, WHOLE_WINDOW);
    overlay_set_inner(overlay, &b->areas, orientation);
    const float share = agreement_share_untouched(overlay);
    return share < LEAST_UNTOUCHED ? 0 : LEAST_SKETCH_SCORE + (1 - LEAST_SKETCH_SCORE) * share;
}

stipple_status same_picture(const struct image *a, const struct image *b, bool *same, stipple_error *error)
{
    struct portrait first = {0}, second = {0};
    struct overlay *overlay = malloc(sizeof *overlay);
    stipple_status status = overlay ? portrait_draw(a, &first, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = portrait_draw(b, &second, error);
    *same = status == STIPPLE_OK && portraits_match(&first, &second, UNLIKE_FILES, overlay);
    portrait_release(&first);
    portrait_release(&second);
    free(overlay);
    return status == STIPPLE_DAMAGED ? STIPPLE_OK : status;
}
