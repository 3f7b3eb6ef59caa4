/* The loops of pca-bow: the scale space, the votes of gradients in a patch, and the nearest visual word. */
#include "kernels/families/pca.h"

#include "base/memory.h"

#include <string.h>

enum {
    SIDE = PCA_PATCH_SIDE,
    CELL_SIDE = SIDE / PCA_CELLS,
    PLACES = PCA_TILES * PCA_TILE,
    GROUP = 2, /* patches that share each load of a tile */
    BATCH = 16 /* patches that use a tile while it is in the first-level cache */
};

static void grey(const uint8_t *restrict rgb, size_t side, int16_t *restrict plane)
{
    for (size_t i = 0; i < side * side; i++)
        plane[i] = (int16_t)((uint16_t)(77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 2);
}

static inline int16_t mean_of_four(int16_t a, int16_t b, int16_t c, int16_t d)
{
    return (int16_t)((uint16_t)(a + b + c + d + 2) >> 2);
}

static void halve(const int16_t *restrict plane, size_t side, int16_t *restrict half)
{
    for (size_t y = 0; y < side / 2; y++) {
        const int16_t *top = plane + 2 * y * side, *bottom = top + side;
        for (size_t x = 0; x < side / 2; x++)
            half[y * (side / 2) + x] =
                mean_of_four(top[2 * x], top[2 * x + 1], bottom[2 * x], bottom[2 * x + 1]);
    }
}

static void blur(int16_t *restrict plane, size_t side)
{
    int16_t across[(PCA_WIDEST + 2) * PCA_WIDEST];
    int16_t *rows = across + side;
    const size_t area = side * side;
    for (size_t i = 1; i < area - 1; i++)
        rows[i] = mean_of_four(plane[i - 1], plane[i], plane[i], plane[i + 1]);
    for (size_t first = 0, last = side - 1; first < area; first += side, last += side) {
        rows[first] = mean_of_four(plane[first], plane[first], plane[first], plane[first + 1]);
        rows[last] = mean_of_four(plane[last - 1], plane[last], plane[last], plane[last]);
    }
    memcpy(across, rows, side * sizeof *rows);
    memcpy(rows + area, rows + area - side, side * sizeof *rows);
    for (size_t i = 0; i < area; i++)
        plane[i] = mean_of_four(across[i], rows[i], rows[i], rows[i + side]);
}

static inline int16_t smaller(int16_t a, int16_t b)
{
    return (int16_t)(a < b ? a : b);
}

static inline int16_t larger(int16_t a, int16_t b)
{
    return (int16_t)(a > b ? a : b);
}

static void mark_extremes(const int16_t *const planes[3], size_t side, int16_t faintest,
                          uint8_t *restrict marks)
{
    const int16_t *finer = planes[0], *middle = planes[1], *coarser = planes[2];
    for (size_t row = side; row + side < side * side; row += side) {
        int16_t most[PCA_WIDEST + 2] = {0}, least[PCA_WIDEST + 2] = {0};
        for (size_t x = 0; x < side; x++) {
            int16_t high = faintest, low = (int16_t)-faintest;
            for (size_t y = 0; y < 3; y++) {
                const size_t at = row - side + y * side + x;
                high = larger(larger(high, finer[at]), larger(middle[at], coarser[at]));
                low = smaller(smaller(low, finer[at]), smaller(middle[at], coarser[at]));
            }
            most[x + 1] = high;
            least[x + 1] = low;
        }
        for (size_t x = 0; x < side; x++) {
            const int16_t high = larger(most[x], larger(most[x + 1], most[x + 2]));
            const int16_t low = smaller(least[x], smaller(least[x + 1], least[x + 2]));
            marks[row + x] = (middle[row + x] == high) | (middle[row + x] == low);
        }
    }
}

/* The patch less each row's mean, and less each column's. */
static inline void centre(const int16_t *restrict corner, size_t side, int16_t horizontal[restrict][SIDE],
                          int16_t vertical[restrict][SIDE])
{
    uint16_t column_sums[SIDE] = {0};
    for (size_t y = 0; y < SIDE; y++) {
        uint16_t row_sum = 0;
#pragma GCC unroll 1
        for (size_t x = 0; x < SIDE; x++) {
            vertical[y][x] = (int16_t)((uint16_t)corner[y * side + x] / (PCA_GREY_UNIT / PCA_VOTE_UNIT));
            row_sum = (uint16_t)(row_sum + vertical[y][x]);
            column_sums[x] = (uint16_t)(column_sums[x] + vertical[y][x]);
        }
#pragma GCC unroll 1
        for (size_t x = 0; x < SIDE; x++)
            horizontal[y][x] = (int16_t)(vertical[y][x] - row_sum / SIDE);
    }
    for (size_t y = 0; y < SIDE; y++)
#pragma GCC unroll 1
        for (size_t x = 0; x < SIDE; x++)
            vertical[y][x] = (int16_t)(vertical[y][x] - column_sums[x] / SIDE);
}

/*
 * A vector is the sum of one part along an axis and one along a diagonal, and those parts are its votes. A
 * diagonal's is counted here by its shorter side, to be multiplied by the root of 2 later.
 */
static inline void split_vote(int16_t right, int16_t down, uint16_t sums[PCA_ANGLES])
{
    const int16_t left = (int16_t)-right, up = (int16_t)-down;
    const int16_t parts[PCA_ANGLES] = {
        (int16_t)(right + smaller(down, up)),   smaller(right, down),
        (int16_t)(down + smaller(right, left)), smaller(left, down),
        (int16_t)(left + smaller(down, up)),    smaller(left, up),
        (int16_t)(up + smaller(right, left)),   smaller(right, up),
    };
    for (size_t angle = 0; angle < PCA_ANGLES; angle++)
        sums[angle] = (uint16_t)(sums[angle] + larger(parts[angle], 0));
}

static uint32_t vote(const int16_t *restrict corner, size_t side, uint16_t votes[restrict PCA_PATCH_LENGTH])
{
    int16_t horizontal[SIDE][SIDE], vertical[SIDE][SIDE];
    centre(corner, side, horizontal, vertical);

    uint16_t columns[PCA_PATCH_LENGTH * CELL_SIDE];
    for (size_t cell_row = 0; cell_row < PCA_CELLS; cell_row++)
#pragma GCC unroll 1
        for (size_t x = 0; x < SIDE; x++) {
            uint16_t sums[PCA_ANGLES] = {0};
#pragma GCC unroll 4
            for (size_t y = 0; y < CELL_SIDE; y++)
                split_vote(horizontal[cell_row * CELL_SIDE + y][x], vertical[cell_row * CELL_SIDE + y][x],
                           sums);
#pragma GCC unroll 8
            for (size_t angle = 0; angle < PCA_ANGLES; angle++) {
                const uint16_t root_2_less_1 = angle % 2 ? 27146 : 0;
                columns[(angle * PCA_CELLS + cell_row) * SIDE + x] =
                    (uint16_t)(sums[angle] + ((uint32_t)sums[angle] * root_2_less_1 >> 16));
            }
        }

    uint32_t total = 0;
    for (size_t i = 0; i < PCA_PATCH_LENGTH; i++) {
        votes[i] = (uint16_t)(columns[4 * i] + columns[4 * i + 1] + columns[4 * i + 2] + columns[4 * i + 3]);
        total += votes[i];
    }
    return total;
}

/* A word's score is its dot product with the patch, less half its squared length. The nearest wins. */
typedef int16_t word_scores[PLACES];

#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
#include "kernels/x86/pca_tile.h"
#else
static inline void score_tile(const struct pca_tile *restrict tile, const struct pca_patch *restrict patches,
                              word_scores *restrict scores, size_t first_word)
{
    for (size_t p = 0; p < GROUP; p++) {
        const uint8_t *values = (const uint8_t *)patches[p].values;
        uint16_t sums[PCA_TILE] = {0};
        for (size_t i = 0; i < PCA_PATCH_LENGTH / 2; i++)
            for (size_t word = 0; word < PCA_TILE; word++)
                sums[word] = (uint16_t)(sums[word] + values[2 * i] * tile->pairs[i][word][0] +
                                        values[2 * i + 1] * tile->pairs[i][word][1]);
        for (size_t word = 0; word < PCA_TILE; word++)
            scores[p][first_word + word] = (int16_t)(sums[word] - tile->half_squares[word]);
    }
}
#endif

/* Two plain reductions, since compilers do not vectorise a search that stops early. */
static inline uint16_t best_word(const int16_t *scores)
{
    int16_t best = INT16_MIN, first = PCA_WORDS - 1;
    for (size_t word = 0; word < PLACES; word++)
        best = larger(best, scores[word]);
    for (int16_t word = 0; word < (int16_t)PLACES; word++)
        first = smaller(first, (int16_t)(word | (scores[word] == best ? 0 : INT16_MAX)));
    return (uint16_t)first;
}

static void find_words(const struct pca_vocabulary *vocabulary, const struct pca_patch *patches, size_t count,
                       uint16_t *words)
{
    _Alignas(64) word_scores scores[BATCH];
    for (size_t first = 0; first < count; first += BATCH) {
        const size_t taken = size_min(BATCH, count - first);
        struct pca_patch batch[BATCH] = {0};
        memcpy(batch, patches + first, taken * sizeof *batch);
        for (size_t tile = 0; tile < PCA_TILES; tile++)
            for (size_t p = 0; p < taken; p += GROUP)
                score_tile(&vocabulary->tiles[tile], batch + p, scores + p, tile * PCA_TILE);
        for (size_t p = 0; p < taken; p++)
            words[first + p] = best_word(scores[p]);
    }
}

const struct pca_kernels LEVEL_SYMBOL(pca_kernels) = {.grey = grey,
                                                      .halve = halve,
                                                      .blur = blur,
                                                      .mark_extremes = mark_extremes,
                                                      .vote = vote,
                                                      .find_words = find_words};
