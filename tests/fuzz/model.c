/* A stored model's bytes: they are refused, or answer a query. */
#include "base/memory.h"
#include "classify/svm/predict.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    void *bytes = array_new(size, 1);
    struct model model;
    if (!bytes || model_adopt(&model, memcpy(bytes, data, size), size, NULL) != STIPPLE_OK)
        return 0;
    struct prediction prediction;
    if (model.header->example_count > 0)
        predict(&(struct updated_model){.model = &model}, model.inputs, 1, 1, &prediction, NULL);
    model_release(&model);
    return 0;
}
