#include "codec/jpeg/means.h"

#include "codec/jpeg/segments.h"

/* Colour may fall a little short: a small JPEG has only half the resolution there. */
bool means_are_enough(j_decompress_ptr jpeg, uint32_t short_side)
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
static bool is_detail_scan(struct segment segment)
{
    span_take(&segment.payload, 2 * (size_t)span_take_big_endian(&segment.payload, 1));
    return segment.marker == MARKER_START_OF_SCAN && span_take_big_endian(&segment.payload, 1) != 0;
}

stipple_status means_extract(struct span file, struct buffer *means, stipple_error *error)
{
    struct segment segment;
    bool in_detail = false;
    do {
        segment = segments_next(&file);
        if (!in_detail)
            TRY(buffer_append(means, segment.before.bytes, segment.before.size, error));
        in_detail = is_detail_scan(segment);
        if (!in_detail)
            TRY(buffer_append(means, segment.whole.bytes, segment.whole.size, error));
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
    const bool shows_means = info->downsampled_width == info->width_in_blocks &&
                             info->downsampled_height == info->height_in_blocks;
    return jpeg->progressive_mode || shows_means ? 1 : DCTSIZE2;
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

uint64_t means_use_small_storage(j_decompress_ptr jpeg)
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
