/* Writing PNG. */
#include "codec/codec.h"

#include <png.h>
#include <string.h>

enum {
    HEADER_SIZE = 33 /* the signature and IHDR */
};

/* A tEXt chunk with its size and checksum, since libpng's simple writer cannot add one. */
static const char maker[] = "\0\0\0\x10tEXtSoftware\0stipple\xa7\x41\x50\xf3";
#define MAKER_SIZE (sizeof maker - 1)

bool codec_is_own_png(const uint8_t *head, size_t size)
{
    return size >= HEADER_SIZE + MAKER_SIZE && memcmp(head + HEADER_SIZE, maker, MAKER_SIZE) == 0;
}

stipple_status codec_encode_png(const struct image *image, struct buffer *png, stipple_error *error)
{
    png_image header = {.version = PNG_IMAGE_VERSION,
                        .width = image->width,
                        .height = image->height,
                        .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
    png->size = 0;
    TRY(buffer_reserve(png, size + MAKER_SIZE, error));
    if (!png_image_write_to_memory(&header, png->bytes + MAKER_SIZE, &size, 0, image->rgb, 0, NULL))
        return FAIL(error, STIPPLE_INVALID, "cannot write a PNG: %s", header.message);
    memmove(png->bytes, png->bytes + MAKER_SIZE, HEADER_SIZE);
    memcpy(png->bytes + HEADER_SIZE, maker, MAKER_SIZE);
    png->size = size + MAKER_SIZE;
    return STIPPLE_OK;
}
