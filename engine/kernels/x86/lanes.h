/* Small AVX2 steps that several families share. */
#include <immintrin.h>
#include <stdint.h>

/* 16 bytes as 16-bit values. */
static inline __m256i widen(const int8_t *values)
{
    return _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)values));
}

/*
 * Keeps a value in its register. Without this, GCC 12 copies a running sum or reloads a value at every step.
 */
static inline __m256i pinned(__m256i value)
{
    __asm__("" : "+x"(value));
    return value;
}

/* Adds the products of 16-bit values to a running sum, two in each 32-bit lane. */
static inline __m256i add_products(__m256i sum, __m256i a, __m256i b)
{
    return pinned(_mm256_add_epi32(sum, _mm256_madd_epi16(a, b)));
}

/* The totals of the 32-bit lanes of four registers. */
static inline __m128i sum_each_of_four(const __m256i *sums)
{
    const __m256i halves =
        _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]), _mm256_hadd_epi32(sums[2], sums[3]));
    return _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
}
