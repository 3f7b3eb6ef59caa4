/*
 * Reading only as many scans of a progressive JPEG as a reduced picture needs.
 *
 * Scan scripts vary, so the rule is on coefficients. A component that keeps n of every 8 samples needs the n
 * by n lowest frequencies of each block, each known in full or to within a step that hardly shows.
 * Descriptors depend on this rule.
 */
#include "base/memory.h"
#include "codec/formats/chunks.h"
#include "codec/formats/jpeg_internal.h"

#include <stipple/limits.h>

/* A step of 8 is one level in the pixels. */
enum {
    COARSEST_DC_STEP = 20,
    COARSEST_AC_STEP = 32
};

/* The place in scan order of a frequency in the upper left half of a block, which is walked in diagonals. */
static size_t zigzag(size_t row, size_t column)
{
    const size_t diagonal = row + column;
    return diagonal * (diagonal + 1) / 2 + (diagonal % 2 ? row : column);
}

static bool is_complete(j_decompress_ptr jpeg, int component)
{
    for (size_t i = 0; i < DCTSIZE2; i++)
        if (jpeg->coef_bits[component][i] != 0)
            return false;
    return true;
}

static bool has_enough(j_decompress_ptr jpeg, int component, uint32_t short_side)
{
    const jpeg_component_info *info = &jpeg->comp_info[component];
    const uint64_t blocks = size_min(info->width_in_blocks, info->height_in_blocks);
    const uint64_t kept = (short_side + blocks - 1) / blocks;
    if (kept > DCTSIZE / 2)
        return is_complete(jpeg, component);
    for (size_t row = 0; row < kept; row++)
        for (size_t column = 0; column < kept; column++) {
            const int bits_missing = jpeg->coef_bits[component][zigzag(row, column)];
            const int coarsest = row + column == 0 ? COARSEST_DC_STEP : COARSEST_AC_STEP;
            if (bits_missing < 0 ||
                (bits_missing > 0 &&
                 info->quant_table->quantval[row * DCTSIZE + column] << bits_missing > coarsest))
                return false;
        }
    return true;
}

/* Call it once every component has had a scan, which is all that each gets unless the file is progressive. */
static bool all_have_enough(j_decompress_ptr jpeg, uint32_t short_side)
{
    for (int component = 0; jpeg->progressive_mode && component < jpeg->num_components; component++)
        if (!has_enough(jpeg, component, short_side))
            return false;
    return true;
}

stipple_status scans_read_enough(j_decompress_ptr jpeg, uint32_t short_side, stipple_error *error)
{
    unsigned unseen = (1U << jpeg->num_components) - 1;
    for (int reached; (reached = jpeg_consume_input(jpeg)) != JPEG_REACHED_EOI;) {
        if (jpeg->input_scan_number > STIPPLE_MAX_JPEG_SCANS)
            return FAIL(error, STIPPLE_TOO_LARGE, "the JPEG is past the limit of %d scans",
                        STIPPLE_MAX_JPEG_SCANS);
        if (reached != JPEG_SCAN_COMPLETED)
            continue;
        for (int i = 0; i < jpeg->comps_in_scan; i++)
            unseen &= ~(1U << jpeg->cur_comp_info[i]->component_index);
        if (!unseen && all_have_enough(jpeg, short_side))
            return STIPPLE_OK;
    }
    return unseen ? fail_truncated(error) : STIPPLE_OK;
}

stipple_status scans_read_all(j_decompress_ptr jpeg, stipple_error *error)
{
    TRY(scans_read_enough(jpeg, UINT32_MAX, error));
    return all_have_enough(jpeg, UINT32_MAX) ? STIPPLE_OK : fail_truncated(error);
}

/* Colour may fall a little short: a small JPEG has only half the resolution there. */
bool dc_is_enough(j_decompress_ptr jpeg, uint32_t short_side)
{
    for (int component = 0; component < jpeg->num_components; component++) {
        const jpeg_component_info *info = &jpeg->comp_info[component];
        const bool is_colour = component > 0 && jpeg->jpeg_color_space == JCS_YCbCr;
        if (size_min(info->width_in_blocks, info->height_in_blocks) <
            (is_colour ? short_side / 4 * 3 : short_side))
            return false;
    }
    return jpeg->progressive_mode && jpeg->Ss == 0;
}

/* After a scan's components comes the first frequency that it holds. */
static bool is_ac_scan(struct segment segment)
{
    span_take(&segment.payload, 2 * (size_t)span_take_big_endian(&segment.payload, 1));
    return segment.marker == MARKER_START_OF_SCAN && span_take_big_endian(&segment.payload, 1) != 0;
}

