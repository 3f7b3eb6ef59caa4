/* The steps of keypoints.c that are faster in AVX2 intrinsics. families/keypoints_steps.h has them in plain
 * C. */
#include "kernels/x86/lanes.h"

static inline __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

static inline __m256i load_four(const void *from)
{
    return _mm256_zextsi128_si256(_mm_loadl_epi64(from));
}

/* hessian_at for each lane that `get` loads, in the order that unpacking gives. */
static ALWAYS_INLINE void hessians(const uint16_t *at, ptrdiff_t stride, __m256i (*get)(const void *),
                                   __m256i *low, __m256i *high)
{
    const __m256i twice = _mm256_slli_epi16(get(at), 1);
    const __m256i xx = _mm256_sub_epi16(_mm256_add_epi16(get(at - 1), get(at + 1)), twice);
    const __m256i yy = _mm256_sub_epi16(_mm256_add_epi16(get(at - stride), get(at + stride)), twice);
    const __m256i xy =
        _mm256_srai_epi16(_mm256_sub_epi16(_mm256_add_epi16(get(at - stride - 1), get(at + stride + 1)),
                                           _mm256_add_epi16(get(at - stride + 1), get(at + stride - 1))),
                          2);
    const __m256i opposite = _mm256_sub_epi16(_mm256_setzero_si256(), xy);
    *low = _mm256_madd_epi16(_mm256_unpacklo_epi16(xx, xy), _mm256_unpacklo_epi16(yy, opposite));
    *high = _mm256_madd_epi16(_mm256_unpackhi_epi16(xx, xy), _mm256_unpackhi_epi16(yy, opposite));
}

static inline __m256i strengths_of(__m256i responses)
{
    return _mm256_srai_epi32(_mm256_castps_si256(_mm256_cvtepi32_ps(responses)), 16);
}

static void strengths(const uint16_t *levels, ptrdiff_t stride, size_t count, int16_t *found)
{
    for (size_t i = 0; i < count; i += LANES) {
        __m256i low, high;
        hessians(levels + i, stride, load, &low, &high);
        _mm256_storeu_si256((__m256i *)(found + i),
                            _mm256_packs_epi32(strengths_of(low), strengths_of(high)));
    }
}

/* A bit for each of 32 lanes, which is set if the lane is negative. */
static inline uint64_t sign_bits(__m256i first, __m256i second)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_permute4x64_epi64(_mm256_packs_epi16(first, second), 0xd8));
}

static inline __m256i greatest_of_four(const int16_t *three, const int16_t *fourth)
{
    return _mm256_max_epi16(_mm256_max_epi16(load(three), load(three + 1)),
                            _mm256_max_epi16(load(three + 2), load(fourth)));
}

static inline uint64_t mark_peaks(const int16_t *middle, ptrdiff_t stride, int16_t least)
{
    __m256i flags[PEAK_BLOCK / LANES];
    for (size_t i = 0; i < PEAK_BLOCK / LANES; i++, middle += LANES) {
        const __m256i before =
            _mm256_max_epi16(greatest_of_four(middle - stride - 1, middle - 1), _mm256_set1_epi16(least));
        const __m256i after = greatest_of_four(middle + stride - 1, middle + 1), own = load(middle);
        flags[i] = _mm256_andnot_si256(_mm256_cmpgt_epi16(after, own), _mm256_cmpgt_epi16(own, before));
    }
    return sign_bits(flags[0], flags[1]) | sign_bits(flags[2], flags[3]) << 32;
}

static int32_t greatest_hessian(const uint16_t *corner, ptrdiff_t stride, int32_t side)
{
    __m128i greatest = _mm_setzero_si128();
    for (ptrdiff_t y = 0; y < side; y++) {
        __m256i low, high;
        hessians(corner + y * stride, stride, load_four, &low, &high);
        greatest = _mm_max_epi32(greatest, _mm256_castsi256_si128(low));
    }
    greatest = _mm_and_si128(greatest, _mm_cmpgt_epi32(_mm_set1_epi32(side), _mm_setr_epi32(0, 1, 2, 3)));
    greatest = _mm_max_epi32(greatest, _mm_shuffle_epi32(greatest, 0x4e));
    return _mm_cvtsi128_si32(_mm_max_epi32(greatest, _mm_shuffle_epi32(greatest, 0xb1)));
}

static inline void sum_votes(uint16_t votes[DIRECTIONS][LANES], int32_t heights[DIRECTIONS])
{
    for (size_t d = 0; d < DIRECTIONS; d += 4) {
        __m256i pairs[4];
        for (size_t i = 0; i < 4; i++)
            pairs[i] = _mm256_madd_epi16(_mm256_srli_epi16(load(votes[d + i]), 1), _mm256_set1_epi16(1));
        _mm_storeu_si128((__m128i *)(heights + d), sum_each_of_four(pairs));
    }
}

