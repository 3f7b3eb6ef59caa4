/*
 * The floor for indexing: reads and decodes JPEG or PNG files, and does nothing with the pixels.
 *
 *     bench_bare_decode THREADS REDUCTION FILE...      REDUCTION is 1, 2, 4 or 8, and applies to JPEG
 */
#include "base/file.h"
#include "base/parallel.h"

#include <stdio.h>
#include <stdlib.h>
#include <stipple/limits.h>

#include <jpeglib.h>
#include <png.h>

struct work {
    char **paths;
    unsigned reduction;
    struct buffer files[STIPPLE_MAX_THREADS];
    struct buffer rows[STIPPLE_MAX_THREADS];
};

/* Both libraries end the program at an error, as they are given no handler. */
static stipple_status decode_jpeg(const struct buffer *file, unsigned reduction, struct buffer *row,
                                  stipple_error *error)
{
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors)};
    TRY(buffer_reserve(row, (JPEG_MAX_DIMENSION + 1) * 4, error));
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, file->bytes, file->size);
    jpeg_read_header(&jpeg, TRUE);
    jpeg.scale_num = 1;
    jpeg.scale_denom = reduction;
    jpeg_start_decompress(&jpeg);
    uint8_t *unaligned = row->bytes + 4; /* libjpeg-turbo is slower to write an aligned row */
    while (jpeg.output_scanline < jpeg.output_height)
        jpeg_read_scanlines(&jpeg, &unaligned, 1);
    jpeg_destroy_decompress(&jpeg);
    return STIPPLE_OK;
}

static stipple_status decode_png(const struct buffer *file, struct buffer *row, stipple_error *error)
{
    FILE *stream = fmemopen(file->bytes, file->size, "rb");
    if (!stream)
        return FAIL_NO_MEMORY(error);
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, stream);
    png_read_info(png, info);
    const stipple_status status = buffer_reserve(row, png_get_rowbytes(png, info), error);
    for (size_t y = 0; status == STIPPLE_OK && y < png_get_image_height(png, info); y++)
        png_read_row(png, row->bytes, NULL);
    png_destroy_read_struct(&png, &info, NULL);
    fclose(stream);
    return status;
}

static stipple_status decode(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct work *work = context;
    struct buffer *file = &work->files[worker];
    TRY(file_read(work->paths[index], STIPPLE_MAX_FILE_BYTES, file, error));
    if (png_sig_cmp(file->bytes, 0, file->size) == 0)
        return decode_png(file, &work->rows[worker], error);
    return decode_jpeg(file, work->reduction, &work->rows[worker], error);
}

int main(int argc, char **argv)
{
    static struct work work;
    stipple_error error = {.message = "usage: bench_bare_decode THREADS REDUCTION FILE..."};
    if (argc > 3) {
        work.paths = argv + 3;
        work.reduction = atoi(argv[2]);
        if (parallel_for(atoi(argv[1]), argc - 3, decode, &work, &error) == STIPPLE_OK)
            return 0;
    }
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
