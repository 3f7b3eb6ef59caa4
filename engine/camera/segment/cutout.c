/*
 * Background subtraction in two steps: cells, which hold little noise, find the object, and then pixels trace
 * its outline.
 *
 * A cell has changed if a channel is further from the relit background than noise and the cell's tolerance
 * allow. One that only grew darker or lighter, in all channels alike, is taken for shadow (Horprasert,
 * Harwood and Davis, 1999). The departure is that shadow must also be soft, so a grey object on a white table
 * keeps its outline, and with that its inside.
 */
#include "camera/segment/segment.h"

#include "base/memory.h"

#include <string.h>

enum {
    LEAST_CELLS = 12,       /* a smaller patch is dirt or noise */
    LEAST_OTHER_CELLS = 40, /* one that is too small for keypoints need not be listed */
    LEAST_THICKNESS = 2,
    LIGHT_ONE = 128, /* the light on a cell, as a share of the expected */
    DEEPEST_SHADOW = 64,
    BRIGHTEST_HIGHLIGHT = 180,
    SHARP_STEP = 14,
    SMOOTH_STEP = 8,
    CLIPPED = 250
};

struct tracing {
    const struct background *background;
    const struct view *view;
    const struct lighting *lighting;
    struct mask changed; /* cells that differ at all */
    struct mask object;  /* cells */
    struct mask outline; /* pixels, within `area` */
    struct box area;
    uint8_t expected[3 * VIEW_LONGEST];
};

static inline int larger(int a, int b)
{
    return a > b ? a : b;
}

/* Where the background was clipped to white its true level is unknown, so brightening counts only half. */
static inline int difference(const uint8_t *now, const uint8_t *expected, const uint8_t *learnt)
{
    int most = 0;
    for (size_t channel = 0; channel < 3; channel++) {
        const int change = now[channel] - expected[channel];
        most = larger(most, change > 0 && learnt[channel] >= CLIPPED ? change / 2 : abs(change));
    }
    return most;
}

static inline int light_on(const uint8_t *now, const uint8_t *expected)
{
    return LIGHT_ONE * (now[0] + now[1] + now[2] + 24) / (expected[0] + expected[1] + expected[2] + 24);
}

static bool is_soft_shadow(const struct image *cells, const uint8_t *relit, uint32_t x, uint32_t y,
                           int allowed)
{
    const size_t at = 3 * ((size_t)y * cells->width + x);
    const uint8_t *now = cells->rgb + at, *expected = relit + at;
    const int light = light_on(now, expected);
    if (light < DEEPEST_SHADOW || light > BRIGHTEST_HIGHLIGHT)
        return false;
    for (size_t channel = 0; channel < 3; channel++)
        if (abs(now[channel] + 8 - (expected[channel] + 8) * light / LIGHT_ONE) > allowed)
            return false;
    const ptrdiff_t row = 3 * (ptrdiff_t)cells->width;
    const ptrdiff_t steps[] = {x ? -3 : 0, x + 1 < cells->width ? 3 : 0, y ? -row : 0,
                               y + 1 < cells->height ? row : 0};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (abs(light_on(now + steps[i], expected + steps[i]) - light) > SHARP_STEP)
            return false;
    return true;
}

static stipple_status compare_cells(struct tracing *tracing, struct box window, stipple_error *error)
{
    const struct image *cells = &tracing->view->cells, *learnt = &tracing->background->view.cells;
    struct image relit;
    TRY(image_create(&relit, cells->width, cells->height, error));
    for (uint32_t y = 0; y < cells->height; y++)
        lighting_apply(tracing->lighting, learnt, 0, y, cells->width,
                       relit.rgb + 3 * (size_t)y * cells->width);
    const int noise = (int)(3 + 3 * tracing->lighting->noise);
    for (uint32_t y = window.top; y < window.bottom; y++)
        for (uint32_t x = window.left; x < window.right; x++) {
            const size_t i = (size_t)y * cells->width + x;
            const int change = difference(cells->rgb + 3 * i, relit.rgb + 3 * i, learnt->rgb + 3 * i);
            const int allowed = noise + 3 + tracing->background->tolerance[i];
            tracing->changed.marks[i] = change > noise;
            tracing->object.marks[i] = change > allowed && !is_soft_shadow(cells, relit.rgb, x, y, allowed);
        }
    image_release(&relit);
    return STIPPLE_OK;
}

