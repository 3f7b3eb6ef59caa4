/*
 * Detecting and undoing a small shift of the camera since its background was learnt.
 *
 * Block matching on landmarks: the steepest pixel of each part of the background. A shift scores, at each, 2
 * a.b / (a.a + b.b) for the gradients a and b before and now, which a change of light hardly alters.
 */
#include "camera/segment/segment.h"

#include "base/memory.h"

#include <string.h>

enum {
    MOST_SHIFT = 8, /* a thirtieth of the picture's height */
    MARGIN_CELLS = MOST_SHIFT / CELL_SIDE + 1,
    PARTS_A_SIDE = 12,
    LEAST_GRADIENT = 16,
    FEWEST_LANDMARKS = 8
};
static const float least_similarity = 0.45F, clear_gain = 0.1F;

struct gradient {
    int across, down;
};

struct landmarks {
    struct landmark {
        ptrdiff_t at; /* in the pixels' bytes */
        struct gradient gradient;
    } items[PARTS_A_SIDE * PARTS_A_SIDE];
    size_t count;
};

/* Of the green channel. */
static struct gradient gradient_at(const struct image *image, ptrdiff_t at)
{
    const uint8_t *green = image->rgb + at + 1;
    const ptrdiff_t row = 3 * (ptrdiff_t)image->width;
    return (struct gradient){green[3] - green[-3], green[row] - green[-row]};
}

static int dot(struct gradient a, struct gradient b)
{
    return a.across * b.across + a.down * b.down;
}

/* The cell with the highest tolerance, since tolerance grows with the steepness of edges. */
static size_t steepest_cell(const struct background *background, struct box part)
{
    const size_t width = background->view.cells.width;
    size_t best = part.top * width + part.left;
    for (size_t y = part.top; y < part.bottom; y++)
        for (size_t x = part.left; x < part.right; x++)
            best = background->tolerance[y * width + x] > background->tolerance[best] ? y * width + x : best;
    return best;
}

static void add_landmark(const struct view *view, size_t cell, struct landmarks *landmarks)
{
    const size_t left = cell % view->cells.width * CELL_SIDE, top = cell / view->cells.width * CELL_SIDE;
    struct landmark best = {0};
    for (size_t y = top; y < top + CELL_SIDE; y++)
        for (size_t x = left; x < left + CELL_SIDE; x++) {
            const ptrdiff_t at = (ptrdiff_t)(3 * (y * view->pixels.width + x));
            const struct gradient gradient = gradient_at(&view->pixels, at);
            if (dot(gradient, gradient) > dot(best.gradient, best.gradient))
                best = (struct landmark){at, gradient};
        }
    if (dot(best.gradient, best.gradient) >= LEAST_GRADIENT * LEAST_GRADIENT)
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

static float similarity(const struct landmarks *landmarks, const struct image *now, struct shift shift)
{
    const ptrdiff_t offset = 3 * (shift.down * (ptrdiff_t)now->width + shift.across);
    float sum = 0;
    for (const struct landmark *point = landmarks->items; point < landmarks->items + landmarks->count;
         point++) {
        const struct gradient gradient = gradient_at(now, point->at + offset);
        sum += (float)(2 * dot(point->gradient, gradient)) /
               (float)(dot(point->gradient, point->gradient) + dot(gradient, gradient));
    }
    return sum / (float)landmarks->count;
}

/* The best shift of up to `radius`, if it beats `*best`, which it then raises. */
static struct shift search(const struct landmarks *landmarks, const struct image *now, int radius,
                           float *best)
{
    struct shift found = {0};
    for (struct shift tried = {.down = -radius}; tried.down <= radius; tried.down++)
        for (tried.across = -radius; tried.across <= radius; tried.across++) {
            const float score = similarity(landmarks, now, tried);
            if (score > *best) {
                *best = score;
                found = tried;
            }
        }
    return found;
}

struct shift shift_find(const struct background *background, const struct view *view)
{
    const struct image *before = &background->view.pixels, *now = &view->pixels;
    if (before->width != now->width || before->height != now->height)
        return (struct shift){0};
    struct landmarks landmarks;
    find_landmarks(background, &landmarks);
    if (landmarks.count < FEWEST_LANDMARKS)
        return (struct shift){0};

    /* Nearly every frame is still, and its neighbouring shifts are enough to show that. */
    const float still = similarity(&landmarks, now, (struct shift){0});
    float best = still;
    search(&landmarks, now, 1, &best);
    if (best == still && still >= least_similarity)
        return (struct shift){0};
    best = fmaxf(still + clear_gain, least_similarity);
    return search(&landmarks, now, MOST_SHIFT, &best);
}

static size_t moved(size_t place, int offset, size_t count)
{
    return offset < 0 ? place - size_min(place, (size_t)-offset)
                      : size_min(place + (size_t)offset, count - 1);
}

stipple_status shift_undo(struct shift shift, const struct view *view, struct view *stabilised,
                          stipple_error *error)
{
    *stabilised = (struct view){0};
    const struct image *from = &view->pixels;
    struct image to;
    TRY(image_create(&to, from->width, from->height, error));
    for (size_t y = 0; y < to.height; y++) {
        const uint8_t *row = from->rgb + 3 * moved(y, shift.down, to.height) * to.width;
        for (size_t x = 0; x < to.width; x++)
            memcpy(to.rgb + 3 * (y * to.width + x), row + 3 * moved(x, shift.across, to.width), 3);
    }
    return view_adopt(stabilised, &to, error);
}

static uint32_t cells_lost(int offset)
{
    return offset > 0 ? ((uint32_t)offset + CELL_SIDE - 1) / CELL_SIDE : 0;
}

struct box shift_window(struct shift shift, const struct view *view, struct box window)
{
    window.left = (uint32_t)size_max(window.left, cells_lost(-shift.across));
    window.top = (uint32_t)size_max(window.top, cells_lost(-shift.down));
    window.right =
        (uint32_t)size_max(size_min(window.right, view->cells.width - cells_lost(shift.across)), window.left);
    window.bottom =
        (uint32_t)size_max(size_min(window.bottom, view->cells.height - cells_lost(shift.down)), window.top);
    return window;
}

struct box shift_box(struct shift shift, const struct view *view, struct box box)
{
    const size_t width = view->pixels.width, height = view->pixels.height;
    return (struct box){(uint32_t)moved(box.left, shift.across, width),
                        (uint32_t)moved(box.top, shift.down, height),
                        (uint32_t)moved(box.right - 1, shift.across, width) + 1,
                        (uint32_t)moved(box.bottom - 1, shift.down, height) + 1};
}
