#include "codec/jpeg/planes.h"

#include "codec/jpeg/scans.h"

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

static stipple_status read_file(j_decompress_ptr jpeg, struct span file, bool wants_pixels,
                                struct canvas *canvas, struct planes *planes, stipple_error *error)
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
    TRY(canvas_set_size(canvas, jpeg->image_width, jpeg->image_height, error));
    TRY(canvas_claim(canvas,
                     jpeg->buffered_image ? 3 * sizeof(JCOEF) * (uint64_t)canvas->width * canvas->height : 0,
                     error));
    jpeg_start_decompress(jpeg);
    if (jpeg->buffered_image) {
        TRY(scans_read_all(jpeg, error));
        jpeg_start_output(jpeg, jpeg->input_scan_number);
    }
    return read_pixels(jpeg, planes, error);
}

struct reading {
    struct jpeg_decompress_struct jpeg;
    struct faults faults;
};

static stipple_status read_guarded(struct reading *reading, struct span file, bool wants_pixels,
                                   struct canvas *canvas, struct planes *planes, stipple_error *error)
{
    if (setjmp(reading->faults.escape))
        return reading->faults.status;
    return read_file(&reading->jpeg, file, wants_pixels, canvas, planes, error);
}

stipple_status jpeg_read_planes(struct span file, bool wants_pixels, struct canvas *canvas,
                                struct planes *planes, stipple_error *error)
{
    struct reading reading = {0};
    reading.jpeg.err = faults_start(&reading.faults, error);
    const stipple_status status = read_guarded(&reading, file, wants_pixels, canvas, planes, error);
    jpeg_destroy_decompress(&reading.jpeg);
    return status;
}
