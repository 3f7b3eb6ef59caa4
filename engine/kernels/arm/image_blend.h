/* Weighted sums in NEON. Each function gives the number of outputs that it made. */
#include <arm_neon.h>

static inline int16x8_t widen(uint8x8_t bytes)
{
    return vreinterpretq_s16_u16(vmovl_u8(bytes));
}

static inline uint8x8_t to_levels(int32x4_t low, int32x4_t high)
{
    return vqmovun_s16(vcombine_s16(vrshrn_n_s32(low, BLEND_BITS), vrshrn_n_s32(high, BLEND_BITS)));
}

static size_t blend_rows_in_vectors(const uint8_t *const *rows, const int16_t *weights, size_t taps,
                                    size_t count, uint8_t *out)
{
    if (count < sizeof(uint8x16_t))
        return 0;
    for (size_t next = 0; next < count; next += sizeof(uint8x16_t)) {
        const size_t at = size_min(next, count - sizeof(uint8x16_t)); /* the last vector overlaps */
        int32x4_t sums[4] = {0};
        for (size_t t = 0; t < taps; t++) {
            const int16x4_t weight = vld1_dup_s16(weights + t);
            for (size_t half = 0; half < 2; half++) {
                const int16x8_t values = widen(vld1_u8(rows[t] + at + 8 * half));
                sums[2 * half] = vmlal_s16(sums[2 * half], vget_low_s16(values), weight);
                sums[2 * half + 1] = vmlal_s16(sums[2 * half + 1], vget_high_s16(values), weight);
            }
        }
        vst1q_u8(out + at, vcombine_u8(to_levels(sums[0], sums[1]), to_levels(sums[2], sums[3])));
    }
    return count;
}

/* The lanes of a sum are red, green, blue, and a spare one, whose byte the next pixel overwrites. */
static inline size_t blend_pixels(const uint8_t *row, const uint32_t *firsts, const int16_t *weights,
                                  size_t taps, size_t width, uint8_t *out)
{
    size_t x = 0;
    for (; x + 1 < width; x++) {
        const uint8_t *pixels = row + (size_t)firsts[x] * 3;
        int32x4_t sum = vdupq_n_s32(0);
        for (size_t t = 0; t < taps;
             t += BLEND_TAP_STEP, pixels += 3 * BLEND_TAP_STEP, weights += BLEND_TAP_STEP) {
            const int16x4_t four = vld1_s16(weights);
            const int16x8_t near = widen(vld1_u8(pixels)), far = widen(vld1_u8(pixels + 6));
            sum = vmlal_lane_s16(sum, vget_low_s16(near), four, 0);
            sum = vmlal_lane_s16(sum, vget_low_s16(vextq_s16(near, near, 3)), four, 1);
            sum = vmlal_lane_s16(sum, vget_low_s16(far), four, 2);
            sum = vmlal_lane_s16(sum, vget_low_s16(vextq_s16(far, far, 3)), four, 3);
        }
        const uint32_t pixel = vget_lane_u32(vreinterpret_u32_u8(to_levels(sum, sum)), 0);
        __builtin_memcpy(out + 3 * x, &pixel, sizeof pixel);
    }
    return x;
}

/* The usual numbers of taps get loops of their own, which unroll. */
static size_t blend_columns_in_vectors(const uint8_t *row, const uint32_t *firsts, const int16_t *weights,
                                       size_t taps, size_t width, uint8_t *out)
{
    return taps == 4   ? blend_pixels(row, firsts, weights, 4, width, out)
           : taps == 8 ? blend_pixels(row, firsts, weights, 8, width, out)
                       : blend_pixels(row, firsts, weights, taps, width, out);
}