/* One coordinate of the samples of two rows, which fill three or four vectors. */
static ALWAYS_INLINE __m256i first_places(const struct sampling_grid *grid, size_t axis, int32_t side,
                                          int32_t vector)
{
    const __m256i lanes =
        _mm256_add_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(8 * vector));
    const __m256i is_second = _mm256_cmpgt_epi32(lanes, _mm256_set1_epi32(side - 1));
    const __m256i wrap = _mm256_set1_epi32(grid->down[axis] - side * grid->across[axis]);
    return _mm256_add_epi32(
        _mm256_add_epi32(_mm256_set1_epi32(grid->origin[axis]), _mm256_and_si256(is_second, wrap)),
        _mm256_mullo_epi32(lanes, _mm256_set1_epi32(grid->across[axis])));
}

static inline __m256i clamped_lanes(__m256i places, int32_t side)
{
    return _mm256_min_epi32(_mm256_max_epi32(places, _mm256_setzero_si256()),
                            _mm256_set1_epi32((side - 1) * 65536 - 1));
}

static inline __m256i spread_pair(const uint16_t *pair)
{
    int32_t both;
    memcpy(&both, pair, sizeof both);
    return pinned(_mm256_set1_epi32(both));
}

/* Loads and blends measure faster than the gather instruction. */
static ALWAYS_INLINE __m256i gather_pairs(const uint16_t *levels, const uint32_t offsets[8])
{
    __m256i two[4];
    for (size_t i = 0; i < 4; i++)
        two[i] = _mm256_blend_epi32(spread_pair(levels + offsets[2 * i]),
                                    spread_pair(levels + offsets[2 * i + 1]), 0xaa);
    return _mm256_blend_epi32(_mm256_blend_epi32(two[0], two[1], 0xcc),
                              _mm256_blend_epi32(two[2], two[3], 0xcc), 0xf0);
}

/* The fraction of each place, in 32768ths, in both halves of its lane. */
static inline __m256i fractions(__m256i places)
{
    const __m128i low_halves = _mm_setr_epi32(0x01000100, 0x05040504, 0x09080908, 0x0d0c0d0c);
    return _mm256_srli_epi16(_mm256_shuffle_epi8(places, _mm256_broadcastsi128_si256(low_halves)), 1);
}

static ALWAYS_INLINE void sample_square(const struct grey_plane *plane, const struct sampling_grid *grid,
                                        int32_t side, int16_t *samples)
{
    const int32_t width = plane->width, height = plane->height;
    const uint16_t *levels = plane->levels;
    _Alignas(32) uint32_t offsets[PATCH_SAMPLES / 8][8];
    __m256i across[PATCH_SAMPLES / 8], down[PATCH_SAMPLES / 8];
    for (int32_t vector = 0; vector < side / 4; vector++) {
        __m256i xs = first_places(grid, 0, side, vector), ys = first_places(grid, 1, side, vector);
        for (int32_t i = vector; i < side * side / 8; i += side / 4) {
            const __m256i x = clamped_lanes(xs, width), y = clamped_lanes(ys, height);
            const __m256i pixels = _mm256_blend_epi16(_mm256_srli_epi32(x, 16), y, 0xaa);
            _mm256_store_si256((__m256i *)offsets[i],
                               _mm256_madd_epi16(pixels, _mm256_set1_epi32(width << 16 | 1)));
            across[i] = _mm256_xor_si256(fractions(x), _mm256_set1_epi32(INT16_MAX));
            down[i] = fractions(y);
            xs = _mm256_add_epi32(xs, _mm256_set1_epi32(2 * grid->down[0]));
            ys = _mm256_add_epi32(ys, _mm256_set1_epi32(2 * grid->down[1]));
        }
    }
#pragma GCC unroll 1
    for (int32_t i = 0; i < side * side / 8; i += 2) {
        __m256i blended[2];
        for (int32_t j = 0; j < 2; j++) {
            const __m256i upper = gather_pairs(levels, offsets[i + j]),
                          lower = gather_pairs(levels + width, offsets[i + j]);
            const __m256i step = _mm256_mulhi_epi16(_mm256_sub_epi16(lower, upper), down[i + j]);
            const __m256i pairs = _mm256_add_epi16(_mm256_add_epi16(upper, step), step);
            blended[j] = _mm256_srai_epi32(_mm256_madd_epi16(pairs, across[i + j]), 15);
        }
        _mm256_storeu_si256((__m256i *)(samples + 8 * i),
                            _mm256_permute4x64_epi64(_mm256_packs_epi32(blended[0], blended[1]), 0xd8));
    }
}

/* Turns four pairs of columns of eight bands, so that each vector has one pair of them all. */
static ALWAYS_INLINE void transpose_pairs(const int16_t *corner, __m256i pairs[4])
{
    __m256i rows[4];
    for (size_t i = 0; i < 4; i++)
        rows[i] = _mm256_loadu2_m128i((const __m128i *)(corner + (i + 4) * LANES),
                                      (const __m128i *)(corner + i * LANES));
    const __m256i low[] = {_mm256_unpacklo_epi32(rows[0], rows[1]), _mm256_unpacklo_epi32(rows[2], rows[3])};
    const __m256i high[] = {_mm256_unpackhi_epi32(rows[0], rows[1]), _mm256_unpackhi_epi32(rows[2], rows[3])};
    pairs[0] = _mm256_unpacklo_epi64(low[0], low[1]);
    pairs[1] = _mm256_unpackhi_epi64(low[0], low[1]);
    pairs[2] = _mm256_unpacklo_epi64(high[0], high[1]);
    pairs[3] = _mm256_unpackhi_epi64(high[0], high[1]);
}