static bool are_alike(const uint8_t *a, const uint8_t *b)
{
    return abs(a[0] - b[0]) <= SMOOTH_STEP && abs(a[1] - b[1]) <= SMOOTH_STEP &&
           abs(a[2] - b[2]) <= SMOOTH_STEP;
}

/*
 * Grows `sure` over neighbouring cells of like colour, so that a part of the object that has the background's
 * colour does not become a hole. `inside` must be clear at the picture's edges.
 */
static void spread_over_smooth_parts(const struct image *cells, const struct mask *inside, struct mask *sure)
{
    const ptrdiff_t row = (ptrdiff_t)cells->width, count = row * (ptrdiff_t)cells->height;
    for (ptrdiff_t step = 1; step >= -1; step -= 2)
        for (ptrdiff_t i = step > 0 ? 0 : count - 1; i >= 0 && i < count; i += step)
            if (inside->marks[i] && !sure->marks[i]) {
                const ptrdiff_t beside = i - step, over = i - step * row;
                sure->marks[i] =
                    (sure->marks[beside] && are_alike(cells->rgb + 3 * i, cells->rgb + 3 * beside)) ||
                    (sure->marks[over] && are_alike(cells->rgb + 3 * i, cells->rgb + 3 * over));
            }
}

/* Leaves the largest thing in the mask, and lists where the others are. */
static stipple_status set_others_aside(struct mask *things, struct others *others, stipple_error *error)
{
    const size_t count = (size_t)things->width * things->height;
    struct mask rest = {0}, next = {0};
    stipple_status status = mask_create(&rest, things->width, things->height, error);
    if (status == STIPPLE_OK)
        status = mask_create(&next, things->width, things->height, error);
    if (status == STIPPLE_OK) {
        memcpy(rest.marks, things->marks, count);
        status = mask_keep_largest(things, LEAST_CELLS, error);
    }
    for (const struct mask *taken = things; status == STIPPLE_OK && others->count < MOST_OTHERS;
         taken = &next) {
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            rest.marks[i] &= !taken->marks[i];
            left += rest.marks[i];
        }
        memcpy(next.marks, rest.marks, count);
        if (left < LEAST_OTHER_CELLS)
            break;
        status = mask_keep_largest(&next, LEAST_OTHER_CELLS, error);
        const struct box cells = mask_bounds(&next);
        if (box_width(cells) == 0)
            break;
        others->boxes[others->count++] = box_scale(cells, 1, 1, CELL_SIDE, CELL_SIDE);
    }
    mask_release(&rest);
    mask_release(&next);
    return status;
}

static stipple_status find_object(struct tracing *tracing, struct box window, struct others *others,
                                  stipple_error *error)
{
    const struct image *cells = &tracing->view->cells;
    TRY(mask_create(&tracing->changed, cells->width, cells->height, error));
    TRY(mask_create(&tracing->object, cells->width, cells->height, error));
    TRY(compare_cells(tracing, window, error));
    TRY(set_others_aside(&tracing->object, others, error));
    if (box_width(mask_bounds(&tracing->object)) == 0)
        return STIPPLE_OK;
    mask_vote(&tracing->object, MASK_DILATE);
    TRY(mask_fill_holes(&tracing->object, error));

    /* From here on, `object` is where the outline may run, and `changed` what is surely within it. */
    const size_t count = (size_t)cells->width * cells->height;
    struct mask inside;
    TRY(mask_create(&inside, cells->width, cells->height, error));
    memcpy(inside.marks, tracing->object.marks, count);
    mask_clear_edges(&inside);
    mask_vote(&inside, MASK_ERODE);
    mask_vote(&inside, MASK_ERODE);
    mask_vote(&tracing->changed, MASK_ERODE);
    for (size_t i = 0; i < count; i++)
        tracing->changed.marks[i] &= inside.marks[i];
    spread_over_smooth_parts(cells, &inside, &tracing->changed);
    mask_release(&inside);
    return STIPPLE_OK;
}

