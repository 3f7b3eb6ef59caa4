/* Growing and sorting a set of labelled vectors. */
#include "classify/examples/examples.h"

#include "base/memory.h"

#include <string.h>

stipple_status examples_add(struct examples *examples, struct example example, const int8_t *vector,
                            stipple_error *error)
{
    const size_t count = examples->count + 1;
    if (!array_reserve(&examples->items, &examples->item_capacity, count, sizeof example) ||
        !array_reserve(&examples->vectors, &examples->vector_capacity, count, examples->length))
        return FAIL_NO_MEMORY(error);
    examples->items[examples->count] = example;
    memcpy(examples->vectors + examples->count * examples->length, vector, examples->length);
    examples->count = count;
    if (example.class_index >= examples->class_count)
        examples->class_count = example.class_index + 1;
    return STIPPLE_OK;
}

void examples_release(struct examples *examples)
{
    free(examples->items);
    free(examples->vectors);
    *examples = examples_like(examples);
}

void examples_sort(const struct examples *examples, uint32_t *starts, uint32_t *order)
{
    memset(starts, 0, (examples->class_count + (size_t)1) * sizeof *starts);
    for (size_t i = 0; i < examples->count; i++)
        starts[examples->items[i].class_index]++;
    for (uint32_t c = 0; c < examples->class_count; c++)
        starts[c + 1] += starts[c];
    for (size_t i = examples->count; i-- > 0;)
        order[--starts[examples->items[i].class_index]] = (uint32_t)i;
}
