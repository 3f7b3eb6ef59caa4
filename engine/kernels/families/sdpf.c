/*
 * The loops of sdpf: sorting dither patterns, their Hessian, and non-maximum suppression.
 *
 * The grid of patterns is walked as one long row, so that every loop is a single run of whole vectors. What
 * wraps round from one row to the next reaches only the border, which is cleared.
 */
#include "kernels/families/sdpf.h"

#include <math.h>
#include <string.h>

enum {
    ROW = SDPF_SIDE,
    INNER_RUN = SDPF_PATTERNS - 2 * ROW /* 3x3 windows, counted by their top left corners */
};

static inline void order(uint8_t *low, uint8_t *high)
{
    const uint8_t a = *low, b = *high;
    *low = a < b ? a : b;
    *high = a < b ? b : a;
}

static void sort_patterns(const uint8_t *restrict colours, struct sdpf_patterns *restrict patterns)
{
    for (size_t y = 0; y < ROW; y++) {
        const uint8_t *top = colours + y * 4 * ROW, *bottom = top + 2 * ROW;
        for (size_t x = 0; x < ROW; x++) {
            uint8_t a = top[2 * x], b = top[2 * x + 1], c = bottom[2 * x], d = bottom[2 * x + 1];
            order(&a, &b);
            order(&c, &d);
            order(&a, &c);
            order(&b, &d);
            order(&b, &c);
            patterns->colours[0][y * ROW + x] = a;
            patterns->colours[1][y * ROW + x] = b;
            patterns->colours[2][y * ROW + x] = c;
            patterns->colours[3][y * ROW + x] = d;
        }
    }
    for (size_t n = 0; n < 4; n++)
        memset(patterns->colours[n] + SDPF_PATTERNS, 0, SDPF_PADDED - SDPF_PATTERNS);
}

static inline uint8_t dissimilarity(const struct sdpf_patterns *patterns, size_t a, size_t b)
{
    uint8_t differing = 4;
    for (size_t n = 0; n < 4; n++)
        differing = (uint8_t)(differing - (patterns->colours[n][a] == patterns->colours[n][b]));
    return differing;
}

/* Of the pattern at the centre of the 3x3 window whose top left corner is `at`. */
static inline int16_t strength(const struct sdpf_dissimilarities *apart, size_t at)
{
    const uint8_t *right = apart->right[0] + at, *below = apart->below[0] + at;
    const uint8_t *far_right = apart->right[1] + at, *far_below = apart->below[1] + at;
    const uint8_t xx = (uint8_t)(right[ROW] + right[ROW + 1]);
    const uint8_t yy = (uint8_t)(below[1] + below[ROW + 1]);
    const uint8_t four_xy = (uint8_t)(far_right[0] + far_right[2 * ROW] + far_below[0] + far_below[2]);
    const uint8_t threshold = (uint8_t)(right[0] + right[1] + right[2 * ROW] + right[2 * ROW + 1] + below[0] +
                                        below[ROW] + below[2] + below[ROW + 2]);
    const int16_t determinant = (int16_t)(16 * xx * yy - four_xy * four_xy);
    const int16_t size = (int16_t)(determinant < 0 ? -determinant : determinant);
    return (int16_t)(size > (int16_t)(16 * threshold) ? size : 0);
}

static void hessian(const struct sdpf_patterns *restrict patterns,
                    struct sdpf_dissimilarities *restrict apart, int16_t *restrict strengths)
{
    for (size_t at = 0; at < SDPF_PATTERNS + ROW; at++) {
        apart->right[0][at] = dissimilarity(patterns, at, at + 1);
        apart->right[1][at] = dissimilarity(patterns, at, at + 2);
        apart->below[0][at] = dissimilarity(patterns, at, at + ROW);
        apart->below[1][at] = dissimilarity(patterns, at, at + 2 * ROW);
    }
    for (size_t at = 0; at < INNER_RUN; at++)
        strengths[at + ROW + 1] = strength(apart, at);

    memset(strengths, 0, ROW * sizeof *strengths);
    for (size_t y = 1; y < ROW - 1; y++)
        strengths[y * ROW] = strengths[y * ROW + ROW - 1] = 0;
    memset(strengths + SDPF_PATTERNS - ROW, 0, (SDPF_PADDED - SDPF_PATTERNS + ROW) * sizeof *strengths);
}

static inline int16_t larger(int16_t a, int16_t b)
{
    return (int16_t)(a > b ? a : b);
}

static inline uint8_t is_peak(const int16_t *window)
{
    int16_t most = 1;
    for (size_t y = 0; y < 3; y++)
        for (size_t x = 0; x < 3; x++)
            most = larger(most, window[y * ROW + x]);
    return window[ROW + 1] == most;
}

/* Packs 64 flags of 0 or 1. The product gathers the low bits of eight bytes into its top byte. */
static inline uint64_t pack_flags(const uint8_t *flags)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t eight;
        memcpy(&eight, flags + i, sizeof eight);
        bits |= (eight * UINT64_C(0x0102040810204080)) >> 56 << i;
    }
    return bits;
}

static size_t suppress(const int16_t *restrict strengths, uint16_t *restrict places)
{
    uint8_t peaks[INNER_RUN];
    for (size_t at = 0; at < INNER_RUN; at++)
        peaks[at] = is_peak(strengths + at);

    size_t count = 0;
    for (size_t at = 0; at < INNER_RUN; at += 64)
        for (uint64_t bits = pack_flags(peaks + at); bits; bits &= bits - 1)
            places[count++] = (uint16_t)(at + ROW + 1 + (size_t)__builtin_ctzll(bits));
    return count;
}

/* IEEE 754 defines division and the square root exactly, so floats give the same bytes everywhere. */
static void root_shares(const uint16_t *restrict counts, size_t length, uint32_t total, uint32_t scale,
                        int8_t *restrict roots)
{
    for (size_t i = 0; i < length; i++) {
        const int32_t doubled = (int32_t)(sqrtf((float)counts[i] / (float)total) * (float)(2 * scale));
        const int32_t root = (doubled + 1) >> 1;
        roots[i] = (int8_t)(root < 127 ? root : 127);
    }
}

const struct sdpf_kernels LEVEL_SYMBOL(sdpf_kernels) = {
    .sort_patterns = sort_patterns, .hessian = hessian, .suppress = suppress, .root_shares = root_shares};
