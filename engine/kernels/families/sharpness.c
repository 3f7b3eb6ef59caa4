#include "kernels/families/sharpness.h"

#include "base/memory.h"

enum {
    STRIP = 2048, /* whose sums fit in 32 bits */
    ACROSS = 3 * CONTRAST_DISTANCE
};

static void add_energies(const uint8_t *rgb, ptrdiff_t stride, size_t count, struct energies *sums)
{
    const ptrdiff_t down = CONTRAST_DISTANCE * stride;
    for (size_t done = 0; done < count; done += STRIP) {
        const uint8_t *end = rgb + size_min(done + STRIP, count);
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

const struct sharpness_kernels LEVEL_SYMBOL(sharpness_kernels) = {.add_energies = add_energies};
