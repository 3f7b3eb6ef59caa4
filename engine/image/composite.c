#include "image/composite.h"

#include "base/memory.h"

#include <string.h>

enum {
    BACKDROP = 26,
    OPAQUE = 64
};

/* A pixel at the outline is mixed with the background, so it takes the darkest of the object's around it.
 * `around` says how far its neighbours may be read on each side. */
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

stipple_status mount_object(const struct image *image, uint32_t left, uint32_t top, struct mask *outline,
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
            if (counts[x] == MASK_SHRINK)
                memcpy(to + 3 * x, from + 3 * x, 3);
            else if (counts[x] >= MASK_MAJORITY)
                paint_rim(from + 3 * x, 3 * (ptrdiff_t)image->width, counts + x, (ptrdiff_t)outline->width,
                          (struct box){x > 0, y > 0, x + 1 < width, y + 1 < height}, to + 3 * x);
    }
    const stipple_status status = image_resize(&canvas, SQUARE_SIDE, SQUARE_SIDE, square, error);
    image_release(&canvas);
    return status;
}
