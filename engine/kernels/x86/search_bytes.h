/* The byte kernels of search in AVX2. */
#include "kernels/x86/lanes.h"

enum {
    PAIRS = SLICE_VALUES / 2,
    TILE_QUERIES = 4,
    TILE_ROWS = 16,
    PREFETCH_BYTES = 2048
};

/* Eight partial sums of one row's squared differences. */
static inline __m256i square_lanes(const int8_t *query, const int8_t *row)
{
    __m256i sum = _mm256_setzero_si256();
    for (size_t i = 0; i < SLICE_VALUES; i += 16) {
        const __m256i difference = _mm256_sub_epi16(widen(query + i), widen(row + i));
        sum = _mm256_add_epi32(sum, _mm256_madd_epi16(difference, difference));
    }
    return sum;
}

static inline uint32_t byte_squares(const int8_t *query, const int8_t *row)
{
    const __m256i lanes = square_lanes(query, row);
    __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
    sum = _mm_add_epi32(sum, _mm_unpackhi_epi64(sum, sum));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_srli_epi64(sum, 32)));
}

static void add_one(const int8_t *restrict query, const int8_t *rows, size_t row_count,
                    uint32_t *restrict sums)
{
    size_t r = 0;
    for (; r + 4 <= row_count; r += 4) {
        __m256i lanes[4];
        for (size_t i = 0; i < 4; i++) {
            const int8_t *row = rows + (r + i) * SLICE_VALUES;
            __builtin_prefetch(row + PREFETCH_BYTES);
            lanes[i] = square_lanes(query, row);
        }
        __m128i *four = (__m128i *)(sums + r);
        _mm_storeu_si128(four, _mm_add_epi32(_mm_loadu_si128(four), sum_each_of_four(lanes)));
    }
    for (; r < row_count; r++)
        sums[r] += byte_squares(query, rows + r * SLICE_VALUES);
}

/* Rows with a row in each lane, so that a product needs no sum across lanes. */
struct transposed_rows {
    _Alignas(32) uint32_t pairs[CHUNK_ROOM / TILE_ROWS][PAIRS][TILE_ROWS]; /* two 16-bit values each */
    uint32_t squares[CHUNK_ROOM];
};

static const int8_t origin[SLICE_VALUES];

static void transpose_rows(const int8_t *rows, size_t row_count, struct transposed_rows *transposed)
{
    const size_t padded_count = (row_count + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS;
    for (size_t r = 0; r < padded_count; r++) {
        const int8_t *row = r < row_count ? rows + r * SLICE_VALUES : origin;
        uint32_t pairs[PAIRS];
        for (size_t i = 0; i < SLICE_VALUES; i += 16)
            _mm256_storeu_si256((__m256i *)(pairs + i / 2), widen(row + i));
        for (size_t pair = 0; pair < PAIRS; pair++)
            transposed->pairs[r / TILE_ROWS][pair][r % TILE_ROWS] = pairs[pair];
        transposed->squares[r] = byte_squares(origin, row);
    }
}

/* By |q - r|^2 = |q|^2 + |r|^2 - 2 q.r, which halves the work for each pair. */
static void add_tile(const int8_t *const *queries, const struct transposed_rows *transposed, size_t row_count,
                     uint32_t *const *sums)
{
    int32_t factors[TILE_QUERIES][PAIRS], squares[TILE_QUERIES];
    for (size_t q = 0; q < TILE_QUERIES; q++) {
        const int8_t *query = queries[q];
        for (size_t i = 0; i < SLICE_VALUES; i += 16)
            _mm256_storeu_si256((__m256i *)(factors[q] + i / 2),
                                _mm256_mullo_epi16(widen(query + i), _mm256_set1_epi16(-2)));
        squares[q] = (int32_t)byte_squares(origin, query);
    }
    for (size_t r = 0; r < row_count; r += TILE_ROWS) {
        __m256i tile[TILE_QUERIES][2];
        for (size_t q = 0; q < TILE_QUERIES; q++)
            for (size_t half = 0; half < 2; half++)
                tile[q][half] = _mm256_add_epi32(_mm256_set1_epi32(squares[q]),
                                                 ((const __m256i *)(transposed->squares + r))[half]);
#pragma GCC unroll 4
        for (size_t pair = 0; pair < PAIRS; pair++) {
            const __m256i *stored = (const __m256i *)transposed->pairs[r / TILE_ROWS][pair];
            const __m256i values[2] = {pinned(stored[0]), pinned(stored[1])};
            for (size_t q = 0; q < TILE_QUERIES; q++)
                for (size_t half = 0; half < 2; half++)
                    tile[q][half] =
                        add_products(tile[q][half], values[half], _mm256_set1_epi32(factors[q][pair]));
        }
        for (size_t q = 0; q < TILE_QUERIES; q++)
            for (size_t half = 0; half < 2; half++) {
                __m256i *eight = (__m256i *)(sums[q] + r) + half;
                _mm256_storeu_si256(eight, _mm256_add_epi32(_mm256_loadu_si256(eight), tile[q][half]));
            }
    }
}

static void add_all_bytes(const int8_t *const *queries, size_t query_count, const int8_t *rows,
                          size_t row_count, uint32_t *const *sums)
{
    size_t q = 0;
    if (query_count >= 4 * TILE_QUERIES) {
        struct transposed_rows transposed;
        transpose_rows(rows, row_count, &transposed);
        for (; q + TILE_QUERIES <= query_count; q += TILE_QUERIES)
            add_tile(queries + q, &transposed, row_count, sums + q);
    }
    for (; q < query_count; q++)
        add_one(queries[q], rows, row_count, sums[q]);
}

static size_t keep_below(const uint32_t *sums, size_t row_count, uint32_t limit, uint8_t *kept)
{
    const __m256i limits = _mm256_set1_epi32((int32_t)limit);
    size_t count = 0;
    for (size_t first = 0; first < row_count; first += 64) {
        uint64_t too_far = row_count - first < 64 ? UINT64_MAX << (row_count - first) : 0;
        for (size_t i = 0; i < 64; i += 8) {
            const __m256i eight = _mm256_loadu_si256((const __m256i *)(sums + first + i));
            const __m256i reached = _mm256_cmpeq_epi32(_mm256_max_epu32(eight, limits), eight);
            too_far |= (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(reached)) << i;
        }
        for (uint64_t near = ~too_far; near; near &= near - 1)
            kept[count++] = (uint8_t)(first + (size_t)__builtin_ctzll(near));
    }
    return count;
}
