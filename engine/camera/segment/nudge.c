/*
 * Block matching on landmarks: the steepest pixel of each part of the background. A shift scores, at each,
 * 2 a.b / (a.a + b.b) for the slopes a and b before and now, which a change of light hardly alters.
 */
#include "camera/segment/segment.h"

#include "base/memory.h"

#include <string.h>

enum {
    REACH = 8, /* a thirtieth of the picture's height */
    MARGIN_CELLS = REACH / CELL_SIDE + 1,
    PARTS_A_SIDE = 12,
    LEAST_SLOPE = 16,
    FEWEST_LANDMARKS = 8
};
static const float least_likeness = 0.45F, clear_gain = 0.1F;

struct slope {
    int across, down;
};

struct landmarks {
    struct landmark {
        ptrdiff_t at; /* in the pixels' bytes */
        struct slope slope;
    } items[PARTS_A_SIDE * PARTS_A_SIDE];
    size_t count;
};

/* Of the green channel. */
static struct slope slope_at(const struct image *image, ptrdiff_t at)
{
    const uint8_t *green = image->rgb + at + 1;
    const ptrdiff_t row = 3 * (ptrdiff_t)image->width;
    return (struct slope){green[3] - green[-3], green[row] - green[-row]};
}

static int dot(struct slope a, struct slope b)
{
    return a.across * b.across + a.down * b.down;
}

/* A cell has the more slack, the steeper its edges are. */
static size_t steepest_cell(const struct background *background, struct box part)
{
    const size_t width = background->view.cells.width;
    size_t best = part.top * width + part.left;
    for (size_t y = part.top; y < part.bottom; y++)
        for (size_t x = part.left; x < part.right; x++)
            best = background->slack[y * width + x] > background->slack[best] ? y * width + x : best;
    return best;
}

static void add_landmark(const struct view *view, size_t cell, struct landmarks *landmarks)
{
    const size_t left = cell % view->cells.width * CELL_SIDE, top = cell / view->cells.width * CELL_SIDE;
    struct landmark best = {0};
    for (size_t y = top; y < top + CELL_SIDE; y++)
        for (size_t x = left; x < left + CELL_SIDE; x++) {
            const ptrdiff_t at = (ptrdiff_t)(3 * (y * view->sharp.width + x));
            const struct slope slope = slope_at(&view->sharp, at);
            if (dot(slope, slope) > dot(best.slope, best.slope))
                best = (struct landmark){at, slope};
        }
    if (dot(best.slope, best.slope) >= LEAST_SLOPE * LEAST_SLOPE)
        landmarks->items[landmarks->count++] = best;
}

static void find_landmarks(const struct background *background, struct landmarks *landmarks)
{
    const struct image *cells = &background->view.cells;
    landmarks->count = 0;
    if (size_min(cells->width, cells->height) < 2 * MARGIN_CELLS + PARTS_A_SIDE)
        return;
    const uint32_t width = cells->width - 2 * MARGIN_CELLS, height = cells->height - 2 * MARGIN_CELLS;
    for (uint32_t y = 0; y < PARTS_A_SIDE; y++)
        for (uint32_t x = 0; x < PARTS_A_SIDE; x++) {
            const struct box part = {MARGIN_CELLS + x * width / PARTS_A_SIDE,
                                     MARGIN_CELLS + y * height / PARTS_A_SIDE,
                                     MARGIN_CELLS + (x + 1) * width / PARTS_A_SIDE,
                                     MARGIN_CELLS + (y + 1) * height / PARTS_A_SIDE};
            add_landmark(&background->view, steepest_cell(background, part), landmarks);
        }
}

static float likeness(const struct landmarks *landmarks, const struct image *now, struct nudge nudge)
{
    const ptrdiff_t shift = 3 * (nudge.down * (ptrdiff_t)now->width + nudge.across);
    float sum = 0;
    for (const struct landmark *mark = landmarks->items; mark < landmarks->items + landmarks->count; mark++) {
        const struct slope slope = slope_at(now, mark->at + shift);
        sum +=
            (float)(2 * dot(mark->slope, slope)) / (float)(dot(mark->slope, mark->slope) + dot(slope, slope));
    }
    return sum / (float)landmarks->count;
}

/* The best shift of up to `reach`, if it beats `*best`, which it then raises. */
static struct nudge search(const struct landmarks *landmarks, const struct image *now, int reach, float *best)
{
    struct nudge found = {0};
    for (struct nudge tried = {.down = -reach}; tried.down <= reach; tried.down++)
        for (tried.across = -reach; tried.across <= reach; tried.across++) {
            const float score = likeness(landmarks, now, tried);
            if (score > *best) {
                *best = score;
                found = tried;
            }
        }
    return found;
}

struct nudge nudge_find(const struct background *background, const struct view *view)
{
    const struct image *before = &background->view.sharp, *now = &view->sharp;
    if (before->width != now->width || before->height != now->height)
        return (struct nudge){0};
    struct landmarks landmarks;
    find_landmarks(background, &landmarks);
    if (landmarks.count < FEWEST_LANDMARKS)
        return (struct nudge){0};

    /* Nearly every frame is still, and its neighbouring shifts are enough to show that. */
    const float still = likeness(&landmarks, now, (struct nudge){0});
    float best = still;
    search(&landmarks, now, 1, &best);
    if (best == still && still >= least_likeness)
        return (struct nudge){0};
    best = fmaxf(still + clear_gain, least_likeness);
    return search(&landmarks, now, REACH, &best);
}

static size_t moved(size_t place, int shift, size_t count)
{
    return shift < 0 ? place - size_min(place, (size_t)-shift) : size_min(place + (size_t)shift, count - 1);
}

stipple_status nudge_undo(struct nudge nudge, const struct view *view, struct view *steadied,
                          stipple_error *error)
{
    *steadied = (struct view){0};
    const struct image *from = &view->sharp;
    struct image to;
    TRY(image_create(&to, from->width, from->height, error));
    for (size_t y = 0; y < to.height; y++) {
        const uint8_t *row = from->rgb + 3 * moved(y, nudge.down, to.height) * to.width;
        for (size_t x = 0; x < to.width; x++)
            memcpy(to.rgb + 3 * (y * to.width + x), row + 3 * moved(x, nudge.across, to.width), 3);
    }
    return view_adopt(steadied, &to, error);
}

static uint32_t cells_lost(int shift)
{
    return shift > 0 ? ((uint32_t)shift + CELL_SIDE - 1) / CELL_SIDE : 0;
}

struct box nudge_window(struct nudge nudge, const struct view *view, struct box window)
{
    window.left = (uint32_t)size_max(window.left, cells_lost(-nudge.across));
    window.top = (uint32_t)size_max(window.top, cells_lost(-nudge.down));
    window.right =
        (uint32_t)size_max(size_min(window.right, view->cells.width - cells_lost(nudge.across)), window.left);
    window.bottom =
        (uint32_t)size_max(size_min(window.bottom, view->cells.height - cells_lost(nudge.down)), window.top);
    return window;
}

struct box nudge_box(struct nudge nudge, const struct view *view, struct box box)
{
    const size_t width = view->sharp.width, height = view->sharp.height;
    return (struct box){(uint32_t)moved(box.left, nudge.across, width),
                        (uint32_t)moved(box.top, nudge.down, height),
                        (uint32_t)moved(box.right - 1, nudge.across, width) + 1,
                        (uint32_t)moved(box.bottom - 1, nudge.down, height) + 1};
}
