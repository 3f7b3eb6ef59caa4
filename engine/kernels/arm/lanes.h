/* Small NEON steps that ARMv7 and AArch64 spell differently, with the same result on each. */
#include <arm_neon.h>
#include <stdint.h>

/* Adds 16 products to a running sum, four in each lane. Two of them could overflow 16 bits, so no vmlal. */
static inline int32x4_t add_byte_products(int32x4_t sum, int8x16_t a, int8x16_t b)
{
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_s32(sum, a, b);
#else
    sum = vpadalq_s16(sum, vmull_s8(vget_low_s8(a), vget_low_s8(b)));
    return vpadalq_s16(sum, vmull_s8(vget_high_s8(a), vget_high_s8(b)));
#endif
}

static inline uint32x4_t add_byte_squares(uint32x4_t sum, uint8x16_t values)
{
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_u32(sum, values, values);
#else
    sum = vpadalq_u16(sum, vmull_u8(vget_low_u8(values), vget_low_u8(values)));
    return vpadalq_u16(sum, vmull_u8(vget_high_u8(values), vget_high_u8(values)));
#endif
}

/* Adds 8 products to a running sum, two in each lane. */
static inline int32x4_t add_products(int32x4_t sum, int16x8_t a, int16x8_t b)
{
    return vmlal_s16(vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b)), vget_high_s16(a), vget_high_s16(b));
}

/* The sums of neighbouring lanes, of `a` and then of `b`. */
static inline int32x4_t sum_pairs(int32x4_t a, int32x4_t b)
{
#ifdef __aarch64__
    return vpaddq_s32(a, b);
#else
    return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)),
                        vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
#endif
}

static inline int32x4_t sum_each_of_four(const int32x4_t *sums)
{
    return sum_pairs(sum_pairs(sums[0], sums[1]), sum_pairs(sums[2], sums[3]));
}

static inline int32_t sum_lanes(int32x4_t lanes)
{
#ifdef __aarch64__
    return vaddvq_s32(lanes);
#else
    const int32x2_t halves = vadd_s32(vget_low_s32(lanes), vget_high_s32(lanes));
    return vget_lane_s32(vpadd_s32(halves, halves), 0);
#endif
}
