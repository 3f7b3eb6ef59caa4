/* JPEG through libjpeg-turbo, at the smallest of its fast scales that keeps the pixels asked for. */
#include "codec/codec.h"
#include "codec/colour.h"
#include "codec/format.h"
#include "codec/jpeg/means.h"
#include "codec/jpeg/scans.h"
#include "codec/jpeg/segments.h"

enum {
    GREATEST_REDUCTION = 8,
    UNWRITTEN_ZEROS = 512,
    SMALL_FILE_BYTES = 65536,
    PADDING_BYTES = 512 * D_MAX_BLOCKS_IN_MCU
};

struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct faults faults;
    struct buffer padded;
    struct buffer means;
    struct inks inks;
    uint8_t *ink_row; /* NULL unless the file is CMYK */
};

/* A copy that was interrupted can end in zeros, which would decode as if they were the picture. */
static struct span without_unwritten_end(struct span file)
{
    size_t size = file.size;
    while (size > 0 && file.bytes[size - 1] == 0)
        size--;
    return file.size - size >= UNWRITTEN_ZEROS ? (struct span){file.bytes, size} : file;
}

/* libjpeg-turbo takes a slower path through its last few kilobytes of input, which is much of a small file.
 */
static stipple_status pad_if_small(struct span *file, struct buffer *padded, stipple_error *error)
{
    if (file->size > SMALL_FILE_BYTES || !span_has_at(*file, file->size - 2, SPAN_OF("\xff\xd9")))
        return STIPPLE_OK;
    TRY(buffer_reserve(padded, file->size + PADDING_BYTES, error));
    memset(mempcpy(padded->bytes, file->bytes, file->size), 0, PADDING_BYTES);
    *file = (struct span){padded->bytes, file->size + PADDING_BYTES};
    return STIPPLE_OK;
}

static uint32_t choose_reduction(uint32_t width, uint32_t height, uint32_t short_side)
{
    uint32_t reduction = GREATEST_REDUCTION;
    while (reduction > 1 && size_min(width, height) / reduction < short_side)
        reduction /= 2;
    return reduction;
}

static stipple_status read_rows(struct decoder *decoder, struct canvas *canvas, stipple_error *error)
{
    j_decompress_ptr jpeg = &decoder->jpeg;
    if (jpeg->out_color_space == JCS_CMYK) {
        TRY(colour_start_inks(canvas->profile, jpeg->saw_Adobe_marker, &decoder->inks, error));
        if (!(decoder->ink_row = array_new(jpeg->output_width, 4)))
            return FAIL_NO_MEMORY(error);
    }
    while (jpeg->output_scanline < jpeg->output_height) {
        uint8_t *rgb = resizer_next_row(&canvas->resizer);
        jpeg_read_scanlines(jpeg, decoder->ink_row ? &decoder->ink_row : &rgb, 1);
        if (decoder->ink_row)
            colour_convert_inks(&decoder->inks, decoder->ink_row, jpeg->output_width, rgb);
        resizer_push_row(&canvas->resizer);
    }
    return STIPPLE_OK;
}

static void read_header(j_decompress_ptr jpeg, struct span file)
{
    jpeg_abort_decompress(jpeg);
    jpeg_mem_src(jpeg, file.bytes, file.size);
    jpeg_read_header(jpeg, TRUE);
}

/*
 * Later scans may go unread, and arithmetic coding may lawfully run out of bytes, so those files need a check
 * of their own. Others fail as their rows are read.
 */
static stipple_status check_whole(j_decompress_ptr jpeg, struct span file, stipple_error *error)
{
    if ((!jpeg->arith_code && !jpeg_has_multiple_scans(jpeg)) || segments_have_end(file))
        return STIPPLE_OK;
    if (jpeg->arith_code)
        return faults_cut_short(error);
    jpeg->buffered_image = TRUE;
    jpeg_start_decompress(jpeg);
    TRY(scans_read_all(jpeg, error));
    read_header(jpeg, file);
    return STIPPLE_OK;
}

static stipple_status read_picture(struct decoder *decoder, struct span file, struct canvas *canvas,
                                   stipple_error *error)
{
    j_decompress_ptr jpeg = &decoder->jpeg;
    TRY(pad_if_small(&file, &decoder->padded, error));
    jpeg_create_decompress(jpeg);
    read_header(jpeg, file);
    TRY(canvas_set_size(canvas, jpeg->image_width, jpeg->image_height, error));
    TRY(check_whole(jpeg, file, error));
    if (means_are_enough(jpeg, canvas->short_side)) {
        TRY(means_extract(file, &decoder->means, error));
        read_header(jpeg, span_of_buffer(&decoder->means));
        means_use_small_storage(jpeg);
    }

    jpeg->scale_num = 1;
    jpeg->scale_denom = choose_reduction(canvas->width, canvas->height, canvas->short_side);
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
    return read_rows(decoder, canvas, error);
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
    buffer_release(&decoder.padded);
    buffer_release(&decoder.means);
    colour_release_inks(&decoder.inks);
    free(decoder.ink_row);
    return status;
}

const struct reader reader_jpeg = {segments_find_parts, decode};

static stipple_status read_grey(struct decoder *decoder, struct span file, uint32_t short_side,
                                struct grey_thumbnail *grey, stipple_error *error)
{
    j_decompress_ptr jpeg = &decoder->jpeg;
    TRY(pad_if_small(&file, &decoder->padded, error));
    jpeg_create_decompress(jpeg);
    read_header(jpeg, file);
    if (size_max(jpeg->image_width, jpeg->image_height) > THUMBNAIL_LONGEST_SIDE ||
        jpeg_has_multiple_scans(jpeg))
        return FAIL(error, STIPPLE_DAMAGED, "the JPEG is not a thumbnail");
    const uint32_t reduction = choose_reduction(jpeg->image_width, jpeg->image_height, short_side);
    jpeg->scale_num = 1;
    jpeg->scale_denom = reduction;
    jpeg->out_color_space = JCS_GRAYSCALE;
    jpeg->dct_method = JDCT_ISLOW;
    jpeg_start_decompress(jpeg);

    grey->columns = jpeg->output_width;
    grey->rows = jpeg->output_height;
    grey->width = (float)jpeg->image_width / (float)reduction;
    grey->height = (float)jpeg->image_height / (float)reduction;
    grey->levels.size = 0;
    TRY(buffer_reserve(&grey->levels, (size_t)grey->columns * grey->rows, error));
    for (; jpeg->output_scanline < grey->rows; grey->levels.size += grey->columns)
        jpeg_read_scanlines(jpeg, &(JSAMPROW){grey->levels.bytes + grey->levels.size}, 1);
    return STIPPLE_OK;
}

static stipple_status read_grey_guarded(struct decoder *decoder, struct span file, uint32_t short_side,
                                        struct grey_thumbnail *grey, stipple_error *error)
{
    if (setjmp(decoder->faults.escape))
        return decoder->faults.status;
    return read_grey(decoder, file, short_side, grey, error);
}

stipple_status codec_decode_grey(const struct buffer *jpeg, uint32_t short_side, struct grey_thumbnail *grey,
                                 stipple_error *error)
{
    if (jpeg->size < 2)
        return faults_cut_short(error);
    struct decoder decoder = {0};
    decoder.jpeg.err = faults_start(&decoder.faults, error);
    const stipple_status status = read_grey_guarded(&decoder, span_of_buffer(jpeg), short_side, grey, error);
    jpeg_destroy_decompress(&decoder.jpeg);
    buffer_release(&decoder.padded);
    return status;
}
