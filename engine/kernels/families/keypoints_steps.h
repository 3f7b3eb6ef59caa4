/* In plain C, the steps of keypoints.c that x86/keypoints.h has in intrinsics. */

/* Eight flags of 0 or 1, as bits. */
static inline uint64_t gather_bits(const uint8_t *flags)
{
    uint64_t eight;
    memcpy(&eight, flags, sizeof eight);
    return eight * 0x0102040810204080U >> 56;
}

static void strengths(const uint16_t *levels, ptrdiff_t stride, size_t count, int16_t *restrict found)
{
    for (size_t i = 0; i < count; i++)
        found[i] = strength_of(hessian_at(levels + i, stride));
}

/* A bit for each of PEAK_BLOCK. */
static inline uint64_t mark_peaks(const int16_t *middle, ptrdiff_t stride, int16_t least)
{
    const int16_t *above = middle - stride, *below = middle + stride;
    uint8_t flags[PEAK_BLOCK];
    for (ptrdiff_t i = 0; i < PEAK_BLOCK; i++) {
        const int16_t before = greater(greater(above[i - 1], above[i]), greater(above[i + 1], middle[i - 1]));
        const int16_t after = greater(greater(below[i - 1], below[i]), greater(below[i + 1], middle[i + 1]));
        flags[i] = (middle[i] > greater(before, least)) & (middle[i] >= after);
    }
    uint64_t peaks = 0;
    for (size_t i = 0; i < PEAK_BLOCK; i += 8)
        peaks |= gather_bits(flags + i) << i;
    return peaks;
}

static int32_t greatest_hessian(const uint16_t *corner, ptrdiff_t stride, int32_t side)
{
    int32_t columns[4] = {0};
    for (ptrdiff_t y = 0; y < side; y++)
#pragma GCC unroll 1
        for (ptrdiff_t x = 0; x < 4; x++)
            columns[x] = most(columns[x], hessian_at(corner + y * stride + x, stride));
    return most(most(columns[0], columns[1]), most(columns[2], side > 3 ? columns[3] : 0));
}

static inline void sum_votes(uint16_t votes[DIRECTIONS][LANES], int32_t heights[DIRECTIONS])
{
    for (size_t d = 0; d < DIRECTIONS; d++) {
        int32_t sum = 0;
#pragma GCC unroll 1
        for (size_t i = 0; i < LANES; i++)
            sum += votes[d][i] >> 1;
        heights[d] = sum;
    }
}

/* The fraction is in 32768ths. */
static inline int16_t between(int16_t from, int16_t to, int16_t fraction)
{
    return (int16_t)(from + 2 * scaled_signed((int16_t)(to - from), fraction));
}

static ALWAYS_INLINE void sample_square(const struct grey_plane *plane, const struct sampling_grid *grid,
                                        int32_t side, int16_t *restrict samples)
{
    const int32_t width = plane->width, last_x = (width - 1) * 65536 - 1,
                  last_y = (plane->height - 1) * 65536 - 1;
    int32_t offsets[PATCH_SAMPLES];
    int16_t across[PATCH_SAMPLES], down[PATCH_SAMPLES];
    for (int32_t row = 0; row < side; row++)
#pragma GCC unroll 1
        for (int32_t column = 0; column < side; column++) {
            const int32_t x =
                clamped(grid->origin[0] + column * grid->across[0] + row * grid->down[0], last_x);
            const int32_t y =
                clamped(grid->origin[1] + column * grid->across[1] + row * grid->down[1], last_y);
            offsets[row * side + column] = (y >> 16) * width + (x >> 16);
            across[row * side + column] = (int16_t)((x & 0xffff) >> 1);
            down[row * side + column] = (int16_t)((y & 0xffff) >> 1);
        }
    int16_t upper[PATCH_SAMPLES][2], lower[PATCH_SAMPLES][2];
    const uint16_t *levels = plane->levels;
#pragma GCC unroll 4
    for (int32_t i = 0; i < side * side; i++) {
        memcpy(upper[i], levels + offsets[i], sizeof upper[i]);
        memcpy(lower[i], levels + width + offsets[i], sizeof lower[i]);
    }
    for (int32_t i = 0; i < side * side; i++)
        samples[i] =
            (int16_t)((between(upper[i][0], lower[i][0], down[i]) * (int16_t)(INT16_MAX - across[i]) +
                       between(upper[i][1], lower[i][1], down[i]) * across[i]) >>
                      15);
}

static inline void pool_columns(const int16_t bands[BANDS * LANES], int32_t sums[restrict PATCH_FEATURES])
{
    for (size_t cell = 0; cell < CELLS; cell++)
        for (size_t band = 0; band < BANDS; band++) {
            int32_t sum = 0;
            for (size_t i = 0; i < LANES; i++)
                sum += bands[band * LANES + i] * cell_weights[cell][i];
            sums[cell * BANDS + band] = sum >> 8;
        }
}

static inline void take_roots(const int32_t sums[PATCH_FEATURES], float gain, int8_t *restrict roots)
{
    for (size_t i = 0; i < PATCH_FEATURES; i++) {
        const int32_t root = (int32_t)sqrtf((float)sums[i] * gain);
        roots[i] = (int8_t)(root < INT8_MAX ? root : INT8_MAX);
    }
}

#ifdef KERNELS_NEON
#include "kernels/arm/keypoints.h"
#else
static inline void project(const struct projection *projection, const int8_t *features,
                           int16_t sums[restrict CODE_BITS])
{
    memset(sums, 0, CODE_BITS * sizeof *sums);
    for (size_t i = 0; i < PATCH_FEATURES / 2; i++)
        for (size_t bit = 0; bit < CODE_BITS; bit++)
            sums[bit] = (int16_t)(sums[bit] + features[2 * i] * projection->weights[i][bit][0] +
                                  features[2 * i + 1] * projection->weights[i][bit][1]);
}
#endif

static void encode(const struct projection *projection, const int8_t *features, size_t count,
                   struct code *codes, struct key_margins *margins)
{
    for (size_t p = 0; p < count; p++, features += PATCH_FEATURES) {
        int16_t sums[CODE_BITS];
        project(projection, features, sums);
        for (size_t bit = 0; bit < CODE_BITS; bit++)
            sums[bit] = (int16_t)(sums[bit] - projection->thresholds[bit]);
        uint8_t flags[CODE_BITS];
        for (size_t bit = 0; bit < CODE_BITS; bit++)
            flags[bit] = sums[bit] > 0;
        codes[p] = (struct code){0};
        for (size_t bit = 0; bit < CODE_BITS; bit += 8)
            codes[p].bits[bit / 64] |= gather_bits(flags + bit) << bit % 64;
        for (size_t bit = 0; bit < KEY_BITS; bit++)
            margins[p].bits[bit] = (uint8_t)clamped(abs(sums[bit]) / MARGIN_STEP, UINT8_MAX);
    }
}
