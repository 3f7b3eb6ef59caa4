/*
 * Full-size luma and chroma planes: converting, orienting, and resampling blocks of them onto another grid.
 */
#include "image/planes.h"

#include "base/memory.h"
#include "kernels/families/compare.h"

#include <math.h>
#include <string.h>

enum {
    TILE = 64
};

stipple_status plane_create(struct plane *plane, uint32_t width, uint32_t height, uint32_t multiple,
                            stipple_error *error)
{
    const size_t stride = ((size_t)width + multiple - 1) / multiple * multiple;
    free(plane->levels);
    *plane = (struct plane){.levels = array_new((size_t)height + multiple, stride),
                            .size = {width, height},
                            .stride = stride,
                            .pitch = {1, 1}};
    return plane->levels ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status planes_set_pixels(struct planes *planes, const struct image *image, stipple_error *error)
{
    TRY(plane_create(&planes->luma, image->width, image->height, 1, error));
    TRY(plane_create(&planes->chroma[0], image->width, image->height, 1, error));
    TRY(plane_create(&planes->chroma[1], image->width, image->height, 1, error));
    kernels_get()->compare->split_colours(image->rgb, (size_t)image->width * image->height,
                                          planes->luma.levels, planes->chroma[0].levels,
                                          planes->chroma[1].levels);
    return STIPPLE_OK;
}

static stipple_status orient_plane(const struct plane *plane, const uint32_t luma_size[2],
                                   unsigned orientation, struct plane *oriented, stipple_error *error)
{
    const size_t swaps = (orientation & SWAP_AXES) != 0, width = plane->size[0], height = plane->size[1];
    TRY(plane_create(oriented, plane->size[swaps], plane->size[!swaps], 1, error));
    for (size_t axis = 0; axis < 2; axis++) {
        const double end = plane->origin[axis] + plane->pitch[axis] * plane->size[axis];
        oriented->pitch[axis ^ swaps] = plane->pitch[axis];
        oriented->origin[axis ^ swaps] =
            orientation >> axis & 1 ? luma_size[axis] - end : plane->origin[axis];
    }
    const size_t across = swaps ? oriented->stride : 1, down = swaps ? 1 : oriented->stride;
    for (size_t left = 0; left < width; left += TILE)
        for (size_t y = 0; y < height; y++) {
            const uint8_t *row =
                plane->levels + (orientation & FLIP_DOWN ? height - 1 - y : y) * plane->stride;
            for (size_t x = left; x < size_min(left + TILE, width); x++)
                oriented->levels[y * down + x * across] = row[orientation & FLIP_ACROSS ? width - 1 - x : x];
        }
    return STIPPLE_OK;
}

stipple_status planes_orient(const struct planes *planes, unsigned orientation, struct planes *oriented,
                             stipple_error *error)
{
    const size_t swaps = (orientation & SWAP_AXES) != 0;
    const uint32_t *size = planes->luma.size;
    *oriented = *planes;
    oriented->luma = oriented->chroma[0] = oriented->chroma[1] = (struct plane){0};
    for (size_t axis = 0; axis < 2; axis++)
        oriented->grid[axis ^ swaps] =
            orientation >> axis & 1 ? (size[axis] - planes->grid[axis]) % BLOCK_SIDE : planes->grid[axis];
    for (size_t i = 0; swaps && i < BLOCK_SIZE; i++)
        oriented->steps[i] = planes->steps[i % BLOCK_SIDE * BLOCK_SIDE + i / BLOCK_SIDE];
    TRY(orient_plane(&planes->luma, size, orientation, &oriented->luma, error));
    for (size_t i = 0; i < 2 && planes->chroma[i].levels; i++)
        TRY(orient_plane(&planes->chroma[i], size, orientation, &oriented->chroma[i], error));
    return STIPPLE_OK;
}

void planes_release(struct planes *planes)
{
    free(planes->luma.levels);
    free(planes->chroma[0].levels);
    free(planes->chroma[1].levels);
    memset(planes, 0, sizeof *planes);
}

/* Separable filtering, down and then across. Near an edge the weights are renormalised, as in Pillow. */

enum {
    USUAL_SPAN = 512 /* so that eight rows of it stay in the first cache */
};

/* sin(pi x) / (pi x) for x from 0 to 3, by a series, since libm differs between machines. */
static double sinc(double x)
{
    const int whole = (int)(x + 0.5);
    const double part = x - whole, square = M_PI * M_PI * part * part;
    const double series = 1 - square / 6 * (1 - square / 20 * (1 - square / 42 * (1 - square / 72)));
    return whole == 0 ? series : (whole % 2 ? -series : series) * part / x;
}

/* Mitchell and Netravali's family (1988). */
static double cubic(double x, double b, double c)
{
    if (x < 1)
        return ((12 - 9 * b - 6 * c) * x + 12 * b + 6 * c - 18) * x * x + 6 - 2 * b;
    return x < 2 ? (((-b - 6 * c) * x + 6 * b + 30 * c) * x - 12 * b - 48 * c) * x + 8 * b + 24 * c : 0;
}

/* Of the pixel whose middle is `distance` away, where the filter is `width` pixels to its unit. */
static double weigh(enum resample_filter filter, double distance, double width)
{
    const double x = fabs(distance) / width;
    switch (filter) {
    case FILTER_LANCZOS:
        return x < 3 ? sinc(x) * sinc(x / 3) : 0;
    case FILTER_CATMULL_ROM:
        return cubic(x, 0, 0.5);
    case FILTER_MITCHELL:
        return cubic(x, 1.0 / 3, 1.0 / 3);
    case FILTER_HAMMING: {
        const double cosine = M_PI * (0.5 - x) * sinc(fabs(0.5 - x));
        return x < 1 ? sinc(x) * (0.54 + 0.46 * cosine) : 0;
    }
    case FILTER_PLAIN_CUBIC:
        return cubic(x, 0, 0.75);
    case FILTER_AREA: {
        const double overlap = (width + 1) / 2 - fabs(distance);
        return overlap < 0 ? 0 : overlap < 1 ? overlap : 1;
    }
    case FILTER_BOX:
    case FILTER_NEAREST:
        return distance > -width / 2 && distance <= width / 2;
    default:
        return x < 1 ? 1 - x : 0;
    }
}

static void set_weights(enum resample_filter filter, double middle, double width, uint32_t first,
                        size_t count, float *weights)
{
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i] = (float)weigh(filter, (double)(first + i) + 0.5 - middle, width);
    if (sum == 0)
        sum = weights[count / 2] = 1;
    for (size_t i = 0; i < count; i++)
        weights[i] /= sum;
}

