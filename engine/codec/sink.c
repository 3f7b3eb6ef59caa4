/* Where a format's decoder puts its rows: it checks the limits, flattens transparency and shrinks. */
#include "codec/format.h"

#include "kernels/families/image.h"

#include <stipple/limits.h>

#include <math.h>
#include <string.h>

enum {
    WORKING_ROWS = 16,          /* that a decoder holds */
    DETAIL_LONGEST_SIDE = 4000, /* keypoints cannot be found in a much longer picture */

    /* The sizes of the picture in which keypoints are found, in pixels. */
    STORED_DETAIL = 512 * 384,
    LEAST_STORED_DETAIL = 72000, /* a little under a 640x480 frame that is decoded at half its size */
    LEAST_SEARCHED_DETAIL = 320 * 240,
    MOST_SEARCHED_DETAIL = 1024 * 768,
    CHEAP_TO_DECODE = 2000000 /* a larger original settles for half as much, to save a second decoding */
};

/* A scene is searched at half its size, since finer points are mostly noise and blur. */
static uint64_t detail_pixels(enum detail detail, uint32_t width, uint32_t height)
{
    const size_t pixels = (size_t)width * height;
    const size_t searched = size_min(size_max(pixels / 4, LEAST_SEARCHED_DETAIL), MOST_SEARCHED_DETAIL);
    return detail == DETAIL_NONE ? 0 : size_min(detail == DETAIL_TO_STORE ? STORED_DETAIL : searched, pixels);
}

uint32_t detail_short_side(enum detail detail, uint32_t width, uint32_t height)
{
    const double share = (double)detail_pixels(detail, width, height) / width / height;
    return (uint32_t)size_max((size_t)(sqrt(share) * (double)size_min(width, height)), 1);
}

/* Three quarters of the wanted pixels are enough, since more would cost a second decoding. */
bool sink_lacks_detail(const struct sink *sink)
{
    const struct image *best =
        sink->detail_resizer.image.rgb ? &sink->detail_resizer.image : &sink->resizer.image;
    uint64_t least = detail_pixels(sink->detail, sink->width, sink->height) * 3 / 4;
    if (sink->detail == DETAIL_TO_STORE)
        least = size_min((size_t)least, (uint64_t)sink->width * sink->height > CHEAP_TO_DECODE
                                            ? LEAST_STORED_DETAIL / 2
                                            : LEAST_STORED_DETAIL);
    return (uint64_t)best->width * best->height < least &&
           size_max(best->width, best->height) < DETAIL_LONGEST_SIDE;
}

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
    /* Detail is held twice while it is turned upright, and has fewer rows of input than the image. */
    const uint64_t detail =
        sink->detail ? rows * sink->width + 3 * detail_pixels(sink->detail, sink->width, sink->height) : 0;
    return budget_reserve_decoding(&sink->reservation,
                                   bytes + 3 * (rows * sink->width + width * height + detail), error);
}

/* Up to a quarter more pixels than are wanted are kept as they are, which costs only a copy. */
static stipple_status start_detail(struct sink *sink, uint32_t width, uint32_t height, stipple_error *error)
{
    const uint64_t wanted = detail_pixels(sink->detail, sink->width, sink->height),
                   pixels = (uint64_t)width * height;
    if (!wanted || (width <= sink->resizer.image.width && height <= sink->resizer.image.height))
        return STIPPLE_OK;
    const double scale = 4 * pixels > 5 * wanted ? sqrt((double)wanted / (double)pixels) : 1;
    return resizer_start(&sink->detail_resizer, width, height, 1,
                         (uint32_t)size_min((size_t)ceil(scale * width), DETAIL_LONGEST_SIDE),
                         (uint32_t)size_min((size_t)ceil(scale * height), DETAIL_LONGEST_SIDE), error);
}

stipple_status sink_start(struct sink *sink, uint32_t width, uint32_t height, uint32_t reduction,
                          stipple_error *error)
{
    const size_t shortest = size_min(width, height);
    resizer_release(&sink->resizer);
    resizer_release(&sink->detail_resizer);
    TRY(resizer_start(&sink->resizer, width, height, reduction,
                      reduced_side(width, shortest, sink->short_side),
                      reduced_side(height, shortest, sink->short_side), error));
    return start_detail(sink, (width + reduction - 1) / reduction, (height + reduction - 1) / reduction,
                        error);
}

void sink_end_row(struct sink *sink)
{
    if (sink->detail_resizer.image.rgb) {
        memcpy(resizer_next_row(&sink->detail_resizer), sink_next_row(sink), sink->resizer.row_size);
        resizer_push_row(&sink->detail_resizer);
    }
    resizer_push_row(&sink->resizer);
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
    sink_end_row(sink);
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
    resizer_release(&sink->detail_resizer);
    budget_release(&sink->reservation);
}