static inline void pool_columns(const int16_t bands[BANDS * LANES], int32_t sums[PATCH_FEATURES])
{
    for (size_t band = 0; band < BANDS; band += 8) {
        __m256i pairs[LANES / 2];
        transpose_pairs(bands + band * LANES, pairs);
        transpose_pairs(bands + band * LANES + LANES / 2, pairs + 4);
#pragma GCC unroll 4
        for (size_t cell = 0; cell < CELLS; cell++) {
            __m256i sum = _mm256_setzero_si256();
#pragma GCC unroll 8
            for (size_t i = 0; i < LANES / 2; i++) {
                const int32_t weights = cell_weights[cell][2 * i] | cell_weights[cell][2 * i + 1] << 16;
                if (weights)
                    sum = _mm256_add_epi32(sum, _mm256_madd_epi16(pairs[i], _mm256_set1_epi32(weights)));
            }
            _mm256_storeu_si256((__m256i *)(sums + cell * BANDS + band), _mm256_srai_epi32(sum, 8));
        }
    }
}

static inline void take_roots(const int32_t sums[PATCH_FEATURES], float gain, int8_t *roots)
{
    for (size_t first = 0; first < PATCH_FEATURES; first += 32) {
        __m256i some[4];
        for (size_t i = 0; i < 4; i++)
            some[i] = _mm256_cvttps_epi32(_mm256_sqrt_ps(
                _mm256_mul_ps(_mm256_cvtepi32_ps(load(sums + first + 8 * i)), _mm256_set1_ps(gain))));
        const __m256i bytes =
            _mm256_packs_epi16(_mm256_packs_epi32(some[0], some[1]), _mm256_packs_epi32(some[2], some[3]));
        _mm256_storeu_si256((__m256i *)(roots + first),
                            _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }
}

/* The weighted sums less their thresholds. pmaddubsw cannot saturate, since no feature passes 127. */
static ALWAYS_INLINE void project(const struct projection *projection, const int8_t *features,
                                  __m256i sums[CODE_BITS / LANES])
{
#ifdef KERNELS_AVX512
    __m512i wide[CODE_BITS / 32] = {0};
#else
    for (size_t v = 0; v < CODE_BITS / LANES; v++)
        sums[v] = _mm256_setzero_si256();
#endif
#pragma GCC unroll 4
    for (size_t i = 0; i < PATCH_FEATURES / 2; i++) {
        int16_t pair;
        memcpy(&pair, features + 2 * i, sizeof pair);
#ifdef KERNELS_AVX512
        for (size_t v = 0; v < CODE_BITS / 32; v++) {
            wide[v] = _mm512_add_epi16(
                wide[v], _mm512_maddubs_epi16(_mm512_set1_epi16(pair),
                                              _mm512_load_si512(projection->weights[i][32 * v])));
            __asm__("" : "+v"(wide[v]));
        }
#else
        for (size_t v = 0; v < CODE_BITS / LANES; v++)
            sums[v] = pinned(
                _mm256_add_epi16(sums[v], _mm256_maddubs_epi16(_mm256_set1_epi16(pair),
                                                               load(projection->weights[i][LANES * v]))));
#endif
    }
#ifdef KERNELS_AVX512
    memcpy(sums, wide, sizeof wide);
#endif
    for (size_t v = 0; v < CODE_BITS / LANES; v++)
        sums[v] = _mm256_sub_epi16(sums[v], load(projection->thresholds + LANES * v));
}

static void encode(const struct projection *projection, const int8_t *features, size_t count,
                   struct code *codes, struct key_margins *margins)
{
    for (size_t p = 0; p < count; p++) {
        __m256i sums[CODE_BITS / LANES];
        project(projection, features + p * PATCH_FEATURES, sums);
        const __m256i sizes = _mm256_srli_epi16(_mm256_abs_epi16(sums[0]), __builtin_ctz(MARGIN_STEP));
        _mm_storeu_si128((__m128i *)margins[p].bits,
                         _mm_packus_epi16(_mm256_castsi256_si128(sizes), _mm256_extracti128_si256(sizes, 1)));
        for (size_t v = 0; v < CODE_BITS / LANES; v++)
            sums[v] = _mm256_cmpgt_epi16(sums[v], _mm256_setzero_si256());
        for (size_t word = 0; word < CODE_BITS / 64; word++)
            codes[p].bits[word] = sign_bits(sums[4 * word], sums[4 * word + 1]) |
                                  sign_bits(sums[4 * word + 2], sums[4 * word + 3]) << 32;
    }
}
