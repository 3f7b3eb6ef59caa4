/* PNG through libpng's classic interface, which leaves the stored levels alone, as JPEG decoders do. */
#include "codec/format.h"
#include "codec/png/chunks.h"

#include <png.h>

enum {
    MOST_INTERLACED_BYTES = 64 << 20
};

struct decoder {
    png_structp png;
    png_infop info;
    struct span unread;
    uint8_t *rows;
    bool out_of_memory;
    stipple_error *error;
};

static void escape(png_structp png, const char *message)
{
    const struct decoder *decoder = png_get_error_ptr(png);
    stipple_error_write(decoder->error, STIPPLE_DAMAGED, "damaged PNG: %s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

/* libpng's errors carry no code, so this is how want of memory is told from damage. */
static void *allocate(png_structp png, png_alloc_size_t size)
{
    void *memory = malloc(size);
    ((struct decoder *)png_get_mem_ptr(png))->out_of_memory |= !memory;
    return memory;
}

static void read_bytes(png_structp png, png_bytep out, size_t size)
{
    struct decoder *decoder = png_get_io_ptr(png);
    if (size > decoder->unread.size)
        png_error(png, "it is truncated: the file ends before the picture does");
    memcpy(out, span_take(&decoder->unread, size).bytes, size);
}

/*
 * Each pass of an interlaced file adds to every row. Where they are too many to hold, the odd rows, which
 * the last pass brings whole, stand in for the even ones too.
 */
static stipple_status read_rows(struct decoder *decoder, struct canvas *canvas, int passes,
                                stipple_error *error)
{
    const size_t row_size = png_get_rowbytes(decoder->png, decoder->info);
    const size_t channels = png_get_channels(decoder->png, decoder->info);
    if ((channels != 3 && channels != 4) || row_size != canvas->width * channels)
        return FAIL(error, STIPPLE_UNSUPPORTED, "this libpng cannot give the PNG as 8-bit RGB");
    const bool odd_only = passes > 1 && (uint64_t)row_size * canvas->height > MOST_INTERLACED_BYTES &&
                          canvas->resizer.image.height <= canvas->height / 4;
    const size_t held = passes > 1 && !odd_only ? canvas->height : 1;
    TRY(canvas_claim(canvas, (uint64_t)held * row_size, error));
    if (!(decoder->rows = array_zeroed(held, row_size)))
        return FAIL_NO_MEMORY(error);

    for (int pass = 1; pass <= passes; pass++)
        for (size_t y = 0; y < canvas->height; y++) {
            uint8_t *row = decoder->rows + y % held * row_size;
            png_read_row(decoder->png, row, NULL);
            if (pass == passes && odd_only && y == 1)
                canvas_push_row(canvas, row, channels);
            if (pass == passes && (!odd_only || y > 0))
                canvas_push_row(canvas, row, channels);
        }
    return STIPPLE_OK;
}

static stipple_status read_picture(struct decoder *decoder, struct canvas *canvas, stipple_error *error)
{
    png_structp png = decoder->png;
    png_set_read_fn(png, decoder, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);         /* the canvas has its own */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* skips all metadata */
#ifdef PNG_IGNORE_ADLER32 /* libpng 1.6.41 and later have it only if built to */
    png_set_option(png, PNG_IGNORE_ADLER32, PNG_OPTION_ON); /* each chunk has a checksum too */
#endif
    png_read_info(png, decoder->info);
    TRY(canvas_set_size(canvas, png_get_image_width(png, decoder->info),
                        png_get_image_height(png, decoder->info), error));
    TRY(canvas_start(canvas, canvas->width, canvas->height, 1, error));

    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, decoder->info);
    return read_rows(decoder, canvas, passes, error);
}

static stipple_status read_guarded(struct decoder *decoder, struct canvas *canvas, stipple_error *error)
{
    if (!decoder->info)
        return FAIL_NO_MEMORY(error);
    if (setjmp(png_jmpbuf(decoder->png)))
        return decoder->out_of_memory ? FAIL_NO_MEMORY(error) : STIPPLE_DAMAGED;
    return read_picture(decoder, canvas, error);
}

static stipple_status decode(struct span file, struct canvas *canvas, stipple_error *error)
{
    struct decoder decoder = {.unread = file, .error = error};
    decoder.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &decoder, escape, ignore_warning, &decoder,
                                           allocate, NULL);
    decoder.info = png_create_info_struct(decoder.png);
    const stipple_status status = read_guarded(&decoder, canvas, error);
    png_destroy_read_struct(&decoder.png, &decoder.info, NULL);
    free(decoder.rows);
    return status;
}

const struct reader reader_png = {chunks_find_parts, decode, NULL};
