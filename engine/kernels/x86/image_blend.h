/* Weighted sums in AVX2, two taps to each pmaddwd. Each function gives the number of outputs that it made. */
#include <immintrin.h>

static inline __m256i to_levels(__m256i low, __m256i high)
{
    return _mm256_packs_epi32(_mm256_srai_epi32(low, BLEND_BITS), _mm256_srai_epi32(high, BLEND_BITS));
}

static inline __m256i add_products(__m256i sums, __m256i values, __m256i weights)
{
    return _mm256_add_epi32(sums, _mm256_madd_epi16(values, weights));
}

static size_t blend_rows_in_vectors(const uint8_t *const *rows, const int16_t *weights, size_t taps,
                                    size_t count, uint8_t *out)
{
    if (count < sizeof(__m256i))
        return 0;
    const __m256i zero = _mm256_setzero_si256(), half = _mm256_set1_epi32(HALF);
    for (size_t next = 0; next < count; next += sizeof(__m256i)) {
        const size_t at = size_min(next, count - sizeof(__m256i)); /* the last vector overlaps */
        __m256i sums[4] = {half, half, half, half};
        for (size_t t = 0; t < taps; t += 2) {
            const bool paired = t + 1 < taps;
            const __m256i pair = _mm256_set1_epi32(weights[t] | (paired ? weights[t + 1] << 16 : 0));
            const __m256i a = _mm256_loadu_si256((const __m256i *)(rows[t] + at));
            const __m256i b = _mm256_loadu_si256((const __m256i *)(rows[t + paired] + at));
            const __m256i low = _mm256_unpacklo_epi8(a, b), high = _mm256_unpackhi_epi8(a, b);
            sums[0] = add_products(sums[0], _mm256_unpacklo_epi8(low, zero), pair);
            sums[1] = add_products(sums[1], _mm256_unpackhi_epi8(low, zero), pair);
            sums[2] = add_products(sums[2], _mm256_unpacklo_epi8(high, zero), pair);
            sums[3] = add_products(sums[3], _mm256_unpackhi_epi8(high, zero), pair);
        }
        _mm256_storeu_si256((__m256i *)(out + at),
                            _mm256_packus_epi16(to_levels(sums[0], sums[1]), to_levels(sums[2], sums[3])));
    }
    return count;
}

/* Red, green, blue and zero for two outputs, one in each half. */
static inline __m256i blend_two_pixels(const uint8_t *row, const uint32_t *firsts, const int16_t *weights,
                                       size_t taps)
{
    const __m256i near =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1));
    const __m256i far = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(6, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1));
    const uint8_t *left = row + (size_t)firsts[0] * 3, *right = row + (size_t)firsts[1] * 3;
    __m256i sums = _mm256_set1_epi32(HALF);
    for (size_t t = 0; t < taps; t += BLEND_TAP_STEP) {
        const __m256i pixels =
            _mm256_loadu2_m128i((const __m128i *)(right + 3 * t), (const __m128i *)(left + 3 * t));
        const __m256i four = _mm256_setr_m128i(_mm_loadl_epi64((const __m128i *)(weights + t)),
                                               _mm_loadl_epi64((const __m128i *)(weights + taps + t)));
        sums = add_products(sums, _mm256_shuffle_epi8(pixels, near), _mm256_shuffle_epi32(four, 0x00));
        sums = add_products(sums, _mm256_shuffle_epi8(pixels, far), _mm256_shuffle_epi32(four, 0x55));
    }
    return sums;
}

static size_t blend_columns_in_vectors(const uint8_t *row, const uint32_t *firsts, const int16_t *weights,
                                       size_t taps, size_t width, uint8_t *out)
{
    if (width < 4)
        return 0;
    const __m128i in_order = _mm_setr_epi8(0, 1, 2, 8, 9, 10, 4, 5, 6, 12, 13, 14, -1, -1, -1, -1);
    for (size_t next = 0; next < width; next += 4) {
        const size_t x = size_min(next, width - 4);
        const __m256i levels =
            to_levels(blend_two_pixels(row, firsts + x, weights + x * taps, taps),
                      blend_two_pixels(row, firsts + x + 2, weights + (x + 2) * taps, taps));
        const __m128i pixels = _mm_shuffle_epi8(
            _mm_packus_epi16(_mm256_castsi256_si128(levels), _mm256_extracti128_si256(levels, 1)), in_order);
        _mm_storel_epi64((__m128i *)(out + 3 * x), pixels);
        _mm_storeu_si32(out + 3 * x + 8, _mm_srli_si128(pixels, 8));
    }
    return width;
}
