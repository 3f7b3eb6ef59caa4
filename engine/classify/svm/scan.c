#include "classify/svm/scan.h"

#include "base/memory.h"

stipple_status scan_create(struct scan *scan, const struct model *model, size_t batch, stipple_error *error)
{
    const struct model_header *header = model->header;
    *scan = (struct scan){
        .model = model,
        .cpu = kernels_get(),
        .inputs = array_new(batch, header->length),
        .batch_dots = array_new(header->example_count, batch * sizeof(int32_t)),
        .distances = array_new(header->example_count, sizeof(uint32_t)),
        .class_distances = array_new(header->class_count, sizeof(uint32_t)),
        .values = array_new(header->example_count, sizeof(double)),
    };
    if (!scan->inputs || !scan->batch_dots || !scan->distances || !scan->class_distances || !scan->values)
        return FAIL_NO_MEMORY(error);
    return STIPPLE_OK;
}

void scan_release(struct scan *scan)
{
    free(scan->inputs);
    free(scan->batch_dots);
    free(scan->distances);
    free(scan->class_distances);
    free(scan->values);
    *scan = (struct scan){0};
}

void scan_load(struct scan *scan, const int8_t *vectors, size_t count)
{
    const struct model *model = scan->model;
    scan->vectors = vectors;
    model_inputs(model, vectors, count, scan->inputs);
    scan->cpu->vector->dots(scan->inputs, count, model->inputs, model->header->example_count,
                            model->header->length, scan->batch_dots);
}

void scan_focus(struct scan *scan, size_t query, bool with_values)
{
    const struct model *model = scan->model;
    const size_t length = model->header->length, count = model->header->example_count;
    const uint32_t norm = squared_norm(scan->cpu, scan->inputs + query * length, length);
    scan->vector = scan->vectors + query * length;
    scan->dots = scan->batch_dots + query * count;
    scan->cpu->svm->distances(scan->dots, model->norms, norm, count, scan->distances);
    if (with_values)
        kernel_values(&model->header->kernel, scan->cpu, scan->dots, scan->distances, count, scan->values);
    scan->withdrawn_distance = SCAN_ABSENT;
    for (size_t i = 0; i < scan->withdrawn_count; i++) {
        const uint32_t example = scan->withdrawn[i];
        if (scan->distances[example] < scan->withdrawn_distance) {
            scan->nearest_withdrawn = example;
            scan->withdrawn_distance = scan->distances[example];
        }
        scan->distances[example] = SCAN_ABSENT;
    }
    for (uint32_t c = 0; c < model->header->class_count; c++)
        scan->class_distances[c] =
            scan->cpu->svm->minimum(scan->distances + model->starts[c], model_class_size(model, c));
}
