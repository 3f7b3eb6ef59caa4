/* The projection of a keypoint's features in NEON, with a widening multiply-add that GCC does not find. */
#include <arm_neon.h>

enum {
    PROJECTED_TOGETHER = 32 /* bits, whose sums fit ARMv7's registers */
};

/* The two products of a pair run in neighbouring lanes, and are added at the end. */
static inline void project(const struct projection *projection, const int8_t *features,
                           int16_t sums[CODE_BITS])
{
    for (size_t first = 0; first < CODE_BITS; first += PROJECTED_TOGETHER) {
        int16x8_t halves[PROJECTED_TOGETHER / 4] = {0};
#pragma GCC unroll 2
        for (size_t i = 0; i < PATCH_FEATURES / 2; i++) {
            int16_t both;
            memcpy(&both, features + 2 * i, sizeof both);
            const int8x16_t pair = vreinterpretq_s8_s16(vdupq_n_s16(both));
            for (size_t v = 0; v < PROJECTED_TOGETHER / 4; v += 2) {
                const int8x16_t weights = vld1q_s8(projection->weights[i][first + 4 * v]);
                halves[v] = vmlal_s8(halves[v], vget_low_s8(weights), vget_low_s8(pair));
                halves[v + 1] = vmlal_s8(halves[v + 1], vget_high_s8(weights), vget_high_s8(pair));
            }
        }
        for (size_t v = 0; v < PROJECTED_TOGETHER / 4; v++)
            vst1_s16(sums + first + 4 * v, vpadd_s16(vget_low_s16(halves[v]), vget_high_s16(halves[v])));
    }
}
