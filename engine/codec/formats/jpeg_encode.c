/* Writing JPEG, and the catalogue's thumbnails. */
#include "base/memory.h"
#include "codec/codec.h"
#include "codec/formats/jpeg_internal.h"

enum {
    OUTPUT_STEP = 8192,
    ROWS_A_CALL = 16,
    THUMBNAIL_QUALITY = 60,
    THUMBNAIL_MOST_BYTES = 4800
};

struct encoder {
    struct jpeg_compress_struct jpeg;
    struct jpeg_destination_mgr destination;
    struct error_handler handler;
    struct buffer *out;
};

static void offer_room(j_compress_ptr jpeg)
{
    struct buffer *out = ((struct encoder *)jpeg)->out;
    if (buffer_reserve(out, OUTPUT_STEP, NULL) != STIPPLE_OK)
        ERREXIT1(jpeg, JERR_OUT_OF_MEMORY, 0);
    jpeg->dest->next_output_byte = out->bytes + out->size;
    jpeg->dest->free_in_buffer = out->capacity - out->size;
    out->size = out->capacity;
}

static boolean offer_more_room(j_compress_ptr jpeg)
{
    offer_room(jpeg);
    return TRUE;
}

static void take_back_room(j_compress_ptr jpeg)
{
    ((struct encoder *)jpeg)->out->size -= jpeg->dest->free_in_buffer;
}

static void write_picture(struct encoder *encoder, const struct image *image, int quality)
{
    j_compress_ptr jpeg = &encoder->jpeg;
    jpeg_create_compress(jpeg);
    jpeg->dest = &encoder->destination;
    jpeg->image_width = image->width;
    jpeg->image_height = image->height;
    jpeg->input_components = 3;
    jpeg->in_color_space = JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < image->height) {
        JSAMPROW rows[ROWS_A_CALL];
        const size_t count = size_min(ROWS_A_CALL, image->height - jpeg->next_scanline);
        for (size_t i = 0; i < count; i++)
            rows[i] = image->rgb + (jpeg->next_scanline + i) * image->width * 3;
        jpeg_write_scanlines(jpeg, rows, (JDIMENSION)count);
    }
    jpeg_finish_compress(jpeg);
}

static stipple_status write_guarded(struct encoder *encoder, const struct image *image, int quality)
{
    if (setjmp(encoder->handler.escape))
        return encoder->handler.status;
    write_picture(encoder, image, quality);
    return STIPPLE_OK;
}

stipple_status codec_encode_jpeg(const struct image *image, int quality, struct buffer *jpeg,
                                 stipple_error *error)
{
    struct encoder encoder = {.out = jpeg,
                              .destination = {.init_destination = offer_room,
                                              .empty_output_buffer = offer_more_room,
                                              .term_destination = take_back_room}};
    encoder.jpeg.err = error_handler_start(&encoder.handler, error);
    jpeg->size = 0;
    const stipple_status status = write_guarded(&encoder, image, quality);
    jpeg_destroy_compress(&encoder.jpeg);
    return status;
}

/*
 * Lowers the quality until the file fits. Size falls more slowly than quality, hence the square. Even pure
 * noise fits above the lowest quality.
 */
static stipple_status encode_within_budget(const struct image *image, struct buffer *jpeg,
                                           stipple_error *error)
{
    for (int quality = THUMBNAIL_QUALITY;;) {
        TRY(codec_encode_jpeg(image, quality, jpeg, error));
        if (jpeg->size <= THUMBNAIL_MOST_BYTES || quality <= 1)
            return STIPPLE_OK;
        const int percent = (int)(THUMBNAIL_MOST_BYTES * 95 / jpeg->size);
        quality = quality * percent * percent / 10000;
    }
}

static uint32_t thumbnail_side(uint64_t side, uint64_t shortest)
{
    const uint64_t scaled = shortest > SQUARE_SIDE ? (side * SQUARE_SIDE + shortest / 2) / shortest : side;
    return scaled < THUMBNAIL_LONGEST_SIDE ? (uint32_t)scaled : THUMBNAIL_LONGEST_SIDE;
}

/* A panorama is squeezed, not cropped, so that it can be described again from its thumbnail. */
stipple_status codec_make_thumbnail(const struct image *image, struct buffer *jpeg, stipple_error *error)
{
    const size_t shortest = size_min(image->width, image->height);
    const uint32_t width = thumbnail_side(image->width, shortest);
    const uint32_t height = thumbnail_side(image->height, shortest);
    if (width == image->width && height == image->height)
        return encode_within_budget(image, jpeg, error);

    struct image small;
    TRY(image_resize(image, width, height, &small, error));
    const stipple_status status = encode_within_budget(&small, jpeg, error);
    image_release(&small);
    return status;
}
