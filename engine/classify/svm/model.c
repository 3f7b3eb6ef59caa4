/* Laying a model out in one block of bytes, and checking a stored one. */
#include "classify/svm/model.h"

#include "base/memory.h"

#include <stipple/limits.h>

#include <string.h>

#define MODEL_FORMAT 0x316d7473 /* "stm1" */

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
    model->spreads = place(&layout, classes, sizeof *model->spreads);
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
                 is_moderate(header->calibration.threshold) &&
                 is_moderate(header->calibration.typical_spread) &&
                 is_moderate(header->calibration.sharpness);
    for (uint32_t c = 0; c < header->class_count; c++)
        valid &= model->starts[c] <= model->starts[c + 1];
    return valid;
}

stipple_status model_adopt(struct model *model, void *bytes, size_t size, stipple_error *error)
{
    const struct model_header *header = bytes;
    if (size >= sizeof *header && header->format == MODEL_FORMAT && shape_is_valid(header) &&
        lay_out(model, header, NULL) == size) {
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
