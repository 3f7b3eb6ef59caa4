/* Laying a model out in one block of bytes, and checking a stored one. */
#include "classify/svm/model.h"

#include "base/memory.h"

#include <stipple/limits.h>

#include <string.h>

#define MODEL_FORMAT 0x326d7473       /* "stm2" */
#define FIRST_MODEL_FORMAT 0x316d7473 /* "stm1" */

_Static_assert(sizeof(struct model_header) == 64 + sizeof(struct calibration), "the header has no padding");

struct layout {
    uint8_t *block; /* NULL while only measuring */
    uint64_t size;
};

static void *place(struct layout *layout, uint64_t count, size_t item_size)
{
    void *start = layout->block ? layout->block + layout->size : NULL;
    layout->size += (count * item_size + 7) / 8 * 8;
    return start;
}

static struct whitening place_whitening(struct layout *layout, size_t length)
{
    float *scales = place(layout, length, sizeof *scales);
    return (struct whitening){length, scales, place(layout, length, length)};
}

/* Points the arrays into the block, and gives its size. The counts are small enough not to overflow. */
static uint64_t lay_out(struct model *model, const struct model_header *header, void *block)
{
    const uint64_t examples = header->example_count, classes = header->class_count;
    const uint64_t rivals = header->weight_size ? classes - 1 : 0;

    struct layout layout = {block, 0};
    model->header = place(&layout, 1, sizeof *header);
    model->images = place(&layout, examples, sizeof *model->images);
    model->rules = place(&layout, classes * rivals / 2, sizeof *model->rules);
    model->starts = place(&layout, classes + 1, sizeof *model->starts);
    model->norms = place(&layout, examples, sizeof *model->norms);
    model->whitening = place_whitening(&layout, header->whitened ? header->length : 0);
    model->profile_whitening = place_whitening(&layout, header->profiles_whitened ? header->length : 0);
    model->limits = place(&layout, classes, sizeof *model->limits);
    model->profile_axes = place(&layout, classes * header->profile_rows, sizeof *model->profile_axes);
    model->profiles = place(&layout, classes * header->profile_rows, header->length);
    model->weights = place(&layout, examples * rivals, header->weight_size);
    model->inputs = place(&layout, examples, header->length);
    model->size = (size_t)layout.size;
    return layout.size;
}

static bool shape_is_valid(const struct model_header *header)
{
    return header->length >= 1 && header->length <= STIPPLE_MAX_VECTOR_LENGTH && header->class_count >= 1 &&
           header->class_count <= STIPPLE_MAX_MODEL_BYTES &&
           header->example_count <= STIPPLE_MAX_MODEL_BYTES && header->weight_size <= 2 &&
           header->profile_rows <= PROFILE_MAX_ROWS &&
           (!(header->whitened || header->profiles_whitened) || header->length <= WHITENING_MAX_LENGTH);
}

stipple_status model_create(struct model *model, const struct model_header *header, stipple_error *error)
{
    *model = (struct model){0};
    if (!shape_is_valid(header) || lay_out(model, header, NULL) > STIPPLE_MAX_MODEL_BYTES)
        return FAIL(error, STIPPLE_TOO_LARGE, "a model of %u examples would pass the limit of %d bytes",
                    header->example_count, STIPPLE_MAX_MODEL_BYTES);
    struct model_header *block = array_zeroed(model->size, 1);
    if (!block)
        return FAIL_NO_MEMORY(error);
    *block = *header;
    block->format = MODEL_FORMAT;
    lay_out(model, header, block);
    return STIPPLE_OK;
}

static bool is_moderate(double value)
{
    return value > 1e-12 && value < 1e12;
}

/* Prediction is safe with any values in the other arrays, even NaN. */
static bool contents_are_valid(const struct model *model)
{
    const struct model_header *header = model->header;
    bool valid = model->starts[0] == 0 && model->starts[header->class_count] == header->example_count &&
                 is_moderate(header->unit) && kernel_is_valid(&header->kernel) &&
                 is_moderate(header->calibration.typical_limit) && is_moderate(header->calibration.sharpness);
    for (uint32_t c = 0; c < header->class_count; c++)
        valid &= model->starts[c] <= model->starts[c + 1];
    return valid;
}

/* The first format had this calibration, and each class's spread in place of its limit. */
struct first_calibration {
    double threshold; /* a limit was this, times the sum of the spread and 1.5 typical spreads */
    double typical_spread;
    double typical_rival;
    double typical_angle; /* if it was not 0, the threshold allowed for a factor that is no longer used */
    double sharpness;
};

#define FIRST_HEADER_EXCESS (sizeof(struct first_calibration) - sizeof(struct calibration))

/* Rewrites, in place, a block of the first format whose size is right. */
static void upgrade(struct model *model, struct model_header *header, size_t size)
{
    struct first_calibration first;
    memcpy(&first, (uint8_t *)header + offsetof(struct model_header, calibration), sizeof first);
    memmove(header + 1, (uint8_t *)(header + 1) + FIRST_HEADER_EXCESS,
            size - sizeof *header - FIRST_HEADER_EXCESS);
    const double threshold = first.typical_angle > 0 ? fmin(first.threshold, 1) : first.threshold;
    header->format = MODEL_FORMAT;
    header->calibration =
        (struct calibration){2.5 * threshold * first.typical_spread, first.typical_rival, first.sharpness};
    lay_out(model, header, header);
    for (uint32_t c = 0; c < header->class_count; c++)
        model->limits[c] = (float)(threshold * (model->limits[c] + 1.5 * first.typical_spread));
}

stipple_status model_adopt(struct model *model, void *bytes, size_t size, stipple_error *error)
{
    struct model_header *header = bytes;
    const bool is_first = size >= sizeof *header && header->format == FIRST_MODEL_FORMAT;
    if (size >= sizeof *header && (is_first || header->format == MODEL_FORMAT) && shape_is_valid(header) &&
        lay_out(model, header, NULL) + (is_first ? FIRST_HEADER_EXCESS : 0) == size) {
        if (is_first)
            upgrade(model, header, size);
        else
            lay_out(model, header, bytes);
        if (contents_are_valid(model))
            return STIPPLE_OK;
    }
    free(bytes);
    *model = (struct model){0};
    return FAIL(error, STIPPLE_DAMAGED, "the stored model is damaged; train it again");
}

void model_release(struct model *model)
{
    free(model->header);
    *model = (struct model){0};
}

void model_inputs(const struct model *model, const int8_t *vectors, size_t count, int8_t *inputs)
{
    if (model->header->whitened)
        whitening_apply(&model->whitening, vectors, count, model_input_unit(model->header), inputs);
    else
        memcpy(inputs, vectors, count * model->header->length);
}

double model_coefficient(const struct model *model, uint32_t own, uint32_t rival, size_t example)
{
    const size_t at = model_weights_at(model, own, rival) + (example - model->starts[own]);
    const double weight = model->header->weight_size == 1 ? ((const uint8_t *)model->weights)[at]
                                                          : ((const uint16_t *)model->weights)[at];
    return own < rival ? weight * model_rule(model, own, rival)->step
                       : -weight * model_rule(model, rival, own)->step;
}
