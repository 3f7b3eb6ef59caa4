#include "image/image.h"

#include "base/memory.h"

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
