/* JPEG through libjpeg-turbo, at the smallest of its fast scales that keeps the pixels asked for. */
#include "codec/codec.h"
#include "codec/format.h"
#include "codec/formats/chunks.h"
#include "codec/formats/jpeg_internal.h"

enum {
    GREATEST_REDUCTION = 8,
    UNWRITTEN_ZEROS = 512,
    SMALL_FILE_BYTES = 65536,
    PADDING_BYTES = 512 * D_MAX_BLOCKS_IN_MCU
};

struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct error_handler handler;
    struct buffer padded;
    struct buffer dc_scans;
    struct cmyk_converter converter;
    uint8_t *cmyk_row; /* NULL unless the file is CMYK */
};

/* A copy that was interrupted can end in zeros, which would decode as if they were the picture. */
static struct span without_unwritten_end(struct span file)
{
    size_t size = file.size;
    while (size > 0 && file.bytes[size - 1] == 0)
        size--;
    return file.size - size >= UNWRITTEN_ZEROS ? (struct span){file.bytes, size} : file;
}

/* libjpeg-turbo decodes its last few kilobytes of input slowly, and they are much of a small file. */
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

static bool is_reduced_by(j_decompress_ptr jpeg, uint32_t reduction)
{
    return jpeg->output_width == (jpeg->image_width + reduction - 1) / reduction &&
           jpeg->output_height == (jpeg->image_height + reduction - 1) / reduction;
}

/* The scale is only a request: libjpeg-turbo gives a lossless file at its full size. */
static stipple_status start_decoding(j_decompress_ptr jpeg, uint32_t *reduction, stipple_error *error)
{
    jpeg_start_decompress(jpeg);
    *reduction = is_reduced_by(jpeg, jpeg->scale_denom) ? jpeg->scale_denom : 1;
    if (!is_reduced_by(jpeg, *reduction))
        return FAIL(error, STIPPLE_UNSUPPORTED, "unsupported kind of JPEG: libjpeg gives %ux%u for its %ux%u",
                    jpeg->output_width, jpeg->output_height, jpeg->image_width, jpeg->image_height);
    return STIPPLE_OK;
}

/* libjpeg-turbo converts no colour in a lossless file, which is recognised by a scan with no frequencies. */
static J_COLOR_SPACE choose_colours(j_decompress_ptr jpeg)
{
    if (jpeg->num_components == 1 && !jpeg->progressive_mode && jpeg->Se == 0)
        return JCS_GRAYSCALE;
    return jpeg->num_components == 4 ? JCS_CMYK : JCS_RGB;
}

static void spread_grey(uint8_t *row, size_t width)
{
    while (width-- > 0)
        memset(row + 3 * width, row[width], 3);
}

static stipple_status read_rows(struct decoder *decoder, struct sink *sink, stipple_error *error)
{
    j_decompress_ptr jpeg = &decoder->jpeg;
    if (jpeg->out_color_space == JCS_CMYK) {
        TRY(cmyk_start(sink->profile, jpeg->saw_Adobe_marker, &decoder->converter, error));
        if (!(decoder->cmyk_row = array_new(jpeg->output_width, 4)))
            return FAIL_NO_MEMORY(error);
    }
    while (jpeg->output_scanline < jpeg->output_height) {
        uint8_t *rgb = sink_next_row(sink);
        jpeg_read_scanlines(jpeg, decoder->cmyk_row ? &decoder->cmyk_row : &rgb, 1);
        if (decoder->cmyk_row)
            cmyk_convert(&decoder->converter, decoder->cmyk_row, jpeg->output_width, rgb);
        else if (jpeg->output_components == 1)
            spread_grey(rgb, jpeg->output_width);
        sink_end_row(sink);
    }
    return STIPPLE_OK;
}

static stipple_status read_header(j_decompress_ptr jpeg, struct span file, stipple_error *error)
{
    jpeg_abort_decompress(jpeg);
    jpeg_mem_src(jpeg, file.bytes, file.size);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->data_precision != BITS_IN_JSAMPLE) /* which libjpeg-turbo 3 leaves to its callers */
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "unsupported kind of JPEG: Unsupported JPEG data precision %d", jpeg->data_precision);
    return STIPPLE_OK;
}

