/* The two loops of sdpf2 that are faster in AVX2 intrinsics: the split into planes, and the projection. */
#include "kernels/x86/lanes.h"

/* The split unpacks RGB in few shuffles, and divides in floating point, which is faster. */

struct channels {
    __m256i red, green, blue;
};

/* One channel of 8 pixels in each half, given their first 16 and their last 16 bytes. */
static ALWAYS_INLINE __m256i pick_channel(__m256i first, __m256i last, int16_t channel)
{
    /* A shuffle gives 0 for a byte whose top bit is set. */
    enum {
        HIGH = INT16_MIN,
        NONE = HIGH + 0x80
    };
    const __m128i from_first = _mm_setr_epi16(HIGH, HIGH + 3, HIGH + 6, HIGH + 9, NONE, NONE, NONE, NONE);
    const __m128i from_last =
        _mm_setr_epi16(NONE, NONE, NONE, NONE, HIGH + 4, HIGH + 7, HIGH + 10, HIGH + 13);
    const __m256i offset = _mm256_set1_epi16(channel);
    return _mm256_or_si256(
        _mm256_shuffle_epi8(first, _mm256_add_epi16(_mm256_broadcastsi128_si256(from_first), offset)),
        _mm256_shuffle_epi8(last, _mm256_add_epi16(_mm256_broadcastsi128_si256(from_last), offset)));
}

static ALWAYS_INLINE __m256i times(__m256i values, short factor)
{
    return _mm256_mullo_epi16(values, _mm256_set1_epi16(factor));
}

/* Unpacks 16 pixels and stores their luma. */
static ALWAYS_INLINE struct channels split_pixels(const uint8_t *rgb, int16_t *luma)
{
    const __m256i first = _mm256_loadu2_m128i((const __m128i *)(rgb + 24), (const __m128i *)rgb);
    const __m256i last = _mm256_loadu2_m128i((const __m128i *)(rgb + 32), (const __m128i *)(rgb + 8));
    const struct channels pixels = {pick_channel(first, last, 0), pick_channel(first, last, 1),
                                    pick_channel(first, last, 2)};
    const __m256i sum =
        _mm256_add_epi16(_mm256_add_epi16(times(pixels.red, LUMA_RED), times(pixels.green, LUMA_GREEN)),
                         times(pixels.blue, LUMA_BLUE));
    _mm256_storeu_si256((__m256i *)luma, _mm256_srli_epi16(sum, 4));
    return pixels;
}

static ALWAYS_INLINE __m256i block_sums(__m256i above, __m256i below)
{
    return _mm256_madd_epi16(_mm256_add_epi16(above, below), _mm256_set1_epi16(1));
}

/*
 * What with_sign(fraction(...)) gives: the greatest whole number below |part| * 2^shift / whole. That
 * quotient is under 2048 and `whole` under 4096, so a float never rounds it across a whole number.
 */
static ALWAYS_INLINE void store_quotients(__m256i part, int shift, __m256 whole, int16_t *out)
{
    const __m256i scaled =
        _mm256_sub_epi32(_mm256_slli_epi32(part, shift), _mm256_sign_epi32(_mm256_set1_epi32(1), part));
    const __m256i quotients = _mm256_cvttps_epi32(_mm256_div_ps(_mm256_cvtepi32_ps(scaled), whole));
    _mm_storeu_si128((__m128i *)out, _mm_packs_epi32(_mm256_castsi256_si128(quotients),
                                                     _mm256_extracti128_si256(quotients, 1)));
}

static void split(const uint8_t *rgb, int16_t *luma, int16_t *red_green, int16_t *yellow_blue)
{
    for (size_t y = 0; y < FULL_SIDE; y += 2)
        for (size_t x = 0; x < FULL_SIDE; x += 16, red_green += 8, yellow_blue += 8) {
            const size_t at = y * FULL_SIDE + x;
            const struct channels above = split_pixels(rgb + 3 * at, luma + at);
            const struct channels below = split_pixels(rgb + 3 * (at + FULL_SIDE), luma + at + FULL_SIDE);
            const __m256i red = block_sums(above.red, below.red),
                          green = block_sums(above.green, below.green);
            const __m256i blue = block_sums(above.blue, below.blue), yellow = _mm256_add_epi32(red, green);
            const __m256 total = _mm256_cvtepi32_ps(
                _mm256_add_epi32(_mm256_add_epi32(yellow, blue), _mm256_set1_epi32(DARKNESS)));
            store_quotients(_mm256_sub_epi32(red, green), 11, total, red_green);
            store_quotients(_mm256_sub_epi32(yellow, _mm256_add_epi32(blue, blue)), 10, total, yellow_blue);
        }
}

/* One tile of the projection. It widens the bytes straight from memory. */
static ALWAYS_INLINE void project_tile(const int8_t *rows, const int16_t *values, size_t length,
                                       int32_t *sums)
{
    __m256i tile[TILE_ROWS] = {0};
    for (size_t i = 0; i < length; i += 16) {
        const __m256i some = pinned(_mm256_loadu_si256((const __m256i *)(values + i)));
        for (size_t r = 0; r < TILE_ROWS; r++)
            tile[r] = add_products(tile[r], widen(rows + r * length + i), some);
    }
    _mm_storeu_si128((__m128i *)sums, sum_each_of_four(tile));
}
