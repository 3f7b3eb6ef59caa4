/*
 * sdpf2, the default descriptor. maps.c measures the picture on a grid, histograms.c counts what it
 * found into 800 features, and a fixed matrix brings those down to 256:
 *
 *     vector = unit(gains * axes (features - centre))
 *
 * tools/fit_sdpf2.py fits the matrix. A grey picture says nothing about colour, so its colour features count
 * as average: otherwise all grey pictures would resemble each other more than their own originals.
 */
#include "descriptors/sdpf2/sdpf2.h"

#include <math.h>

#include "descriptors/sdpf2/projection.inc"
#include "descriptors/sdpf2/unrelated.inc"

void sdpf2_describe(const struct image *square, void *scratch, int8_t vector[SDPF2_LENGTH])
{
    const struct kernels *kernels = kernels_get();
    struct sdpf2_features features;
    sdpf2_features(kernels, square, scratch, &features);
    for (size_t i = 0; i < SDPF2_FEATURES; i++)
        features.values[i] = (int16_t)(features.values[i] - centre[i]);
    if (features.colourfulness < SDPF2_ONE)
        for (size_t i = SDPF2_LUMA_FEATURES; i < SDPF2_FEATURES; i++)
            features.values[i] = (int16_t)(features.values[i] * features.colourfulness / SDPF2_ONE);

    int32_t sums[SDPF2_LENGTH];
    kernels->sdpf2->project(axes, SDPF2_LENGTH, features.values, SDPF2_FEATURES, sums);

    /* IEEE 754 fixes how each of these steps rounds, so every CPU agrees. */
    double values[SDPF2_LENGTH], squares = 1;
    for (size_t i = 0; i < SDPF2_LENGTH; i++) {
        values[i] = (double)sums[i] * gains[i];
        squares += values[i] * values[i];
    }
    const double scale = DESCRIPTOR_SCALE / sqrt(squares);
    for (size_t i = 0; i < SDPF2_LENGTH; i++) {
        const int rounded = (int)(values[i] * scale + (DESCRIPTOR_SCALE + 0.5)) - DESCRIPTOR_SCALE;
        vector[i] = (int8_t)(rounded > 127 ? 127 : rounded < -127 ? -127 : rounded);
    }
}

static stipple_status describe(const struct descriptor_batch *batch, stipple_error *error)
{
    (void)error;
    sdpf2_describe(batch->squares, batch->scratch, batch->vectors);
    return STIPPLE_OK;
}

const struct descriptor sdpf2_descriptor = {
    .name = "sdpf2",
    .version = 1,
    BUILT_IN_DESCRIPTOR,
    .length = SDPF2_LENGTH,
    .scratch_size = SDPF2_SCRATCH_SIZE,
    .is_always_stored = true,
    .is_packed = true,
    .unrelated = unrelated,
    .unrelated_count = sizeof unrelated / SDPF2_LENGTH,
    .describe = describe,
};
