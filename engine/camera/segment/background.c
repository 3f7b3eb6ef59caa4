/*
 * Building a background model, and the tolerance of each of its cells.
 *
 * A background is the median of its views, pixel by pixel, once all are brought to the same light.
 */
#include "camera/segment/segment.h"

#include "base/memory.h"

#include <string.h>

static stipple_status make_cells(const struct image *pixels, struct image *cells, stipple_error *error)
{
    TRY(image_create(cells, pixels->width / CELL_SIDE, pixels->height / CELL_SIDE, error));
    const size_t row_size = 3 * (size_t)pixels->width;
    uint16_t sums[3 * VIEW_LONGEST] = {0};
    uint8_t *cell = cells->rgb;
    for (size_t y = 0; y < cells->height; y++) {
        const uint8_t *rows = pixels->rgb + y * CELL_SIDE * row_size;
        for (size_t i = 0; i < row_size; i++)
            sums[i] =
                (uint16_t)(rows[i] + rows[row_size + i] + rows[2 * row_size + i] + rows[3 * row_size + i]);
        for (size_t x = 0; x < cells->width; x++)
            for (size_t channel = 0; channel < 3; channel++) {
                const uint16_t *sum = sums + x * 3 * CELL_SIDE + channel;
                *cell++ = (uint8_t)((sum[0] + sum[3] + sum[6] + sum[9] + 8) / 16);
            }
    }
    return STIPPLE_OK;
}

static uint32_t view_side(uint32_t side, uint32_t short_side)
{
    const uint64_t scaled = ((uint64_t)side * VIEW_SIDE + short_side / 2) / short_side;
    return scaled < VIEW_LONGEST ? (uint32_t)scaled : VIEW_LONGEST;
}

stipple_status view_adopt(struct view *view, struct image *image, stipple_error *error)
{
    *view = (struct view){0};
    const uint32_t short_side = (uint32_t)size_min(image->width, image->height);
    const uint32_t width = view_side(image->width, short_side), height = view_side(image->height, short_side);
    if (width == image->width && height == image->height) {
        view->pixels = *image;
        *image = (struct image){0};
    } else {
        const stipple_status status = image_resize(image, width, height, &view->pixels, error);
        image_release(image);
        TRY(status);
    }
    return make_cells(&view->pixels, &view->cells, error);
}

void view_release(struct view *view)
{
    image_release(&view->pixels);
    image_release(&view->cells);
}

bool view_matches(const struct view *before, const struct view *now, struct box window,
                  struct lighting *lighting)
{
    if (before->cells.width != now->cells.width || before->cells.height != now->cells.height)
        return false;
    *lighting = lighting_fit(&before->cells, &now->cells, window);
    return lighting->is_same_place;
}

/* Sorts the rows column by column, in passes that vectorise. */
static void sort_columns(uint8_t *rows, size_t count, size_t size)
{
    for (size_t pass = 0; pass < count; pass++)
        for (size_t row = pass % 2; row + 1 < count; row += 2) {
            uint8_t *restrict low = rows + row * size, *restrict high = low + size;
            for (size_t i = 0; i < size; i++) {
                const uint8_t a = low[i], b = high[i];
                low[i] = a < b ? a : b;
                high[i] = a < b ? b : a;
            }
        }
}

struct relit_views {
    const struct view *views;
    size_t count;
    struct lighting lightings[BACKGROUND_MOST_VIEWS];
    uint8_t *rows;
};

/* Leaves in `rows` one row of every view, relit and sorted. Gives the size of a row. */
static size_t sort_row(const struct relit_views *relit, bool of_cells, uint32_t y, uint32_t width)
{
    const size_t size = 3 * (size_t)width;
    for (size_t i = 0; i < relit->count; i++)
        lighting_apply(&relit->lightings[i], of_cells ? &relit->views[i].cells : &relit->views[i].pixels, 0,
                       y, width, relit->rows + i * size);
    sort_columns(relit->rows, relit->count, size);
    return size;
}

static int cell_sum(const struct image *pixels, size_t left, size_t top, size_t channel)
{
    int sum = 0;
    for (size_t y = top; y < top + CELL_SIDE; y++)
        for (size_t x = left; x < left + CELL_SIDE; x++)
            sum += pixels->rgb[3 * (y * pixels->width + x) + channel];
    return sum;
}