static void trace_row(struct tracing *tracing, uint32_t y, int noise)
{
    const struct box area = tracing->area;
    const struct image *pixels = &tracing->view->pixels, *learnt = &tracing->background->view.pixels;
    uint8_t *marks = tracing->outline.marks + (size_t)(y - area.top) * box_width(area);
    lighting_apply(tracing->lighting, learnt, area.left, y, box_width(area), tracing->expected);
    for (uint32_t x = area.left; x < area.right; x += CELL_SIDE, marks += CELL_SIDE) {
        const size_t cell = (size_t)(y / CELL_SIDE) * tracing->object.width + x / CELL_SIDE;
        if (tracing->changed.marks[cell] || !tracing->object.marks[cell]) {
            memset(marks, tracing->changed.marks[cell], CELL_SIDE);
            continue;
        }
        const uint8_t *now = pixels->rgb + 3 * ((size_t)y * pixels->width + x);
        const uint8_t *before = learnt->rgb + 3 * ((size_t)y * learnt->width + x);
        const uint8_t *expected = tracing->expected + 3 * (size_t)(x - area.left);
        const int allowed = noise + tracing->background->tolerance[cell];
        for (size_t i = 0; i < CELL_SIDE; i++)
            marks[i] = difference(now + 3 * i, expected + 3 * i, before + 3 * i) > allowed;
    }
}

static stipple_status trace_outline(struct tracing *tracing, stipple_error *error)
{
    /* A margin keeps the outline from sticking to the mask's edges, which repeat outwards. */
    struct box cells = mask_bounds(&tracing->object);
    cells = (struct box){cells.left - (cells.left > 0), cells.top - (cells.top > 0),
                         cells.right + (cells.right < tracing->object.width),
                         cells.bottom + (cells.bottom < tracing->object.height)};
    const struct box area = tracing->area = box_scale(cells, 1, 1, CELL_SIDE, CELL_SIDE);
    TRY(mask_create(&tracing->outline, box_width(area), box_height(area), error));
    for (uint32_t y = area.top; y < area.bottom; y++)
        trace_row(tracing, y, (int)(7 + 5 * tracing->lighting->noise));
    mask_vote(&tracing->outline, MASK_MAJORITY);
    /* This closes cracks, but not gaps that the background shows through. */
    mask_vote(&tracing->outline, MASK_DILATE + 2);
    mask_vote(&tracing->outline, MASK_ERODE);
    return STIPPLE_OK;
}

static stipple_status trace(struct tracing *tracing, struct box window, struct cutout *cutout,
                            stipple_error *error)
{
    TRY(find_object(tracing, window, &cutout->others, error));
    if (box_width(mask_bounds(&tracing->object)) == 0)
        return STIPPLE_OK;
    TRY(trace_outline(tracing, error));
    const struct box bounds = mask_bounds(&tracing->outline);
    if (size_min(box_width(bounds), box_height(bounds)) < LEAST_THICKNESS)
        return STIPPLE_OK;
    const struct box area = tracing->area;
    cutout->box = (struct box){area.left + bounds.left, area.top + bounds.top, area.left + bounds.right,
                               area.top + bounds.bottom};
    return mask_composite(&tracing->view->pixels, area.left, area.top, &tracing->outline, &cutout->square,
                          error);
}

stipple_status cutout_make(const struct background *background, const struct view *view,
                           const struct lighting *lighting, struct box window, struct cutout *cutout,
                           stipple_error *error)
{
    *cutout = (struct cutout){0};
    struct tracing tracing = {.background = background, .view = view, .lighting = lighting};
    const stipple_status status = trace(&tracing, window, cutout, error);
    mask_release(&tracing.changed);
    mask_release(&tracing.object);
    mask_release(&tracing.outline);
    return status;
}
