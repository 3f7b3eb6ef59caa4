/* Binary masks: morphology, connected components, and compositing the masked object on a plain square. */
#include "image/mask.h"

#include "base/memory.h"

#include <string.h>

enum {
    SPECK_RATIO = 40, /* a component this many times smaller than the largest is no part of it */
    GAP_RATIO = 4     /* nor is one further off than the object's size over this */
};

struct box box_scale(struct box box, uint32_t width, uint32_t height, uint32_t new_width, uint32_t new_height)
{
    return (struct box){(uint32_t)((uint64_t)box.left * new_width / width),
                        (uint32_t)((uint64_t)box.top * new_height / height),
                        (uint32_t)(((uint64_t)box.right * new_width + width - 1) / width),
                        (uint32_t)(((uint64_t)box.bottom * new_height + height - 1) / height)};
}

static struct box box_join(struct box a, struct box b)
{
    if (box_width(a) == 0)
        return b;
    return (struct box){(uint32_t)size_min(a.left, b.left), (uint32_t)size_min(a.top, b.top),
                        (uint32_t)size_max(a.right, b.right), (uint32_t)size_max(a.bottom, b.bottom)};
}

static size_t area_of(const struct mask *mask)
{
    return (size_t)mask->width * mask->height;
}

stipple_status mask_create(struct mask *mask, uint32_t width, uint32_t height, stipple_error *error)
{
    *mask = (struct mask){width, height, array_zeroed(height, 2 * (size_t)width), NULL};
    if (!mask->marks)
        return FAIL_NO_MEMORY(error);
    mask->scratch = mask->marks + area_of(mask);
    return STIPPLE_OK;
}

void mask_release(struct mask *mask)
{
    free(mask->marks);
    *mask = (struct mask){0};
}

void mask_count(struct mask *mask)
{
    const size_t width = mask->width, height = mask->height, last = width - 1;
    for (size_t y = 0; y < height; y++) {
        const uint8_t *row = mask->marks + y * width;
        const uint8_t *above = y ? row - width : row, *below = y + 1 < height ? row + width : row;
        uint8_t *restrict sums = mask->scratch + y * width;
        for (size_t x = 0; x < width; x++)
            sums[x] = (uint8_t)(above[x] + row[x] + below[x]);
    }
    for (size_t y = 0; y < height; y++) {
        const uint8_t *sums = mask->scratch + y * width;
        uint8_t *restrict row = mask->marks + y * width;
        for (size_t x = 1; x < last; x++)
            row[x] = (uint8_t)(sums[x - 1] + sums[x] + sums[x + 1]);
        row[0] = (uint8_t)(2 * sums[0] + sums[last ? 1 : 0]);
        row[last] = (uint8_t)(2 * sums[last] + sums[last ? last - 1 : 0]);
    }
}

void mask_vote(struct mask *mask, uint8_t needed)
{
    mask_count(mask);
    uint8_t *marks = mask->marks;
    for (size_t i = 0, area = area_of(mask); i < area; i++)
        marks[i] = marks[i] >= needed;
}

void mask_clear_edges(struct mask *mask)
{
    memset(mask->marks, 0, mask->width);
    memset(mask->marks + area_of(mask) - mask->width, 0, mask->width);
    for (size_t row = mask->width; row < area_of(mask); row += mask->width)
        mask->marks[row - 1] = mask->marks[row] = 0;
}

struct box mask_bounds(const struct mask *mask)
{
    struct box bounds = {0};
    for (uint32_t y = 0; y < mask->height; y++) {
        const uint8_t *row = mask->marks + (size_t)y * mask->width, *first = memchr(row, 1, mask->width);
        if (!first)
            continue;
        const uint8_t *last = memrchr(row, 1, mask->width);
        bounds =
            box_join(bounds, (struct box){(uint32_t)(first - row), y, (uint32_t)(last - row) + 1, y + 1});
    }
    return bounds;
}

/* A run of `places` that touch each other. */
struct component {
    size_t first;
    size_t area;
    struct box bounds;
};

struct place {
    uint16_t x, y;
};

struct components {
    struct place *places;
    struct component *items;
    size_t count;
    size_t capacity;
};

/* Takes the component at a place out of `unvisited`, using its own list of places as the queue. */
static void flood_fill(const struct mask *mask, uint8_t *unvisited, struct place *places,
                       struct component *component)
{
    for (size_t next = 0; next < component->area; next++) {
        const uint32_t x = places[next].x, y = places[next].y;
        component->bounds = box_join(component->bounds, (struct box){x, y, x + 1, y + 1});
        const uint32_t neighbours[4][2] = {{x - 1, y}, {x + 1, y}, {x, y - 1}, {x, y + 1}};
        for (size_t i = 0; i < 4; i++) {
            const uint32_t across = neighbours[i][0], down = neighbours[i][1];
            if (across >= mask->width || down >= mask->height || !unvisited[down * mask->width + across])
                continue;
            unvisited[down * mask->width + across] = 0;
            places[component->area++] = (struct place){(uint16_t)across, (uint16_t)down};
        }
    }
}

