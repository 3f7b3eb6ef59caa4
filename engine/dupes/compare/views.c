/* Other views of an image, which are near its copies where the whole of it is not. */
#include "dupes/compare/compare.h"

#include "base/memory.h"

#include <string.h>

enum {
    NEARLY_WHITE = 244,
    LEAST_WHITE_PER_CENT = 2
};

bool view_may_be_on_black(const uint8_t *levels, size_t count)
{
    size_t white = 0;
    for (size_t i = 0; i < count; i++)
        white += levels[i] > NEARLY_WHITE;
    return 100 * white > LEAST_WHITE_PER_CENT * count;
}

stipple_status view_on_black(const struct prepared_thumbnail *thumbnail, struct image *view,
                             stipple_error *error)
{
    const struct image *image = thumbnail->image;
    TRY(image_crop(image, 0, 0, image->width, image->height, view, error));
    for (size_t i = 0; i < (size_t)image->width * image->height; i++)
        if (thumbnail->levels[i] > NEARLY_WHITE)
            memset(view->rgb + 3 * i, 0, 3);
    return STIPPLE_OK;
}

stipple_status view_of_inset(const struct image *image, struct window inset, struct image *view,
                             stipple_error *error)
{
    const float width = (float)image->width, height = (float)image->height;
    const uint32_t left = (uint32_t)(inset.left * width + 0.5F), top = (uint32_t)(inset.top * height + 0.5F);
    return image_crop(image, left, top, (uint32_t)(inset.right * width + 0.5F) - left,
                      (uint32_t)(inset.bottom * height + 0.5F) - top, view, error);
}
