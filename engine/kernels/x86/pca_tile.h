/* Scores a tile of words with pmaddubsw, which cannot saturate on values up to 127. */
#include <immintrin.h>

enum {
    TILE_VECTORS = PCA_TILE / 16
};

static inline void score_tile(const struct pca_tile *restrict tile, const struct pca_patch *restrict patches,
                              word_scores *restrict scores, size_t first_word)
{
    __m256i sums[GROUP][TILE_VECTORS] = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < PCA_PATCH_LENGTH / 2; i++) {
        __m256i pairs[GROUP];
        for (size_t p = 0; p < GROUP; p++) {
            int16_t pair;
            memcpy(&pair, patches[p].values + 2 * i, sizeof pair);
            pairs[p] = _mm256_set1_epi16(pair);
        }
        /* With a plain load and a plain sum, GCC loads each vector twice and spills the sums. */
        for (size_t v = 0; v < TILE_VECTORS; v++) {
            const __m256i words = _mm256_lddqu_si256((const __m256i *)tile->pairs[i] + v);
            for (size_t p = 0; p < GROUP; p++)
                sums[p][v] = _mm256_adds_epu16(sums[p][v], _mm256_maddubs_epi16(pairs[p], words));
        }
    }
    for (size_t p = 0; p < GROUP; p++)
        for (size_t v = 0; v < TILE_VECTORS; v++) {
            const __m256i half_squares = _mm256_loadu_si256((const __m256i *)tile->half_squares + v);
            _mm256_storeu_si256((__m256i *)(scores[p] + first_word) + v,
                                _mm256_sub_epi16(sums[p][v], half_squares));
        }
}
