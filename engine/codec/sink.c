#include "codec/format.h"

#include "codec/codec.h"
#include "kernels/families/image.h"

#include <stipple/limits.h>

enum {
    WORKING_ROWS = 16
};

stipple_status sink_set_size(struct sink *sink, uint32_t width, uint32_t height, stipple_error *error)
{
    if ((uint64_t)width * height > STIPPLE_MAX_PIXELS || size_max(width, height) > STIPPLE_MAX_IMAGE_SIDE)
        return FAIL(error, STIPPLE_TOO_LARGE,
                    "the image is %ux%u, past the limit of %d megapixels and %d pixels a side", width, height,
                    STIPPLE_MAX_PIXELS / 1000000, STIPPLE_MAX_IMAGE_SIDE);
    if (!width || !height)
        return FAIL(error, STIPPLE_DAMAGED, "the image has no pixels");
    sink->width = width;
    sink->height = height;
    return STIPPLE_OK;
}

static uint32_t reduced_side(uint64_t side, uint64_t shortest, uint64_t short_side)
{
    const uint64_t scaled = shortest > short_side ? (side * short_side + shortest / 2) / shortest : side;
    const uint64_t longest = short_side * CODEC_LONGEST_SHAPE;
    return (uint32_t)(scaled < longest ? scaled : longest);
}

/* The resizer holds the input for two rows of output, and a decoder some rows of its own. */
stipple_status sink_reserve(struct sink *sink, uint64_t bytes, stipple_error *error)
{
    const size_t shortest = size_min(sink->width, sink->height);
    const uint64_t width = reduced_side(sink->width, shortest, sink->short_side);
    const uint64_t height = reduced_side(sink->height, shortest, sink->short_side);
    const uint64_t rows = 2 * (sink->height / height) + WORKING_ROWS;
    return budget_reserve_decoding(&sink->reservation, bytes + 3 * (rows * sink->width + width * height),
                                   error);
}

stipple_status sink_start(struct sink *sink, uint32_t width, uint32_t height, uint32_t reduction,
                          stipple_error *error)
{
    const size_t shortest = size_min(width, height);
    resizer_release(&sink->resizer);
    return resizer_start(&sink->resizer, width, height, reduction,
                         reduced_side(width, shortest, sink->short_side),
                         reduced_side(height, shortest, sink->short_side), error);
}

void sink_push_row(struct sink *sink, const uint8_t *row, size_t channels)
{
    struct resizer *resizer = &sink->resizer;
    if (channels == 4) {
        sink->has_alpha = true;
        for (size_t x = 0; sink->short_side == CODEC_FULL_SIZE && x < resizer->row_size / 3; x++)
            sink->is_transparent |= row[4 * x + 3] < UINT8_MAX;
        kernels_get()->image->flatten(row, resizer->row_size / 3, sink->backdrop, resizer_next_row(resizer));
    } else {
        memcpy(resizer_next_row(resizer), row, resizer->row_size);
    }
    resizer_push_row(resizer);
}

stipple_status sink_push_raster(struct sink *sink, const struct raster *raster, stipple_error *error)
{
    if (!raster->pixels || raster->stride < (uint64_t)raster->width * raster->channels)
        return FAIL(error, STIPPLE_DAMAGED, "the image has no pixels");
    TRY(sink_start(sink, raster->width, raster->height, 1, error));
    for (size_t y = 0; y < raster->height; y++)
        sink_push_row(sink, raster->pixels + y * raster->stride, raster->channels);
    return STIPPLE_OK;
}

void sink_release(struct sink *sink)
{
    resizer_release(&sink->resizer);
    budget_release(&sink->reservation);
}
