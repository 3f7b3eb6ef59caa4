#include "codec/format.h"

#include "codec/codec.h"
#include "kernels/families/image.h"

#include <stipple/limits.h>

enum {
    WORKING_ROWS = 16
};

stipple_status canvas_set_size(struct canvas *canvas, uint32_t width, uint32_t height, stipple_error *error)
{
    if ((uint64_t)width * height > STIPPLE_MAX_PIXELS || size_max(width, height) > STIPPLE_MAX_IMAGE_SIDE)
        return FAIL(error, STIPPLE_TOO_LARGE,
                    "the image is %ux%u, past the limit of %d megapixels and %d pixels a side", width, height,
                    STIPPLE_MAX_PIXELS / 1000000, STIPPLE_MAX_IMAGE_SIDE);
    if (!width || !height)
        return FAIL(error, STIPPLE_DAMAGED, "the image has no pixels");
    canvas->width = width;
    canvas->height = height;
    return STIPPLE_OK;
}

static uint32_t reduced_side(uint64_t side, uint64_t shortest, uint64_t short_side)
{
    const uint64_t scaled = shortest > short_side ? (side * short_side + shortest / 2) / shortest : side;
    const uint64_t longest = short_side * CODEC_LONGEST_SHAPE;
    return (uint32_t)(scaled < longest ? scaled : longest);
}

/* The resizer holds the input for two rows of output, and a decoder some rows of its own. */
stipple_status canvas_claim(struct canvas *canvas, uint64_t bytes, stipple_error *error)
{
    const size_t shortest = size_min(canvas->width, canvas->height);
    const uint64_t width = reduced_side(canvas->width, shortest, canvas->short_side);
    const uint64_t height = reduced_side(canvas->height, shortest, canvas->short_side);
    const uint64_t rows = 2 * (canvas->height / height) + WORKING_ROWS;
    return budget_claim_decoding(&canvas->claim, bytes + 3 * (rows * canvas->width + width * height), error);
}

stipple_status canvas_start(struct canvas *canvas, uint32_t width, uint32_t height, uint32_t reduction,
                            stipple_error *error)
{
    const size_t shortest = size_min(width, height);
    resizer_release(&canvas->resizer);
    return resizer_start(&canvas->resizer, width, height, reduction,
                         reduced_side(width, shortest, canvas->short_side),
                         reduced_side(height, shortest, canvas->short_side), error);
}

void canvas_push_row(struct canvas *canvas, const uint8_t *row, size_t channels)
{
    struct resizer *resizer = &canvas->resizer;
    if (channels == 4) {
        canvas->has_alpha = true;
        for (size_t x = 0; canvas->short_side == CODEC_FULL_SIZE && x < resizer->row_size / 3; x++)
            canvas->is_transparent |= row[4 * x + 3] < UINT8_MAX;
        kernels_get()->image->flatten(row, resizer->row_size / 3, canvas->backdrop,
                                      resizer_next_row(resizer));
    } else {
        memcpy(resizer_next_row(resizer), row, resizer->row_size);
    }
    resizer_push_row(resizer);
}

stipple_status canvas_draw(struct canvas *canvas, const struct raster *raster, stipple_error *error)
{
    if (!raster->pixels || raster->stride < (uint64_t)raster->width * raster->channels)
        return FAIL(error, STIPPLE_DAMAGED, "the image has no pixels");
    TRY(canvas_start(canvas, raster->width, raster->height, 1, error));
    for (size_t y = 0; y < raster->height; y++)
        canvas_push_row(canvas, raster->pixels + y * raster->stride, raster->channels);
    return STIPPLE_OK;
}

void canvas_release(struct canvas *canvas)
{
    resizer_release(&canvas->resizer);
    budget_release(&canvas->claim);
}
