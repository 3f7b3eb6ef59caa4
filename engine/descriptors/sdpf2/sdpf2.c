/* The default descriptor: histograms, then a fixed projection that evens out their variances. */
#include "descriptors/sdpf2/sdpf2.h"

#include "kernels/families/sdpf2.h"

#include <math.h>

#include "descriptors/sdpf2/projection.inc"

static void describe(const struct image *square, const void *learnt, void *scratch, int8_t *vector)
{
    (void)learnt;
    const struct kernels *kernels = kernels_get();
    int16_t features[SDPF2_FEATURES];
    sdpf2_features(kernels, square, scratch, features);
    for (size_t i = 0; i < SDPF2_FEATURES; i++)
        features[i] = (int16_t)(features[i] - centre[i]);

    int32_t sums[SDPF2_LENGTH];
    kernels->sdpf2->project(axes, SDPF2_LENGTH, features, SDPF2_FEATURES, sums);
    double values[SDPF2_LENGTH], squares = 1;
    for (size_t i = 0; i < SDPF2_LENGTH; i++) {
        values[i] = (double)sums[i] * gains[i];
        squares += values[i] * values[i];
    }
    const double scale = DESCRIPTOR_SCALE / sqrt(squares);
    for (size_t i = 0; i < SDPF2_LENGTH; i++)
        vector[i] = (int8_t)fmax(-127, fmin(127, round(values[i] * scale)));
}

const struct descriptor sdpf2_descriptor = {
    .name = "sdpf2",
    .version = 1,
    .length = SDPF2_LENGTH,
    .scratch_size = SDPF2_SCRATCH_SIZE,
    .describe = describe,
};
