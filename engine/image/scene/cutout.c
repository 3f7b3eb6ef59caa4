/*
 * Background subtraction in two steps: cells, which hold little noise, find the object, and then pixels trace
 * its outline.
 *
 * A cell has changed if a channel is further from the relit background than noise and the cell's slack allow.
 * One that only grew darker or lighter, in all channels alike, is taken for shade (Horprasert, Harwood and
 * Davis, 1999). The departure is that shade must also be soft, so a grey object on a white table keeps its
 * outline, and with that its inside.
 */
#include "image/scene/cutout.h"

#include "base/memory.h"

#include <string.h>

enum {
    LEAST_CELLS = 12, /* a smaller patch is a crumb or noise */
    LEAST_THICKNESS = 2,
    BACKDROP = 24,
    SHADE_ONE = 128, /* the light on a cell, as a share of the expected */
    DEEPEST_SHADE = 64,
    BRIGHTEST_SHADE = 180,
    SHARP_STEP = 14,
    CLIPPED = 250
};

struct tracing {
    const struct background *background;
    const struct view *view;
    const struct lighting *lighting;
    struct mask strays;  /* cells that differ at all */
    struct mask object;  /* cells */
    struct mask outline; /* pixels, within `area` */
    struct box area;
    uint8_t expected[3 * CELL_SIDE];
};

static inline int larger(int a, int b)
{
    return a > b ? a : b;
}

/* Where the background was burnt out, it can have become anything brighter than expected. */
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
    return SHADE_ONE * (now[0] + now[1] + now[2] + 24) / (expected[0] + expected[1] + expected[2] + 24);
}

static bool is_soft_shade(const struct image *cells, const uint8_t *relit, uint32_t x, uint32_t y,
                          int allowed)
{
    const size_t at = 3 * ((size_t)y * cells->width + x);
    const uint8_t *now = cells->rgb + at, *expected = relit + at;
    const int light = light_on(now, expected);
    if (light < DEEPEST_SHADE || light > BRIGHTEST_SHADE)
        return false;
    for (size_t channel = 0; channel < 3; channel++)
        if (abs(now[channel] + 8 - (expected[channel] + 8) * light / SHADE_ONE) > allowed)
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
            const int allowed = noise + 3 + tracing->background->slack[i];
            tracing->strays.marks[i] = change > noise;
            tracing->object.marks[i] = change > allowed && !is_soft_shade(cells, relit.rgb, x, y, allowed);
        }
    image_release(&relit);
    return STIPPLE_OK;
}

static stipple_status find_object(struct tracing *tracing, struct box window, stipple_error *error)
{
    const struct image *cells = &tracing->view->cells;
    TRY(mask_create(&tracing->strays, cells->width, cells->height, error));
    TRY(mask_create(&tracing->object, cells->width, cells->height, error));
    TRY(compare_cells(tracing, window, error));
    TRY(mask_keep_largest(&tracing->object, LEAST_CELLS, error));
    if (box_width(mask_bounds(&tracing->object)) == 0)
        return STIPPLE_OK;
    mask_vote(&tracing->object, MASK_GROW);
    TRY(mask_fill_holes(&tracing->object, error));

    /* From here on, `object` is where the outline may run, and `strays` what is surely within it. */
    const size_t count = (size_t)cells->width * cells->height;
    struct mask inside;
    TRY(mask_create(&inside, cells->width, cells->height, error));
    memcpy(inside.marks, tracing->object.marks, count);
    mask_vote(&inside, MASK_SHRINK);
    mask_vote(&inside, MASK_SHRINK);
    mask_vote(&tracing->strays, MASK_MAJORITY);
    for (size_t i = 0; i < count; i++)
        tracing->strays.marks[i] &= inside.marks[i];
    mask_release(&inside);
    return STIPPLE_OK;
}