static double clamped(double value, double lowest, double highest)
{
    return value > lowest ? (value < highest ? value : highest) : lowest;
}

static stipple_status start_axis(struct resample_taps *taps, struct axis_map map,
                                 const struct block_axis *blocks, uint32_t plane_size,
                                 enum resample_filter filter, stipple_error *error)
{
    static const double radii[FILTER_COUNT] = {3, 2, 1, 2, 1, 0.5, 0.5, 2, 1, 0.5};
    const bool is_copy = map.scale == 1 && map.offset == floor(map.offset);
    filter = is_copy ? FILTER_NEAREST : filter;
    const double width = filter < FILTER_PLAIN_CUBIC && map.scale > 1 ? map.scale : 1;
    const double radius = radii[filter] * width + (filter == FILTER_AREA ? 0.5 : 0);
    taps->count = (size_t)clamped(ceil(2 * radius), 1, plane_size);
    taps->pixels = blocks->count * BLOCK_SIDE;
    if (!array_reserve(&taps->firsts, &taps->capacities[0], taps->pixels, sizeof *taps->firsts) ||
        !array_reserve(&taps->weights, &taps->capacities[1], taps->pixels * taps->count, sizeof(float)))
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < taps->pixels; i++) {
        const double pixel =
            clamped(block_start(blocks, i / BLOCK_SIDE) + (double)(i % BLOCK_SIDE), 0, blocks->size - 1);
        const double middle = clamped(axis_map_apply(map, pixel + 0.5), 0.01, plane_size - 0.01);
        taps->firsts[i] = (uint32_t)clamped(middle - radius + 0.5, 0, (double)(plane_size - taps->count));
        set_weights(filter, middle, width, taps->firsts[i], taps->count, taps->weights + i * taps->count);
    }
    return STIPPLE_OK;
}

