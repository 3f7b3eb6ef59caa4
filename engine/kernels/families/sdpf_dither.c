#include "kernels/families/sdpf_dither.h"

#include <string.h>

static void dither_channel(const uint8_t *samples, const struct dither_tables *tables, uint8_t *colours)
{
    int from_above[DITHER_SIDE + 1] = {0};
    for (size_t y = 0; y < DITHER_SIDE; y++) {
        int from_left = 0;
        for (size_t x = 0; x < DITHER_SIDE; x++) {
            const size_t at = y * DITHER_SIDE + x;
            const int level = tables->linear[samples[3 * at]];
            const int carried = (from_left + from_above[x + 1] + DITHER_WHOLE / 2) >> 7;
            const int value = level + (carried < -128 ? -128 : carried > 127 ? 127 : carried);
            const int lit = value > 127;
            const int error = value - 255 * lit;
            const int folded = level < 128 ? level : 255 - level;
            from_left = error * tables->right[folded];
            from_above[x] += error * tables->down_left[folded];
            from_above[x + 1] = error * (DITHER_WHOLE - tables->right[folded] - tables->down_left[folded]);
            colours[at] = (uint8_t)(2 * colours[at] + lit);
        }
    }
}

static void dither(const uint8_t *rgb, const struct dither_tables *tables, uint8_t *colours)
{
    memset(colours, 0, (size_t)DITHER_SIDE * DITHER_SIDE);
    for (size_t channel = 0; channel < 3; channel++)
        dither_channel(rgb + channel, tables, colours);
}

const struct sdpf_dither_kernels LEVEL_SYMBOL(sdpf_dither_kernels) = {.dither = dither};
