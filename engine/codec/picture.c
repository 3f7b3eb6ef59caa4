/* Reading image files within the memory budget, and the public picture handle. */
#include "codec/picture.h"

#include "base/file.h"

#include <stipple/limits.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PREVIEW_QUALITY = 80
};

static stipple_status read_rest(int file, struct buffer *contents, struct reservation *reservation,
                                stipple_error *error)
{
    struct stat status;
    if (reservation && fstat(file, &status) == 0 && status.st_size <= STIPPLE_MAX_FILE_BYTES)
        TRY(budget_reserve_file(reservation, (uint64_t)status.st_size, error));
    return file_read_rest(file, STIPPLE_MAX_FILE_BYTES, contents, error);
}

stipple_status picture_read_file(const char *path, struct buffer *contents, struct reservation *reservation,
                                 const char **format, stipple_error *error)
{
    *format = NULL;
    contents->size = 0;
    int file;
    TRY(file_open(path, &file, error));
    stipple_status status = file_read_up_to(file, CODEC_HEAD_SIZE, contents, error);
    if (status == STIPPLE_OK)
        status = codec_identify(contents->bytes, contents->size, format, error);
    if (status == STIPPLE_OK && contents->size == CODEC_HEAD_SIZE)
        status = read_rest(file, contents, reservation, error);
    close(file);
    return status;
}

void picture_release_file(struct buffer *contents, struct reservation *reservation)
{
    buffer_release(contents);
    budget_release(reservation);
}

stipple_status picture_use_file(const char *path, picture_file_user *use, void *context, stipple_error *error)
{
    struct buffer contents = {0};
    struct reservation reservation = {0};
    const char *format;
    stipple_status status = picture_read_file(path, &contents, &reservation, &format, error);
    if (status == STIPPLE_OK)
        status = use(context, &contents, format, error);
    picture_release_file(&contents, &reservation);
    return status;
}

static stipple_status wrap(struct picture decoded, stipple_picture **picture, stipple_error *error)
{
    *picture = malloc(sizeof **picture);
    if (!*picture) {
        image_release(&decoded.image);
        return FAIL_NO_MEMORY(error);
    }
    (*picture)->decoded = decoded;
    return STIPPLE_OK;
}

stipple_status stipple_picture_decode(const void *bytes, size_t size, stipple_picture **picture,
                                      stipple_error *error)
{
    *picture = NULL;
    struct picture decoded;
    TRY(codec_decode(bytes, size, SQUARE_SIDE, &decoded, error));
    return wrap(decoded, picture, error);
}

static stipple_status decode_file(void *picture, const struct buffer *contents, const char *format,
                                  stipple_error *error)
{
    (void)format;
    return stipple_picture_decode(contents->bytes, contents->size, picture, error);
}

stipple_status stipple_picture_read(const char *path, stipple_picture **picture, stipple_error *error)
{
    *picture = NULL;
    const stipple_status status = picture_use_file(path, decode_file, picture, error);
    if (status != STIPPLE_OK)
        error_name(error, path);
    return status;
}

stipple_status stipple_picture_from_rgb(const uint8_t *rgb, uint32_t width, uint32_t height,
                                        stipple_picture **picture, stipple_error *error)
{
    *picture = NULL;
    if (width == 0 || height == 0)
        return FAIL(error, STIPPLE_INVALID, "a picture needs at least one pixel");
    if ((uint64_t)width * height > STIPPLE_MAX_PIXELS)
        return FAIL(error, STIPPLE_TOO_LARGE, "%ux%u is past the limit of %d pixels", width, height,
                    STIPPLE_MAX_PIXELS);
    struct picture decoded = {.width = width, .height = height, .format = "rgb"};
    TRY(image_create(&decoded.image, width, height, error));
    memcpy(decoded.image.rgb, rgb, (size_t)width * height * 3);
    return wrap(decoded, picture, error);
}

stipple_status stipple_picture_thumbnail(const stipple_picture *picture, void **jpeg, size_t *size,
                                         stipple_error *error)
{
    struct buffer thumbnail = {0};
    const stipple_status status = codec_make_thumbnail(&picture->decoded.image, &thumbnail, error);
    if (status != STIPPLE_OK)
        buffer_release(&thumbnail);
    *jpeg = thumbnail.bytes;
    *size = thumbnail.size;
    return status;
}

struct preview {
    uint32_t short_side;
    struct buffer jpeg;
};

static stipple_status make_preview(void *context, const struct buffer *contents, const char *format,
                                   stipple_error *error)
{
    (void)format;
    struct preview *preview = context;
    struct picture decoded;
    TRY(codec_decode(contents->bytes, contents->size, preview->short_side, &decoded, error));
    const stipple_status status = codec_encode_jpeg(&decoded.image, PREVIEW_QUALITY, &preview->jpeg, error);
    image_release(&decoded.image);
    return status;
}

stipple_status stipple_preview_read(const char *path, uint32_t short_side, void **jpeg, size_t *size,
                                    stipple_error *error)
{
    struct preview preview = {.short_side = short_side};
    const stipple_status status = short_side
                                      ? picture_use_file(path, make_preview, &preview, error)
                                      : FAIL(error, STIPPLE_INVALID, "a preview needs at least one pixel");
    if (status != STIPPLE_OK) {
        error_name(error, path);
        buffer_release(&preview.jpeg);
    }
    *jpeg = preview.jpeg.bytes;
    *size = preview.jpeg.size;
    return status;
}

void stipple_picture_destroy(stipple_picture *picture)
{
    if (picture)
        image_release(&picture->decoded.image);
    free(picture);
}
