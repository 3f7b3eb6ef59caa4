/* The dither's two tables of 128 bytes, looked up 16 bytes at a time with pshufb. */
#include <immintrin.h>

enum {
    PARTS = 8
};

/*
 * pshufb gives zero for a negative index, so index - 16 n reads part n only if the wanted part is n or later.
 * Each part is stored as its difference from the one before, and the parts read then add up to the wanted
 * one.
 */
static inline void split_table(const uint8_t *table, __m256i *parts)
{
    __m256i previous = _mm256_setzero_si256();
    for (size_t n = 0; n < PARTS; n++) {
        const __m256i part = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table + n));
        parts[n] = _mm256_xor_si256(part, previous);
        previous = part;
    }
}

static inline void store_unpacked(__m256i bytes, int16_t *wide)
{
    _mm256_storeu_si256((__m256i *)wide, _mm256_unpacklo_epi8(bytes, _mm256_setzero_si256()));
    _mm256_storeu_si256((__m256i *)wide + 1, _mm256_unpackhi_epi8(bytes, _mm256_setzero_si256()));
}

static void look_up_shares(const struct dither_shares *restrict shares, struct block *restrict block)
{
    __m256i right_parts[PARTS], down_left_parts[PARTS];
    split_table(shares->right, right_parts);
    split_table(shares->down_left, down_left_parts);
    for (size_t i = 0; i < SAMPLES; i += sizeof(__m256i)) {
        const __m256i *wide = (const __m256i *)(block->levels + i);
        const __m256i levels = _mm256_packus_epi16(_mm256_loadu_si256(wide), _mm256_loadu_si256(wide + 1));
        __m256i right = _mm256_setzero_si256(), down_left = right;
        __m256i index = _mm256_xor_si256(levels, _mm256_cmpgt_epi8(_mm256_setzero_si256(), levels));
        for (size_t n = 0; n < PARTS; n++) {
            right = _mm256_xor_si256(right, _mm256_shuffle_epi8(right_parts[n], index));
            down_left = _mm256_xor_si256(down_left, _mm256_shuffle_epi8(down_left_parts[n], index));
            index = _mm256_subs_epi8(index, _mm256_set1_epi8(16));
        }
        store_unpacked(right, block->right + i);
        store_unpacked(down_left, block->down_left + i);
    }
}
