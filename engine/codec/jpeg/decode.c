/* JPEG through libjpeg-turbo, at the smallest of its fast scales that keeps the pixels asked for. */
#include "codec/format.h"
#include "codec/jpeg/scans.h"
#include "codec/jpeg/segments.h"

enum {
    GREATEST_REDUCTION = 8,
    UNWRITTEN_ZEROS = 512
};

struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct faults faults;
    uint8_t *inks;
};

/* A copy that was interrupted can end in zeros, which would decode as if they were the picture. */
static struct span without_unwritten_end(struct span file)
{
    size_t size = file.size;
    while (size > 0 && file.bytes[size - 1] == 0)
        size--;
    return file.size - size >= UNWRITTEN_ZEROS ? (struct span){file.bytes, size} : file;
}

static uint32_t choose_reduction(const struct canvas *canvas)
{
    uint32_t reduction = GREATEST_REDUCTION;
    while (reduction > 1 && size_min(canvas->width, canvas->height) / reduction < canvas->short_side)
        reduction /= 2;
    return reduction;
}

/* Adobe's files store 255 for no ink. */
static void inks_to_rgb(const uint8_t *inks, size_t width, bool inverted, uint8_t *rgb)
{
    const uint8_t flip = inverted ? 0 : 255;
    for (size_t x = 0; x < width; x++)
        for (size_t channel = 0; channel < 3; channel++)
            rgb[3 * x + channel] =
                (uint8_t)(((inks[4 * x + channel] ^ flip) * (inks[4 * x + 3] ^ flip) + 127) / 255);
}

static stipple_status read_rows(struct decoder *decoder, struct canvas *canvas, stipple_error *error)
{
    j_decompress_ptr jpeg = &decoder->jpeg;
    if (jpeg->out_color_space == JCS_CMYK && !(decoder->inks = array_new(jpeg->output_width, 4)))
        return FAIL_NO_MEMORY(error);
    while (jpeg->output_scanline < jpeg->output_height) {
        uint8_t *rgb = resizer_next_row(&canvas->resizer);
        jpeg_read_scanlines(jpeg, decoder->inks ? &decoder->inks : &rgb, 1);
        if (decoder->inks)
            inks_to_rgb(decoder->inks, jpeg->output_width, jpeg->saw_Adobe_marker, rgb);
        resizer_push_row(&canvas->resizer);
    }
    return STIPPLE_OK;
}

static stipple_status read_picture(struct decoder *decoder, struct span file, struct canvas *canvas,
                                   stipple_error *error)
{
    j_decompress_ptr jpeg = &decoder->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, file.bytes, file.size);
    jpeg_read_header(jpeg, TRUE);
    TRY(canvas_set_size(canvas, jpeg->image_width, jpeg->image_height, error));

    jpeg->scale_num = 1;
    jpeg->scale_denom = choose_reduction(canvas);
    jpeg->out_color_space = jpeg->num_components == 4 ? JCS_CMYK : JCS_RGB;
    jpeg->dct_method = JDCT_ISLOW; /* the one that gives the same bytes on every CPU */
    jpeg->do_block_smoothing = FALSE;
    jpeg->buffered_image = jpeg_has_multiple_scans(jpeg);
    TRY(canvas_start(canvas, canvas->width, canvas->height, jpeg->scale_denom, error));
    jpeg_start_decompress(jpeg);

    if (jpeg->buffered_image) {
        TRY(scans_read_enough(jpeg, canvas->short_side, error));
        jpeg_start_output(jpeg, jpeg->input_scan_number);
    }
    TRY(read_rows(decoder, canvas, error));

    /* Arithmetic coding may lawfully run out of bytes, so only the end marker shows that it is whole. */
    return jpeg->buffered_image || jpeg->arith_code ? scans_check_rest(jpeg, file, error) : STIPPLE_OK;
}

static stipple_status read_guarded(struct decoder *decoder, struct span file, struct canvas *canvas,
                                   stipple_error *error)
{
    if (setjmp(decoder->faults.escape))
        return decoder->faults.status;
    return read_picture(decoder, file, canvas, error);
}

static stipple_status decode(struct span file, struct canvas *canvas, stipple_error *error)
{
    struct decoder decoder = {0};
    decoder.jpeg.err = faults_start(&decoder.faults, error);
    const stipple_status status = read_guarded(&decoder, without_unwritten_end(file), canvas, error);
    jpeg_destroy_decompress(&decoder.jpeg);
    free(decoder.inks);
    return status;
}

const struct reader reader_jpeg = {segments_find_parts, decode};