/* The most that a cell changes when the camera shakes by a pixel of the view. */
static size_t shake_at(const struct image *pixels, size_t left, size_t top)
{
    size_t most = 0;
    for (size_t channel = 0; channel < 3; channel++) {
        const int still = cell_sum(pixels, left, top, channel);
        for (size_t y = top - (top > 0); y <= size_min(top + 1, pixels->height - CELL_SIDE); y++)
            for (size_t x = left - (left > 0); x <= size_min(left + 1, pixels->width - CELL_SIDE); x++)
                most = size_max(most, (size_t)abs(cell_sum(pixels, x, y, channel) - still));
    }
    return most / CELL_SIDE / CELL_SIDE;
}

/* Flicker is the range between the quartiles, which something that passes by does not widen. */
static void find_tolerance(const struct relit_views *relit, struct background *background)
{
    const struct image *cells = &background->view.cells;
    const size_t quartile = (relit->count + 1) / 4;
    for (uint32_t y = 0; y < cells->height; y++) {
        const size_t size = sort_row(relit, true, y, cells->width);
        const uint8_t *low = relit->rows + quartile * size;
        const uint8_t *high = relit->rows + (relit->count - 1 - quartile) * size;
        for (uint32_t x = 0; x < cells->width; x++) {
            size_t flicker = 0;
            for (size_t i = 3 * (size_t)x; i < 3 * (size_t)x + 3; i++)
                flicker = size_max(flicker, (size_t)(high[i] - low[i]));
            background->tolerance[y * cells->width + x] = (uint8_t)size_min(
                flicker * 3 / 2 +
                    shake_at(&background->view.pixels, (size_t)x * CELL_SIDE, (size_t)y * CELL_SIDE) * 2 / 3,
                UINT8_MAX);
        }
    }
}

static stipple_status combine(const struct relit_views *relit, struct background *background,
                              stipple_error *error)
{
    const struct image *cells = &relit->views[0].cells;
    struct image median;
    uint32_t width = VIEW_LONGEST, height = VIEW_LONGEST;
    for (size_t i = 0; i < relit->count; i++) {
        width = (uint32_t)size_min(width, relit->views[i].pixels.width);
        height = (uint32_t)size_min(height, relit->views[i].pixels.height);
    }
    TRY(image_create(&median, width, height, error));
    for (uint32_t y = 0; y < height; y++) {
        const size_t size = sort_row(relit, false, y, width);
        memcpy(median.rgb + y * size, relit->rows + relit->count / 2 * size, size);
    }
    TRY(view_adopt(&background->view, &median, error));
    background->tolerance = array_new(cells->height, cells->width);
    if (!background->tolerance)
        return FAIL_NO_MEMORY(error);
    find_tolerance(relit, background);
    return STIPPLE_OK;
}

static uint64_t darkness(const struct view *view)
{
    uint64_t total = 0;
    for (size_t i = 0; i < 3 * (size_t)view->cells.width * view->cells.height; i++)
        total += UINT8_MAX - view->cells.rgb[i];
    return total;
}

/* The view of middling brightness. */
static const struct view *typical_view(const struct view *views, size_t count)
{
    uint64_t levels[BACKGROUND_MOST_VIEWS];
    for (size_t i = 0; i < count; i++)
        levels[i] = darkness(&views[i]) * BACKGROUND_MOST_VIEWS + i;
    for (size_t i = 0; i < count; i++) {
        size_t brighter = 0;
        for (size_t other = 0; other < count; other++)
            brighter += levels[other] < levels[i];
        if (brighter == count / 2)
            return &views[i];
    }
    return views;
}

stipple_status background_make(const struct view *views, size_t count, struct background *background,
                               stipple_error *error)
{
    *background = (struct background){0};
    struct relit_views relit = {
        .views = views, .count = count, .rows = array_new(count, (size_t)3 * VIEW_LONGEST)};
    if (!relit.rows)
        return FAIL_NO_MEMORY(error);
    const struct view *typical = typical_view(views, count);
    for (size_t i = 0; i < count; i++)
        relit.lightings[i] = lighting_fit(&views[i].cells, &typical->cells, view_all_cells(typical));
    const stipple_status status = combine(&relit, background, error);
    free(relit.rows);
    return status;
}

void background_release(struct background *background)
{
    view_release(&background->view);
    free(background->tolerance);
    background->tolerance = NULL;
}