stipple_status dc_extract(struct span file, struct buffer *dc_scans, stipple_error *error)
{
    struct segment segment;
    bool in_ac_scan = false;
    do {
        segment = jpeg_take_segment(&file);
        if (!in_ac_scan)
            TRY(buffer_append(dc_scans, segment.before.bytes, segment.before.size, error));
        in_ac_scan = is_ac_scan(segment);
        if (!in_ac_scan)
            TRY(buffer_append(dc_scans, segment.whole.bytes, segment.whole.size, error));
    } while (segment.marker && segment.marker != MARKER_END_OF_IMAGE);

    return STIPPLE_OK;
}

/* libjpeg works on a window of a few rows of whole blocks, and is done with it when it asks for the next. */
struct storage {
    JCOEF *kept;
    size_t depth; /* coefficients a block */
    size_t width;
    JBLOCKARRAY window;
    size_t first_row;
    size_t written_rows;
};

/* Subsampled colour is shown at more than a pixel a block, and so needs the detail that the file has. */
static size_t depth_of(j_decompress_ptr jpeg, const jpeg_component_info *info)
{
    const bool shows_dc_only = info->downsampled_width == info->width_in_blocks &&
                               info->downsampled_height == info->height_in_blocks;
    return jpeg->progressive_mode || shows_dc_only ? 1 : DCTSIZE2;
}

/* libjpeg asks for each component's in turn, and `client_data` points at the next. */
static jvirt_barray_ptr make_storage(j_common_ptr jpeg, int pool, boolean zeroed, JDIMENSION width,
                                     JDIMENSION height, JDIMENSION window_height)
{
    (void)zeroed;
    jpeg_component_info *info = jpeg->client_data;
    jpeg->client_data = info + 1;
    const size_t depth = depth_of((j_decompress_ptr)jpeg, info);
    const size_t size = (size_t)width * height * depth * sizeof(JCOEF);
    struct storage *storage = jpeg->mem->alloc_small(jpeg, pool, sizeof *storage);
    *storage = (struct storage){.kept = memset(jpeg->mem->alloc_large(jpeg, pool, size), 0, size),
                                .depth = depth,
                                .width = width,
                                .window = jpeg->mem->alloc_barray(jpeg, pool, width, window_height)};
    for (size_t row = 0; row < window_height; row++)
        memset(storage->window[row], 0, width * sizeof(JBLOCK));
    return (jvirt_barray_ptr)storage;
}

static void store_row(struct storage *storage, JBLOCKROW blocks, size_t row)
{
    JCOEF *kept = storage->kept + row * storage->width * storage->depth;
    if (storage->depth > 1)
        memcpy(kept, blocks, storage->width * sizeof *blocks);
    else
        for (size_t x = 0; x < storage->width; x++)
            kept[x] = blocks[x][0];
}

static void load_row(const struct storage *storage, JBLOCKROW blocks, size_t row)
{
    const JCOEF *kept = storage->kept + row * storage->width * storage->depth;
    if (storage->depth > 1)
        memcpy(blocks, kept, storage->width * sizeof *blocks);
    else
        for (size_t x = 0; x < storage->width; x++)
            blocks[x][0] = kept[x];
}

static JBLOCKARRAY move_window(j_common_ptr jpeg, jvirt_barray_ptr array, JDIMENSION first_row,
                               JDIMENSION rows, boolean writable)
{
    (void)jpeg;
    struct storage *storage = (struct storage *)array;
    for (size_t row = 0; row < storage->written_rows; row++)
        store_row(storage, storage->window[row], storage->first_row + row);
    for (size_t row = 0; row < rows; row++)
        load_row(storage, storage->window[row], first_row + row);
    storage->first_row = first_row;
    storage->written_rows = writable ? rows : 0;
    return storage->window;
}

uint64_t dc_use_small_storage(j_decompress_ptr jpeg)
{
    jpeg->mem->request_virt_barray = make_storage;
    jpeg->mem->access_virt_barray = move_window;
    jpeg->client_data = jpeg->comp_info;
    uint64_t coefficients = 0;
    for (int component = 0; component < jpeg->num_components; component++) {
        const jpeg_component_info *info = &jpeg->comp_info[component];
        coefficients += (uint64_t)info->width_in_blocks * info->height_in_blocks * depth_of(jpeg, info);
    }
    return coefficients * sizeof(JCOEF);
}
