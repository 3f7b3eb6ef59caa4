#include "image/image.h"

#include "base/memory.h"

#include <stddef.h>
#include <string.h>

stipple_status image_create(struct image *image, uint32_t width, uint32_t height, stipple_error *error)
{
    *image = (struct image){width, height, array_new(height, (size_t)width * 3)};
    return image->rgb ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

void image_release(struct image *image)
{
    free(image->rgb);
    *image = (struct image){0};
}

stipple_status image_crop(const struct image *image, uint32_t left, uint32_t top, uint32_t width,
                          uint32_t height, struct image *cropped, stipple_error *error)
{
    *cropped = (struct image){0};
    if (!width || !height || (uint64_t)left + width > image->width || (uint64_t)top + height > image->height)
        return FAIL(error, STIPPLE_INVALID, "a crop of %ux%u at %u,%u does not fit in an image of %ux%u",
                    width, height, left, top, image->width, image->height);
    TRY(image_create(cropped, width, height, error));
    for (size_t y = 0; y < height; y++)
        memcpy(cropped->rgb + y * width * 3, image->rgb + ((top + y) * image->width + left) * 3,
               (size_t)width * 3);
    return STIPPLE_OK;
}

stipple_status image_orient(const struct image *image, enum orientation orientation, struct image *oriented,
                            stipple_error *error)
{
    /* The stored corner that is shown at the top left. */
    static const struct {
        bool right, bottom;
    } corners[] = {
        [ORIENTATION_MIRROR] = {true, false},    [ORIENTATION_TURN_180] = {true, true},
        [ORIENTATION_FLIP] = {false, true},      [ORIENTATION_TURN_90] = {false, true},
        [ORIENTATION_TRANSVERSE] = {true, true}, [ORIENTATION_TURN_270] = {true, false},
    };
    const bool swaps = orientation >= ORIENTATION_TRANSPOSE;
    const uint32_t width = swaps ? image->height : image->width,
                   height = swaps ? image->width : image->height;
    TRY(image_create(oriented, width, height, error));

    const uint8_t *start = image->rgb;
    ptrdiff_t column_step = 3, row_step = (ptrdiff_t)image->width * 3;
    if (corners[orientation].right) {
        start += row_step - column_step;
        column_step = -column_step;
    }
    if (corners[orientation].bottom) {
        start += ((ptrdiff_t)image->height - 1) * row_step;
        row_step = -row_step;
    }
    const ptrdiff_t across = swaps ? row_step : column_step, down = swaps ? column_step : row_step;
    uint8_t *out = oriented->rgb;
    for (ptrdiff_t y = 0; y < (ptrdiff_t)height; y++)
        for (ptrdiff_t x = 0; x < (ptrdiff_t)width; x++, out += 3)
            memcpy(out, start + y * down + x * across, 3);
    return STIPPLE_OK;
}
