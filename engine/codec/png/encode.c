/* Writing PNG. */
#include "codec/codec.h"

#include <png.h>

stipple_status codec_encode_png(const struct image *image, struct buffer *png, stipple_error *error)
{
    png_image header = {.version = PNG_IMAGE_VERSION,
                        .width = image->width,
                        .height = image->height,
                        .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
    png->size = 0;
    TRY(buffer_reserve(png, size, error));
    if (!png_image_write_to_memory(&header, png->bytes, &size, 0, image->rgb, 0, NULL))
        return FAIL(error, STIPPLE_INVALID, "cannot write a PNG: %s", header.message);
    png->size = size;
    return STIPPLE_OK;
}