/* What libjpeg holds for a file of several scans: a coefficient for every sample. */
static uint64_t whole_storage(j_decompress_ptr jpeg)
{
    uint64_t samples = 0;
    for (int i = 0; i < jpeg->num_components; i++)
        samples += (uint64_t)jpeg->comp_info[i].h_samp_factor * (uint64_t)jpeg->comp_info[i].v_samp_factor;
    const uint32_t across = (uint32_t)jpeg->max_h_samp_factor, down = (uint32_t)jpeg->max_v_samp_factor;
    return samples * (jpeg->image_width / across + DCTSIZE) * (jpeg->image_height / down + DCTSIZE) *
           sizeof(JCOEF);
}

static uint64_t choose_storage(j_decompress_ptr jpeg, bool is_dc_only)
{
    if (!jpeg->buffered_image)
        return 0;
    jpeg_calc_output_dimensions(jpeg);
    if (is_dc_only || (!jpeg->progressive_mode && is_reduced_by(jpeg, GREATEST_REDUCTION)))
        return dc_use_small_storage(jpeg);
    return whole_storage(jpeg);
}

/*
 * Later scans may go unread, and arithmetic coding may lawfully run out of bytes, so those files need a check
 * of their own. Others fail as their rows are read.
 */
static stipple_status check_whole(j_decompress_ptr jpeg, struct span file, struct sink *sink,
                                  stipple_error *error)
{
    if ((!jpeg->arith_code && !jpeg_has_multiple_scans(jpeg)) || jpeg_has_end(file))
        return STIPPLE_OK;
    if (jpeg->arith_code)
        return fail_truncated(error);
    TRY(sink_reserve(sink, whole_storage(jpeg), error));
    jpeg->buffered_image = TRUE;
    jpeg_start_decompress(jpeg);
    TRY(scans_read_all(jpeg, error));
    return read_header(jpeg, file, error);
}

static stipple_status read_picture(struct decoder *decoder, struct span file, struct sink *sink,
                                   stipple_error *error)
{
    j_decompress_ptr jpeg = &decoder->jpeg;
    TRY(pad_if_small(&file, &decoder->padded, error));
    jpeg_create_decompress(jpeg);
    TRY(read_header(jpeg, file, error));
    TRY(sink_set_size(sink, jpeg->image_width, jpeg->image_height, error));
    TRY(check_whole(jpeg, file, sink, error));
    const bool is_dc_only = dc_is_enough(jpeg, sink->short_side);
    if (is_dc_only) {
        TRY(dc_extract(file, &decoder->dc_scans, error));
        TRY(read_header(jpeg, span_of_buffer(&decoder->dc_scans), error));
    }

    jpeg->scale_num = 1;
    jpeg->scale_denom = choose_reduction(sink->width, sink->height, sink->short_side);
    jpeg->out_color_space = choose_colours(jpeg);
    jpeg->dct_method = JDCT_ISLOW; /* the one that gives the same bytes on every CPU */
    jpeg->do_block_smoothing = FALSE;
    jpeg->buffered_image = jpeg_has_multiple_scans(jpeg);
    TRY(sink_reserve(sink, choose_storage(jpeg, is_dc_only) + decoder->dc_scans.size, error));
    uint32_t reduction;
    TRY(start_decoding(jpeg, &reduction, error));
    TRY(sink_start(sink, jpeg->image_width, jpeg->image_height, reduction, error));

    if (jpeg->buffered_image) {
        TRY(scans_read_enough(jpeg, sink->short_side, error));
        jpeg_start_output(jpeg, jpeg->input_scan_number);
    }
    return read_rows(decoder, sink, error);
}

static stipple_status read_guarded(struct decoder *decoder, struct span file, struct sink *sink,
                                   stipple_error *error)
{
    if (setjmp(decoder->handler.escape))
        return decoder->handler.status;
    return read_picture(decoder, file, sink, error);
}

static stipple_status decode(struct span file, struct sink *sink, stipple_error *error)
{
    struct decoder decoder = {0};
    decoder.jpeg.err = error_handler_start(&decoder.handler, error);
    const stipple_status status = read_guarded(&decoder, without_unwritten_end(file), sink, error);
    jpeg_destroy_decompress(&decoder.jpeg);
    buffer_release(&decoder.padded);
    buffer_release(&decoder.dc_scans);
    cmyk_release(&decoder.converter);
    free(decoder.cmyk_row);
    return status;
}

const struct reader reader_jpeg = {jpeg_parse, decode, NULL};

