/* A filter for fit_sdpf2.py: raw 128x128 RGB squares in, their 16-bit sdpf2 features out. */
#include "descriptors/sdpf2/sdpf2.h"

#include <stdio.h>

int main(void)
{
    static _Alignas(64) uint8_t scratch[SDPF2_SCRATCH_SIZE];
    static uint8_t rgb[SQUARE_SIDE * SQUARE_SIDE * 3];
    const struct image square = {SQUARE_SIDE, SQUARE_SIDE, rgb};
    while (fread(rgb, sizeof rgb, 1, stdin) == 1) {
        int16_t features[SDPF2_FEATURES];
        sdpf2_features(kernels_get(), &square, scratch, features);
        if (fwrite(features, sizeof features, 1, stdout) != 1)
            return 1;
    }
    return ferror(stdin) || fflush(stdout) != 0;
}