static void trace_row(struct tracing *tracing, uint32_t y, int noise)
{
    const struct box area = tracing->area;
    const struct image *sharp = &tracing->view->sharp, *learnt = &tracing->background->view.sharp;
    uint8_t *marks = tracing->outline.marks + (size_t)(y - area.top) * box_width(area);
    for (uint32_t x = area.left; x < area.right; x += CELL_SIDE, marks += CELL_SIDE) {
        const size_t cell = (size_t)(y / CELL_SIDE) * tracing->object.width + x / CELL_SIDE;
        if (tracing->strays.marks[cell] || !tracing->object.marks[cell]) {
            memset(marks, tracing->strays.marks[cell], CELL_SIDE);
            continue;
        }
        const uint8_t *now = sharp->rgb + 3 * ((size_t)y * sharp->width + x);
        const uint8_t *before = learnt->rgb + 3 * ((size_t)y * learnt->width + x);
        lighting_apply(tracing->lighting, learnt, x, y, CELL_SIDE, tracing->expected);
        for (size_t i = 0; i < CELL_SIDE; i++)
            marks[i] = difference(now + 3 * i, tracing->expected + 3 * i, before + 3 * i) >
                       noise + tracing->background->slack[cell];
    }
}

static stipple_status trace_outline(struct tracing *tracing, stipple_error *error)
{
    const struct box area = tracing->area =
        box_scale(mask_bounds(&tracing->object), 1, 1, CELL_SIDE, CELL_SIDE);
    TRY(mask_create(&tracing->outline, box_width(area), box_height(area), error));
    for (uint32_t y = area.top; y < area.bottom; y++)
        trace_row(tracing, y, (int)(7 + 5 * tracing->lighting->noise));
    mask_vote(&tracing->outline, MASK_MAJORITY);
    mask_vote(&tracing->outline, MASK_GROW);
    mask_vote(&tracing->outline, MASK_SHRINK);
    /* The outermost pixels are mixed with the background. */
    mask_vote(&tracing->outline, MASK_SHRINK);
    return STIPPLE_OK;
}

static stipple_status paint(const struct tracing *tracing, struct box bounds, struct cutout *cutout,
                            stipple_error *error)
{
    const struct image *sharp = &tracing->view->sharp;
    const struct box area = tracing->area;
    const uint32_t width = box_width(bounds), height = box_height(bounds);
    const uint32_t side = (uint32_t)size_max(width, height);
    cutout->box = (struct box){area.left + bounds.left, area.top + bounds.top, area.left + bounds.right,
                               area.top + bounds.bottom};
    struct image canvas;
    TRY(image_create(&canvas, side, side, error));
    memset(canvas.rgb, BACKDROP, 3 * (size_t)side * side);
    for (size_t y = 0; y < height; y++) {
        const uint8_t *marks = tracing->outline.marks + (bounds.top + y) * box_width(area) + bounds.left;
        const uint8_t *from = sharp->rgb + 3 * ((cutout->box.top + y) * sharp->width + cutout->box.left);
        uint8_t *to = canvas.rgb + 3 * (((side - height) / 2 + y) * side + (side - width) / 2);
        for (size_t x = 0; x < width; x++)
            if (marks[x])
                memcpy(to + 3 * x, from + 3 * x, 3);
    }
    const stipple_status status = image_resize(&canvas, SQUARE_SIDE, SQUARE_SIDE, &cutout->square, error);
    image_release(&canvas);
    return status;
}

static stipple_status trace(struct tracing *tracing, struct box window, struct cutout *cutout,
                            stipple_error *error)
{
    TRY(find_object(tracing, window, error));
    if (box_width(mask_bounds(&tracing->object)) == 0)
        return STIPPLE_OK;
    TRY(trace_outline(tracing, error));
    const struct box bounds = mask_bounds(&tracing->outline);
    const bool is_sliver = size_min(box_width(bounds), box_height(bounds)) < LEAST_THICKNESS;
    return is_sliver ? STIPPLE_OK : paint(tracing, bounds, cutout, error);
}

stipple_status cutout_make(const struct background *background, const struct view *view,
                           const struct lighting *lighting, struct box window, struct cutout *cutout,
                           stipple_error *error)
{
    *cutout = (struct cutout){0};
    struct tracing tracing = {.background = background, .view = view, .lighting = lighting};
    const stipple_status status = trace(&tracing, window, cutout, error);
    mask_release(&tracing.strays);
    mask_release(&tracing.object);
    mask_release(&tracing.outline);
    return status;
}