static stipple_status read_grey(struct decoder *decoder, struct span file, uint32_t short_side,
                                struct grey_thumbnail *grey, stipple_error *error)
{
    j_decompress_ptr jpeg = &decoder->jpeg;
    TRY(pad_if_small(&file, &decoder->padded, error));
    jpeg_create_decompress(jpeg);
    TRY(read_header(jpeg, file, error));
    if (size_max(jpeg->image_width, jpeg->image_height) > THUMBNAIL_LONGEST_SIDE ||
        jpeg_has_multiple_scans(jpeg))
        return FAIL(error, STIPPLE_DAMAGED, "the JPEG is not a thumbnail");
    jpeg->scale_num = 1;
    jpeg->scale_denom = choose_reduction(jpeg->image_width, jpeg->image_height, short_side);
    jpeg->out_color_space = JCS_GRAYSCALE;
    jpeg->dct_method = JDCT_ISLOW;
    uint32_t reduction;
    TRY(start_decoding(jpeg, &reduction, error));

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
    if (setjmp(decoder->handler.escape))
        return decoder->handler.status;
    return read_grey(decoder, file, short_side, grey, error);
}

stipple_status codec_decode_grey(const struct buffer *jpeg, uint32_t short_side, struct grey_thumbnail *grey,
                                 stipple_error *error)
{
    if (jpeg->size < 2)
        return fail_truncated(error);
    struct decoder decoder = {0};
    decoder.jpeg.err = error_handler_start(&decoder.handler, error);
    const stipple_status status = read_grey_guarded(&decoder, span_of_buffer(jpeg), short_side, grey, error);
    jpeg_destroy_decompress(&decoder.jpeg);
    buffer_release(&decoder.padded);
    return status;
}

enum {
    MOST_ROWS = MAX_SAMP_FACTOR * DCTSIZE
};

static bool is_luma_and_chroma(j_decompress_ptr jpeg)
{
    const jpeg_component_info *luma = jpeg->comp_info;
    const bool is_lossless = !jpeg->progressive_mode && jpeg->Se == 0;
    return (jpeg->jpeg_color_space == JCS_YCbCr || jpeg->jpeg_color_space == JCS_GRAYSCALE) && !is_lossless &&
           jpeg->data_precision == BITS_IN_JSAMPLE && luma->h_samp_factor == jpeg->max_h_samp_factor &&
           luma->v_samp_factor == jpeg->max_v_samp_factor;
}

static const JQUANT_TBL *steps_of(j_decompress_ptr jpeg, int component)
{
    const int table = component < jpeg->num_components ? jpeg->comp_info[component].quant_tbl_no : -1;
    return table >= 0 && table < NUM_QUANT_TBLS ? jpeg->quant_tbl_ptrs[table] : NULL;
}

static stipple_status read_pixels(j_decompress_ptr jpeg, struct planes *planes, stipple_error *error)
{
    struct plane *targets[] = {&planes->luma, &planes->chroma[0], &planes->chroma[1]};
    const size_t count = size_min((size_t)jpeg->num_components, COUNT_OF(targets));
    for (size_t i = 0; i < count; i++) {
        const jpeg_component_info *component = &jpeg->comp_info[i];
        TRY(plane_create(targets[i], component->downsampled_width, component->downsampled_height, MOST_ROWS,
                         error));
        targets[i]->pitch[0] = (double)jpeg->max_h_samp_factor / component->h_samp_factor;
        targets[i]->pitch[1] = (double)jpeg->max_v_samp_factor / component->v_samp_factor;
    }
    JSAMPROW rows[COUNT_OF(targets)][MOST_ROWS];
    JSAMPARRAY components[] = {rows[0], rows[1], rows[2]};
    for (size_t band = 0; jpeg->output_scanline < jpeg->output_height; band++) {
        for (size_t i = 0; i < count; i++) {
            const size_t height = (size_t)jpeg->comp_info[i].v_samp_factor * DCTSIZE;
            for (size_t y = 0; y < height; y++)
                rows[i][y] = targets[i]->levels + (band * height + y) * targets[i]->stride;
        }
        jpeg_read_raw_data(jpeg, components, MOST_ROWS);
    }
    return STIPPLE_OK;
}