stipple_status resampler_start(struct resampler *resampler, const struct plane *plane,
                               const struct axis_map maps[2], const struct block_axis blocks[2],
                               enum resample_filter filter, stipple_error *error)
{
    resampler->plane = plane;
    for (size_t axis = 0; axis < 2; axis++) {
        const struct axis_map own = {maps[axis].scale / plane->pitch[axis],
                                     (maps[axis].offset - plane->origin[axis]) / plane->pitch[axis]};
        TRY(start_axis(&resampler->axes[axis], own, &blocks[axis], plane->size[axis], filter, error));
    }
    const struct resample_taps *across = &resampler->axes[0];
    resampler->span = USUAL_SPAN;
    for (size_t i = 0; i < across->pixels; i += BLOCK_SIDE)
        resampler->span =
            size_max(resampler->span, across->firsts[i + BLOCK_SIDE - 1] + across->count - across->firsts[i]);
    return array_reserve(&resampler->scratch, &resampler->scratch_capacity, 2 * resampler->span,
                         BLOCK_SIDE * sizeof(float))
               ? STIPPLE_OK
               : FAIL_NO_MEMORY(error);
}

void resampler_read_row(const struct resampler *resampler, size_t row, float *blocks)
{
    const struct compare_kernels *kernels = kernels_get()->compare;
    const struct resample_taps *across = &resampler->axes[0], *down = &resampler->axes[1];
    const struct plane *plane = resampler->plane;
    float *rows = resampler->scratch, *columns = rows + resampler->span * BLOCK_SIDE;
    for (size_t first = 0, end; first < across->pixels; first = end) {
        /* Takes the blocks that lie close together. */
        const uint32_t left = across->firsts[first];
        for (end = first + BLOCK_SIDE; end < across->pixels; end += BLOCK_SIDE)
            if (across->firsts[end] > across->firsts[end - 1] + across->count + BLOCK_SIZE ||
                across->firsts[end + BLOCK_SIDE - 1] + across->count - left > resampler->span)
                break;
        const size_t width = across->firsts[end - 1] + across->count - left;
        for (size_t y = 0, i = row * BLOCK_SIDE; y < BLOCK_SIDE; y++, i++)
            kernels->blend_rows(plane->levels + down->firsts[i] * plane->stride + left, plane->stride,
                                down->weights + i * down->count, down->count, width, rows + y * width);
        kernels->gather_columns(rows, width, width, columns);
        kernels->blend_columns(columns, left, across->firsts + first, across->weights + first * across->count,
                               across->count, end - first, blocks + first * BLOCK_SIDE);
    }
}

void resampler_release(struct resampler *resampler)
{
    for (size_t axis = 0; axis < 2; axis++) {
        free(resampler->axes[axis].firsts);
        free(resampler->axes[axis].weights);
    }
    free(resampler->scratch);
    memset(resampler, 0, sizeof *resampler);
}

stipple_status plane_average(const struct plane *plane, const struct axis_map maps[2], const uint32_t size[2],
                             float *cells, stipple_error *error)
{
    struct block_axis axes[2];
    for (size_t axis = 0; axis < 2; axis++)
        axes[axis] =
            (struct block_axis){.count = (size[axis] + BLOCK_SIDE - 1) / BLOCK_SIDE, .size = size[axis]};
    struct resampler resampler = {0};
    float *blocks = array_new(axes[0].count, BLOCK_SIZE * sizeof *blocks);
    const stipple_status status =
        blocks ? resampler_start(&resampler, plane, maps, axes, FILTER_AREA, error) : FAIL_NO_MEMORY(error);
    for (size_t y = 0; status == STIPPLE_OK && y < size[1]; y++) {
        if (y % BLOCK_SIDE == 0)
            resampler_read_row(&resampler, y / BLOCK_SIDE, blocks);
        for (size_t x = 0; x < size[0]; x++)
            cells[y * size[0] + x] = blocks[x * BLOCK_SIDE + y % BLOCK_SIDE];
    }
    resampler_release(&resampler);
    free(blocks);
    return status;
}
