/*
 * The loops over rows of RGB pixels. The intrinsics take the bulk of a row, and leave what fills no whole
 * vector to the plain loops.
 */
#include "kernels/families/image.h"

#include "base/memory.h"

enum {
    HALF = 1 << (BLEND_BITS - 1),
    STRIP = 256,         /* sums that stay in the first-level cache while every row passes */
    ENERGY_STRIP = 2048, /* bytes whose energies fit in 32 bits */
    ACROSS = 3 * CONTRAST_DISTANCE
};

#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
#include "kernels/x86/image_blend.h"
#elif defined(KERNELS_NEON)
#include "kernels/arm/image_blend.h"
#else
#define blend_rows_in_vectors(...) 0
#define blend_columns_in_vectors(...) 0
#endif

static void blend_rows(const uint8_t *const *rows, const int16_t *weights, size_t taps, size_t count,
                       uint8_t *restrict out)
{
    for (size_t at = blend_rows_in_vectors(rows, weights, taps, count, out); at < count; at += STRIP) {
        const size_t length = size_min(STRIP, count - at);
        int32_t sums[STRIP];
        for (size_t i = 0; i < length; i++)
            sums[i] = HALF + weights[0] * rows[0][at + i];
        for (size_t t = 1; t < taps; t++)
            for (size_t i = 0; i < length; i++)
                sums[i] += weights[t] * rows[t][at + i];
        for (size_t i = 0; i < length; i++)
            out[at + i] = (uint8_t)(sums[i] >> BLEND_BITS);
    }
}

static void blend_columns(const uint8_t *row, const uint32_t *firsts, const int16_t *weights, size_t taps,
                          size_t width, uint8_t *restrict out)
{
    for (size_t x = blend_columns_in_vectors(row, firsts, weights, taps, width, out); x < width; x++) {
        const uint8_t *pixels = row + (size_t)firsts[x] * 3;
        int32_t sums[3] = {HALF, HALF, HALF};
        for (size_t t = 0; t < taps; t += BLEND_TAP_STEP)
            for (size_t step = 0; step < BLEND_TAP_STEP; step++)
                for (size_t channel = 0; channel < 3; channel++)
                    sums[channel] += weights[x * taps + t + step] * pixels[3 * (t + step) + channel];
        for (size_t channel = 0; channel < 3; channel++)
            out[3 * x + channel] = (uint8_t)(sums[channel] >> BLEND_BITS);
    }
}

static void flatten(const uint8_t *restrict rgba, size_t width, uint8_t backdrop, uint8_t *restrict rgb)
{
    for (size_t x = 0; x < width; x++) {
        const uint8_t alpha = rgba[4 * x + 3];
        const uint16_t behind = (uint16_t)(backdrop * (255 - alpha) + 127);
        for (size_t channel = 0; channel < 3; channel++)
            rgb[3 * x + channel] = (uint8_t)((uint16_t)(rgba[4 * x + channel] * alpha + behind) / 255);
    }
}

static void add_energies(const uint8_t *rgb, ptrdiff_t stride, size_t count, struct energies *sums)
{
    const ptrdiff_t down = CONTRAST_DISTANCE * stride;
    for (size_t done = 0; done < count; done += ENERGY_STRIP) {
        const uint8_t *end = rgb + size_min(done + ENERGY_STRIP, count);
        int32_t detail = 0, contrast = 0;
        for (const uint8_t *at = rgb + done; at < end; at++) {
            const int16_t second_x = (int16_t)(2 * *at - at[-3] - at[3]);
            const int16_t second_y = (int16_t)(2 * *at - at[-stride] - at[stride]);
            const int16_t first_x = (int16_t)(at[ACROSS] - at[-ACROSS]);
            const int16_t first_y = (int16_t)(at[down] - at[-down]);
            detail += second_x * second_x + second_y * second_y;
            contrast += first_x * first_x + first_y * first_y;
        }
        sums->detail += (uint64_t)detail;
        sums->contrast += (uint64_t)contrast;
    }
}

const struct image_kernels LEVEL_SYMBOL(image_kernels) = {.blend_rows = blend_rows,
                                                          .blend_columns = blend_columns,
                                                          .flatten = flatten,
                                                          .add_energies = add_energies};
