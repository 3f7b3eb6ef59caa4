/*
 * Creating, cropping, orienting and resizing images.
 *
 * Resizing uses a triangle filter, down the columns and then along the rows.
 *
 * An input pixel at distance d from an output's centre weighs max(0, 1 - d / r), where r is the wider of an
 * input pixel and an output pixel. So enlarging is bilinear, and shrinking is anti-aliased (Turkowski,
 * "Filters for Common Resampling Tasks", 1990). Weights are worked out in integers, and the running total is
 * what is rounded, so that they add up exactly and a flat colour stays as it is.
 */
#include "image/image.h"

#include "base/memory.h"
#include "kernels/families/image.h"

#include <string.h>

stipple_status image_create(struct image *image, uint32_t width, uint32_t height, stipple_error *error)
{
    *image = (struct image){width, height, array_new(height, (size_t)width * 3)};
    return image->rgb ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

void image_release(struct image *image)
{
    free(image->rgb);
    *image = (struct image){0};
}

stipple_status image_crop(const struct image *image, uint32_t left, uint32_t top, uint32_t width,
                          uint32_t height, struct image *cropped, stipple_error *error)
{
    *cropped = (struct image){0};
    if (!width || !height || (uint64_t)left + width > image->width || (uint64_t)top + height > image->height)
        return FAIL(error, STIPPLE_INVALID, "a crop of %ux%u at %u,%u does not fit in an image of %ux%u",
                    width, height, left, top, image->width, image->height);
    TRY(image_create(cropped, width, height, error));
    for (size_t y = 0; y < height; y++)
        memcpy(cropped->rgb + y * width * 3, image->rgb + ((top + y) * image->width + left) * 3,
               (size_t)width * 3);
    return STIPPLE_OK;
}

stipple_status image_orient(const struct image *image, enum orientation orientation, struct image *oriented,
                            stipple_error *error)
{
    /* The stored corner that is shown at the top left. */
    static const struct {
        bool right, bottom;
    } corners[] = {
        [ORIENTATION_MIRROR] = {true, false},    [ORIENTATION_TURN_180] = {true, true},
        [ORIENTATION_FLIP] = {false, true},      [ORIENTATION_TURN_90] = {false, true},
        [ORIENTATION_TRANSVERSE] = {true, true}, [ORIENTATION_TURN_270] = {true, false},
    };
    const bool swaps = orientation >= ORIENTATION_TRANSPOSE;
    const uint32_t width = swaps ? image->height : image->width,
                   height = swaps ? image->width : image->height;
    TRY(image_create(oriented, width, height, error));

    const uint8_t *start = image->rgb;
    ptrdiff_t column_step = 3, row_step = (ptrdiff_t)image->width * 3;
    if (corners[orientation].right) {
        start += row_step - column_step;
        column_step = -column_step;
    }
    if (corners[orientation].bottom) {
        start += ((ptrdiff_t)image->height - 1) * row_step;
        row_step = -row_step;
    }
    const ptrdiff_t across = swaps ? row_step : column_step, down = swaps ? column_step : row_step;
    uint8_t *out = oriented->rgb;
    for (ptrdiff_t y = 0; y < (ptrdiff_t)height; y++)
        for (ptrdiff_t x = 0; x < (ptrdiff_t)width; x++, out += 3)
            memcpy(out, start + y * down + x * across, 3);
    return STIPPLE_OK;
}

/*
 * libjpeg-turbo bypasses the cache when it writes to an aligned row, so the rows are misaligned on purpose.
 */
enum {
    ALIGNMENT = 16,
    MISALIGNMENT = 4
};

static uint32_t divide_up(uint32_t value, uint32_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

/* Lengths are in units of 1 / (2 * outputs) of a pixel of the original, which makes every centre whole. */
struct axis {
    int64_t inputs;
    int64_t input_width;
    int64_t output_width;
    int64_t radius;
};

static int64_t weight_of(const struct axis *axis, int64_t input, int64_t centre)
{
    return axis->radius - llabs(input * axis->input_width + axis->input_width / 2 - centre);
}

/* For numbers that are not negative. 32-bit ARM divides 64 bits slowly, and only huge images need that. */
static int64_t quotient(int64_t dividend, int64_t divisor)
{
    return (dividend | divisor) <= UINT32_MAX ? (uint32_t)dividend / (uint32_t)divisor : dividend / divisor;
}

static void fill_weights(struct resize_filter *filter, const struct axis *axis, size_t output)
{
    const int64_t centre = (int64_t)output * axis->output_width + axis->output_width / 2;
    const int64_t reach = centre - axis->radius + axis->input_width / 2;
    const int64_t first = reach > 0 ? quotient(reach, axis->input_width) : 0;
    int64_t end = first, total = 0, so_far = 0, given = 0;
    do
        total += weight_of(axis, end++, centre);
    while (end < axis->inputs && weight_of(axis, end, centre) > 0);

    filter->firsts[output] = (uint32_t)first;
    filter->counts[output] = (uint32_t)(end - first);
    int16_t *weights = filter->weights + output * filter->taps;
    for (int64_t input = first; input < end; input++) {
        so_far += weight_of(axis, input, centre);
        const int64_t due = quotient(so_far * (1 << BLEND_BITS) + total / 2, total);
        *weights++ = (int16_t)(due - given);
        given = due;
    }
}

static bool make_filter(struct resize_filter *filter, uint32_t original, uint32_t reduction, uint32_t outputs)
{
    struct axis axis = {divide_up(original, reduction), 2 * (int64_t)outputs * reduction,
                        2 * (int64_t)original, 0};
    axis.radius = axis.input_width > axis.output_width ? axis.input_width : axis.output_width;
    const uint32_t widest = (uint32_t)((2 * axis.radius + axis.input_width - 1) / axis.input_width);

    filter->is_copy = axis.input_width == axis.output_width;
    filter->taps = divide_up(widest, BLEND_TAP_STEP) * BLEND_TAP_STEP;
    if (filter->is_copy)
        return true;
    filter->firsts = array_new(outputs, sizeof *filter->firsts);
    filter->counts = array_new(outputs, sizeof *filter->counts);
    filter->weights = array_zeroed(outputs, filter->taps * sizeof *filter->weights);
    if (!filter->firsts || !filter->counts || !filter->weights)
        return false;
    for (size_t output = 0; output < outputs; output++)
        fill_weights(filter, &axis, output);
    return true;
}

static void release_filter(struct resize_filter *filter)
{
    free(filter->firsts);
    free(filter->counts);
    free(filter->weights);
}

static stipple_status prepare(struct resizer *resizer, uint32_t original_width, uint32_t original_height,
                              uint32_t reduction, uint32_t width, uint32_t height, stipple_error *error)
{
    *resizer = (struct resizer){.row_size = (size_t)divide_up(original_width, reduction) * 3};
    if (!original_width || !original_height || !width || !height)
        return FAIL(error, STIPPLE_INVALID, "an image must be at least one pixel wide and high");
    if (!make_filter(&resizer->across, original_width, reduction, width) ||
        !make_filter(&resizer->down, original_height, reduction, height))
        return FAIL_NO_MEMORY(error);
    resizer->tapped_rows = array_new(resizer->down.taps, sizeof *resizer->tapped_rows);
    resizer->blended_row = array_zeroed(resizer->row_size + resizer->across.taps * 3 + BLEND_OVERREAD, 1);
    if (!resizer->tapped_rows || !resizer->blended_row)
        return FAIL_NO_MEMORY(error);
    return image_create(&resizer->image, width, height, error);
}

static uint8_t *output_row(const struct resizer *resizer, size_t y)
{
    return resizer->image.rgb + y * resizer->image.width * 3;
}

static const uint8_t *source_row(const struct resizer *resizer, size_t y)
{
    return resizer->source + y % resizer->source_rows * resizer->source_stride;
}

static void make_row(struct resizer *resizer, size_t y)
{
    const struct image_kernels *kernels = kernels_get()->image;
    const struct resize_filter *down = &resizer->down, *across = &resizer->across;
    uint8_t *blended = across->is_copy ? output_row(resizer, y) : resizer->blended_row;
    if (down->is_copy) {
        memcpy(blended, source_row(resizer, y), resizer->row_size);
    } else {
        for (size_t t = 0; t < down->counts[y]; t++)
            resizer->tapped_rows[t] = source_row(resizer, down->firsts[y] + t);
        kernels->blend_rows(resizer->tapped_rows, down->weights + y * down->taps, down->counts[y],
                            resizer->row_size, blended);
    }
    if (!across->is_copy)
        kernels->blend_columns(blended, across->firsts, across->weights, across->taps, resizer->image.width,
                               output_row(resizer, y));
}

stipple_status resizer_start(struct resizer *resizer, uint32_t original_width, uint32_t original_height,
                             uint32_t reduction, uint32_t width, uint32_t height, stipple_error *error)
{
    TRY(prepare(resizer, original_width, original_height, reduction, width, height, error));
    resizer->source_rows = size_min(resizer->down.taps, divide_up(original_height, reduction));
    resizer->source_stride = (resizer->row_size / ALIGNMENT + 2) * ALIGNMENT;
    if (!(resizer->ring = array_new(resizer->source_rows, resizer->source_stride)))
        return FAIL_NO_MEMORY(error);
    resizer->source = resizer->ring + MISALIGNMENT;
    return STIPPLE_OK;
}

uint8_t *resizer_next_row(struct resizer *resizer)
{
    return (uint8_t *)source_row(resizer, resizer->rows_in);
}

static uint32_t rows_needed(const struct resize_filter *down, uint32_t y)
{
    return down->is_copy ? y + 1 : down->firsts[y] + down->counts[y];
}

void resizer_push_row(struct resizer *resizer)
{
    resizer->rows_in++;
    while (resizer->rows_out < resizer->image.height &&
           rows_needed(&resizer->down, resizer->rows_out) <= resizer->rows_in)
        make_row(resizer, resizer->rows_out++);
}

struct image resizer_take_image(struct resizer *resizer)
{
    const struct image image = resizer->image;
    resizer->image = (struct image){0};
    return image;
}

void resizer_release(struct resizer *resizer)
{
    image_release(&resizer->image);
    release_filter(&resizer->across);
    release_filter(&resizer->down);
    free(resizer->ring);
    free(resizer->tapped_rows);
    free(resizer->blended_row);
    *resizer = (struct resizer){0};
}

stipple_status image_resize(const struct image *image, uint32_t width, uint32_t height, struct image *resized,
                            stipple_error *error)
{
    struct resizer resizer;
    const stipple_status status = prepare(&resizer, image->width, image->height, 1, width, height, error);
    resizer.source = image->rgb;
    resizer.source_rows = image->height;
    resizer.source_stride = resizer.row_size;
    for (size_t y = 0; status == STIPPLE_OK && y < height; y++)
        make_row(&resizer, y);
    *resized = resizer_take_image(&resizer);
    resizer_release(&resizer);
    return status;
}
