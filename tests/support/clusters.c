/* Generating examples in seeded clouds, for the tests of the classifier. */
#include "support/clusters.h"

#include "base/memory.h"
#include "base/random.h"
#include "classify/examples/examples.h"
#include "support/test.h"

void clusters_add(struct clusters *clusters, struct examples *examples, uint32_t class_index, size_t count)
{
    const double spread = 256 * sqrt(12 / (double)clusters->length / (1 + clusters->noise * clusters->noise));
    int8_t *vector = array_new(clusters->length, 1);
    assert_non_null(vector);
    examples->length = clusters->length;
    examples->unit = 256;
    for (size_t e = 0; e < count; e++) {
        const int64_t image = (int64_t)++clusters->next_seed;
        struct random centre = {~(uint64_t)class_index << 20}, cloud = {image};
        for (size_t i = 0; i < clusters->length; i++)
            vector[i] = nearest_byte(
                spread * (random_unit(&centre) - 0.5 + clusters->noise * (random_unit(&cloud) - 0.5)));
        assert_ok(examples_add(examples, (struct example){image, image, class_index}, vector, NULL));
    }
    free(vector);
}

struct examples clusters_make(struct clusters *clusters, uint32_t class_count, size_t each)
{
    struct examples examples = {0};
    for (uint32_t c = 0; c < class_count; c++)
        clusters_add(clusters, &examples, c, each);
    return examples;
}