/* Lists the components whose marks equal `mark`. False if memory ran out. */
static bool find_components(const struct mask *mask, uint8_t mark, struct components *components)
{
    const size_t area = area_of(mask);
    *components = (struct components){.places = array_new(area, sizeof *components->places)};
    if (!components->places)
        return false;
    for (size_t i = 0; i < area; i++)
        mask->scratch[i] = mask->marks[i] == mark;
    for (size_t i = 0, used = 0; i < area; i++) {
        if (!mask->scratch[i])
            continue;
        if (!array_reserve(&components->items, &components->capacity, components->count + 1,
                           sizeof *components->items))
            return false;
        struct component component = {.first = used, .area = 1};
        mask->scratch[i] = 0;
        components->places[used] = (struct place){(uint16_t)(i % mask->width), (uint16_t)(i / mask->width)};
        flood_fill(mask, mask->scratch, components->places + used, &component);
        components->items[components->count++] = component;
        used += component.area;
    }
    return true;
}

static void mark_component(struct mask *mask, const struct components *components,
                           const struct component *component)
{
    for (const struct place *at = components->places + component->first, *end = at + component->area;
         at < end; at++)
        mask->marks[(size_t)at->y * mask->width + at->x] = 1;
}

static stipple_status finish(struct components *components, bool were_found, stipple_error *error)
{
    free(components->places);
    free(components->items);
    return were_found ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

static bool is_close(struct box object, struct box other)
{
    const size_t gap = size_max(box_width(object), box_height(object)) / GAP_RATIO;
    return other.left <= object.right + gap && object.left <= other.right + gap &&
           other.top <= object.bottom + gap && object.top <= other.bottom + gap;
}

stipple_status mask_keep_largest(struct mask *mask, size_t least_area, stipple_error *error)
{
    struct components components;
    const bool were_found = find_components(mask, 1, &components);
    struct component largest = {0};
    for (size_t i = 0; i < components.count; i++)
        if (components.items[i].area > largest.area)
            largest = components.items[i];
    memset(mask->marks, 0, area_of(mask));

    /* The second round reaches parts that are close only to other parts. */
    struct box object = largest.bounds;
    for (int round = 0; round < 2 && largest.area >= least_area; round++)
        for (size_t i = 0; i < components.count; i++) {
            struct component *component = &components.items[i];
            if (component->area * SPECK_RATIO < largest.area || !is_close(object, component->bounds))
                continue;
            mark_component(mask, &components, component);
            object = box_join(object, component->bounds);
            component->area = 0;
        }
    return finish(&components, were_found, error);
}

stipple_status mask_fill_holes(struct mask *mask, stipple_error *error)
{
    struct components components;
    const bool were_found = find_components(mask, 0, &components);
    for (size_t i = 0; i < components.count; i++) {
        const struct box bounds = components.items[i].bounds;
        if (bounds.left > 0 && bounds.top > 0 && bounds.right < mask->width && bounds.bottom < mask->height)
            mark_component(mask, &components, &components.items[i]);
    }
    return finish(&components, were_found, error);
}

enum {
    BACKDROP = 26,
    OPAQUE = 64
};

/*
 * A pixel on the outline is mixed with the background, so it takes the colour of the darkest object pixel
 * around it. `around` says how far its neighbours may be read on each side.
 */
static void paint_rim(const uint8_t *pixel, ptrdiff_t row_size, const uint8_t *count, ptrdiff_t count_row,
                      struct box around, uint8_t *to)
{
    static const uint8_t opacities[] = {0, 0, 0, 0, 0, 24, 40, 52, 60, OPAQUE};
    uint8_t darkest[3] = {pixel[0], pixel[1], pixel[2]};
    for (ptrdiff_t y = -(ptrdiff_t)around.top; y <= (ptrdiff_t)around.bottom; y++)
        for (ptrdiff_t x = -(ptrdiff_t)around.left; x <= (ptrdiff_t)around.right; x++)
            for (ptrdiff_t channel = 0; channel < 3 && count[y * count_row + x] > *count; channel++)
                darkest[channel] = (uint8_t)size_min(darkest[channel], pixel[y * row_size + 3 * x + channel]);
    const unsigned opacity = opacities[*count];
    for (size_t channel = 0; channel < 3; channel++)
        to[channel] = (uint8_t)((darkest[channel] * opacity + BACKDROP * (OPAQUE - opacity)) / OPAQUE);
}

stipple_status mask_composite(const struct image *image, uint32_t left, uint32_t top, struct mask *outline,
                              struct image *square, stipple_error *error)
{
    const struct box bounds = mask_bounds(outline);
    const size_t width = box_width(bounds), height = box_height(bounds), side = size_max(width, height);
    mask_count(outline);
    struct image canvas;
    TRY(image_create(&canvas, (uint32_t)side, (uint32_t)side, error));
    memset(canvas.rgb, BACKDROP, 3 * side * side);
    for (size_t y = 0; y < height; y++) {
        const uint8_t *counts = outline->marks + (bounds.top + y) * outline->width + bounds.left;
        const uint8_t *from = image->rgb + 3 * ((top + bounds.top + y) * image->width + left + bounds.left);
        uint8_t *to = canvas.rgb + 3 * (((side - height) / 2 + y) * side + (side - width) / 2);
        for (size_t x = 0; x < width; x++)
            if (counts[x] == MASK_ERODE)
                memcpy(to + 3 * x, from + 3 * x, 3);
            else if (counts[x] >= MASK_MAJORITY)
                paint_rim(from + 3 * x, 3 * (ptrdiff_t)image->width, counts + x, (ptrdiff_t)outline->width,
                          (struct box){x > 0, y > 0, x + 1 < width, y + 1 < height}, to + 3 * x);
    }
    const stipple_status status = image_resize(&canvas, SQUARE_SIDE, SQUARE_SIDE, square, error);
    image_release(&canvas);
    return status;
}
