/*
 * The dither's two tables of 128 bytes, held in registers. A look-up leaves alone a lane that is out of
 * range.
 */
#include <arm_neon.h>

#ifdef __aarch64__
static inline void look_up(const uint8_t *table, const int16_t *levels, int16_t *shares)
{
    const uint8x16x4_t low = vld1q_u8_x4(table), high = vld1q_u8_x4(table + sizeof low);
    for (size_t i = 0; i < SAMPLES; i += 16) {
        const uint8x16_t level = vuzp1q_u8(vreinterpretq_u8_s16(vld1q_s16(levels + i)),
                                           vreinterpretq_u8_s16(vld1q_s16(levels + i + 8)));
        const uint8x16_t folded = vminq_u8(level, ~level);
        const uint8x16_t found = vqtbx4q_u8(vqtbl4q_u8(low, folded), high, folded - vdupq_n_u8(sizeof low));
        vst1q_s16(shares + i, vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(found))));
        vst1q_s16(shares + i + 8, vreinterpretq_s16_u16(vmovl_high_u8(found)));
    }
}
#else
static inline uint8x8x4_t quarter_of(const uint8_t *table, size_t quarter)
{
    uint8x8x4_t part;
    memcpy(&part, table + quarter * sizeof part, sizeof part);
    return part;
}

static inline void look_up(const uint8_t *table, const int16_t *levels, int16_t *shares)
{
    const uint8x8x4_t first = quarter_of(table, 0), second = quarter_of(table, 1);
    const uint8x8x4_t third = quarter_of(table, 2), fourth = quarter_of(table, 3);
    const uint8x8_t step = vdup_n_u8(sizeof first);
    for (size_t i = 0; i < SAMPLES; i += 8) {
        const uint8x8_t level = vmovn_u16(vreinterpretq_u16_s16(vld1q_s16(levels + i)));
        const uint8x8_t folded = vmin_u8(level, ~level);
        uint8x8_t found = vtbx4_u8(vtbl4_u8(first, folded), second, folded - step);
        found = vtbx4_u8(vtbx4_u8(found, third, folded - step - step), fourth, folded - step - step - step);
        vst1q_s16(shares + i, vreinterpretq_s16_u16(vmovl_u8(found)));
    }
}
#endif

static void look_up_shares(const struct dither_shares *restrict shares, struct block *restrict block)
{
    look_up(shares->right, block->levels, block->right);
    look_up(shares->down_left, block->levels, block->down_left);
}
