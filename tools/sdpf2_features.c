/*
 * A filter for fit_sdpf2.py. It reads raw 128x128 RGB squares, and writes 16-bit values: the number of
 * features and of luma features, then a struct sdpf2_features for each square.
 */
#include "descriptors/sdpf2/sdpf2.h"

#include <stdio.h>

int main(void)
{
    static _Alignas(64) uint8_t scratch[SDPF2_SCRATCH_SIZE];
    static uint8_t rgb[SQUARE_SIDE * SQUARE_SIDE * 3];
    const struct image square = {SQUARE_SIDE, SQUARE_SIDE, rgb};
    const int16_t counts[] = {SDPF2_FEATURES, SDPF2_LUMA_FEATURES};
    fwrite(counts, sizeof counts, 1, stdout);
    while (fread(rgb, sizeof rgb, 1, stdin) == 1) {
        struct sdpf2_features features;
        sdpf2_features(kernels_get(), &square, scratch, &features);
        fwrite(&features, sizeof features, 1, stdout);
    }
    return fflush(stdout) != 0 || ferror(stdout) || ferror(stdin);
}