static stipple_status read_file(j_decompress_ptr jpeg, struct span file, bool wants_pixels, struct sink *sink,
                                struct planes *planes, stipple_error *error)
{
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, file.bytes, file.size);
    jpeg_read_header(jpeg, TRUE);
    if (!is_luma_and_chroma(jpeg) || !steps_of(jpeg, 0))
        return STIPPLE_OK;
    memcpy(planes->steps, steps_of(jpeg, 0)->quantval, sizeof planes->steps);
    planes->chroma_step = steps_of(jpeg, 1) ? steps_of(jpeg, 1)->quantval[0] : 0;
    if (!wants_pixels)
        return STIPPLE_OK;

    jpeg->raw_data_out = TRUE;
    jpeg->dct_method = JDCT_ISLOW;
    jpeg->do_block_smoothing = FALSE;
    jpeg->buffered_image = jpeg_has_multiple_scans(jpeg);
    TRY(sink_set_size(sink, jpeg->image_width, jpeg->image_height, error));
    TRY(sink_reserve(
        sink, jpeg->buffered_image ? 3 * sizeof(JCOEF) * (uint64_t)sink->width * sink->height : 0, error));
    jpeg_start_decompress(jpeg);
    if (jpeg->buffered_image) {
        TRY(scans_read_all(jpeg, error));
        jpeg_start_output(jpeg, jpeg->input_scan_number);
    }
    return read_pixels(jpeg, planes, error);
}

struct reading {
    struct jpeg_decompress_struct jpeg;
    struct error_handler handler;
};

static stipple_status read_planes_guarded(struct reading *reading, struct span file, bool wants_pixels,
                                          struct sink *sink, struct planes *planes, stipple_error *error)
{
    if (setjmp(reading->handler.escape))
        return reading->handler.status;
    return read_file(&reading->jpeg, file, wants_pixels, sink, planes, error);
}

stipple_status jpeg_read_planes(struct span file, bool wants_pixels, struct sink *sink, struct planes *planes,
                                stipple_error *error)
{
    struct reading reading = {0};
    reading.jpeg.err = error_handler_start(&reading.handler, error);
    const stipple_status status = read_planes_guarded(&reading, file, wants_pixels, sink, planes, error);
    jpeg_destroy_decompress(&reading.jpeg);
    return status;
}

stipple_status fail_truncated(stipple_error *error)
{
    return FAIL(error, STIPPLE_DAMAGED, "the JPEG is truncated: the file ends before the picture does");
}

static stipple_status explain(j_common_ptr jpeg, const struct error_handler *handler)
{
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY || jpeg->err->msg_code == JERR_NO_BACKING_STORE)
        return FAIL_NO_MEMORY(handler->error);
    if (!jpeg->is_decompressor)
        return FAIL(handler->error, STIPPLE_INVALID, "cannot write a JPEG: %s", message);
    if (handler->ran_out)
        return fail_truncated(handler->error);
    if (jpeg->err->msg_code == JERR_SOF_UNSUPPORTED && jpeg->err->msg_parm.i[0] == MARKER_LOSSLESS_FRAME)
        return FAIL(handler->error, STIPPLE_UNSUPPORTED,
                    "a lossless JPEG needs a build with libjpeg-turbo 3");
    switch (jpeg->err->msg_code) {
    case JERR_IMAGE_TOO_BIG:
        return FAIL(handler->error, STIPPLE_TOO_LARGE, "the JPEG is past a limit of libjpeg: %s", message);
    case JERR_NOTIMPL:
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
#if JPEG_LIB_VERSION < 70
    case JERR_ARITH_NOTIMPL:
#endif
    case JERR_CONVERSION_NOTIMPL:
    case JERR_FRACT_SAMPLE_NOTIMPL:
        return FAIL(handler->error, STIPPLE_UNSUPPORTED, "unsupported kind of JPEG: %s", message);
    default:
        return FAIL(handler->error, STIPPLE_DAMAGED, "damaged JPEG: %s", message);
    }
}

static void escape(j_common_ptr jpeg)
{
    struct error_handler *handler = (struct error_handler *)jpeg->err;
    handler->status = explain(jpeg, handler);
    longjmp(handler->escape, 1);
}

/* Running out of bytes is harmless until a block needs them, which is a warning of its own. */
static void handle_warning(j_common_ptr jpeg, int level)
{
    const int code = jpeg->err->msg_code;
    (void)level;
    if (code == JWRN_JPEG_EOF)
        ((struct error_handler *)jpeg->err)->ran_out = true;
    if (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_ARITH_BAD_CODE)
        escape(jpeg);
}

struct jpeg_error_mgr *error_handler_start(struct error_handler *handler, stipple_error *error)
{
    jpeg_std_error(&handler->manager);
    handler->manager.error_exit = escape;
    handler->manager.emit_message = handle_warning;
    handler->error = error;
    handler->ran_out = false;
    return &handler->manager;
}
