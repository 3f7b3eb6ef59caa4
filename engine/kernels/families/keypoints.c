/* Integer arithmetic on 16-bit values wherever it can be, so that every instruction set has wide vectors for
 * it. */
#include "kernels/families/keypoints.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    LANES = 16,      /* a loop over this many is meant to become one vector, so it is not unrolled */
    DIRECTIONS = 16, /* of the histogram that gives an angle */
    CELLS = 4,
    CELL_DIRECTIONS = 8,
    BANDS = CELLS * CELL_DIRECTIONS,
    FEATURES_LENGTH = 384, /* as a vector */
    MARGIN_STEP = 16
};

/*
 * Gradients lie between the samples, so there are 11 each way. The cells are overlapping triangles, and the
 * outer ones are wider, since a change of view moves what is in them further.
 */
static const int16_t cell_weights[CELLS][LANES] = {
    {7600, 11000, 9400, 4767},
    {0, 0, 2400, 9200, 13500, 7667},
    {0, 0, 0, 0, 0, 7667, 13500, 9200, 2400},
    {0, 0, 0, 0, 0, 0, 0, 4767, 9400, 11000, 7600},
};

static inline uint16_t scaled(uint16_t value, uint16_t weight)
{
    return (uint16_t)(((uint32_t)value * weight) >> 16);
}

static inline int16_t scaled_signed(int16_t value, int16_t weight)
{
    return (int16_t)((value * weight) >> 16);
}

static inline int16_t greater(int16_t a, int16_t b)
{
    return (int16_t)(a > b ? a : b);
}

static inline int16_t lesser(int16_t a, int16_t b)
{
    return (int16_t)(a < b ? a : b);
}

static inline int16_t magnitude(int16_t value)
{
    return greater(value, (int16_t)-value);
}

static inline int32_t most(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

static inline int32_t clamped(int32_t value, int32_t last)
{
    return value < 0 ? 0 : value > last ? last : value;
}

#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
#include "kernels/x86/keypoints.h"
#else
#include "kernels/families/keypoints_steps.h"
#endif

static void to_grey(const uint8_t *restrict rgb, size_t count, uint16_t *restrict grey)
{
    for (size_t i = 0; i < count; i++)
        grey[i] = (uint16_t)(38 * rgb[3 * i] + 75 * rgb[3 * i + 1] + 15 * rgb[3 * i + 2]);
}

struct taps {
    const uint16_t *at[2 * BLUR_RADIUS + 1];
    uint16_t weights[BLUR_RADIUS + 1];
};

static ALWAYS_INLINE void blur_run(const struct taps *taps, size_t first, size_t count,
                                   uint16_t *restrict blurred)
{
    const uint16_t *a = taps->at[0] + first, *b = taps->at[1] + first, *c = taps->at[2] + first;
    const uint16_t *d = taps->at[3] + first, *e = taps->at[4] + first;
#pragma GCC unroll 1
    for (size_t i = 0; i < count; i++)
        blurred[first + i] =
            (uint16_t)(scaled(c[i], taps->weights[0]) + scaled((uint16_t)(b[i] + d[i]), taps->weights[1]) +
                       scaled((uint16_t)(a[i] + e[i]), taps->weights[2]));
}

static ALWAYS_INLINE void blur_line(const struct taps *taps, size_t count, uint16_t *restrict blurred)
{
    if (count < LANES) {
        blur_run(taps, 0, count, blurred);
        return;
    }
    blur_run(taps, 0, count / LANES * LANES, blurred);
    if (count % LANES)
        blur_run(taps, count - LANES, LANES, blurred);
}

/* A line is blurred along itself a row later than it is made, since loads stall on stores that they straddle.
 */
static void blur(const struct grey_plane *plane, const uint16_t weights[BLUR_RADIUS + 1], uint16_t *blurred)
{
    const size_t width = (size_t)plane->width;
    _Alignas(64) uint16_t lines[2][WIDEST_PLANE + 1 + 4 * LANES];
    struct taps taps = {.weights = {weights[0], weights[1], weights[2]}};
    for (int32_t y = 0; y <= plane->height; y++) {
        uint16_t *line = lines[y % 2] + 2 * LANES;
        for (int32_t tap = 0; tap <= 2 * BLUR_RADIUS; tap++)
            taps.at[tap] = plane->levels + width * (size_t)clamped(y + tap - BLUR_RADIUS, plane->height - 1);
        blur_line(&taps, width, line);
        line[-2] = line[-1] = line[0];
        line[width] = line[width + 1] = line[width - 1];
        for (int32_t tap = 0; tap <= 2 * BLUR_RADIUS; tap++)
            taps.at[tap] = lines[(y + 1) % 2] + 2 * LANES + tap - BLUR_RADIUS;
        if (y > 0)
            blur_line(&taps, width, blurred + (size_t)(y - 1) * width);
    }
}

static void halve(const uint16_t *upper, const uint16_t *lower, size_t count, uint16_t *restrict half)
{
    for (size_t i = 0; i < count; i++)
        half[i] = (uint16_t)(((uint16_t)(upper[2 * i] + lower[2 * i]) >> 2) +
                             ((uint16_t)(upper[2 * i + 1] + lower[2 * i + 1]) >> 2));
}

/* Four places are written whether or not a block has that many, which spares a branch that is hard to
 * predict. */
static size_t list_peaks(const int16_t *strengths, ptrdiff_t stride, int16_t least, size_t count,
                         uint32_t *restrict places)
{
    size_t listed = 0;
    for (uint32_t first = 0; first < count; first += PEAK_BLOCK) {
        uint64_t peaks = mark_peaks(strengths + first, stride, least);
        uint32_t *next = places + listed;
        listed += (size_t)__builtin_popcountll(peaks);
        do {
            for (size_t i = 0; i < 4; i++, peaks &= peaks - 1)
                *next++ = first + (uint32_t)__builtin_ctzll(peaks | (uint64_t)1 << 63);
        } while (peaks);
    }
    return listed;
}

/* The biweight (1 - d^2)^2, in 32768ths, of LANES pixels from `first` on. Those with no gradient get 0. */
static inline void weigh_disc(int32_t first, int32_t middle, int32_t radius, int32_t side,
                              int16_t weights[restrict LANES])
{
    const int16_t gain = (int16_t)(INT16_MAX / radius), offset = (int16_t)(first * DISC_PIXEL - middle);
#pragma GCC unroll 1
    for (int16_t i = 0; i < (int16_t)LANES; i++) {
        const int16_t away =
            (int16_t)(lesser(magnitude((int16_t)(offset + i * DISC_PIXEL)), (int16_t)radius) * gain);
        const int16_t near = (int16_t)(INT16_MAX - 2 * scaled_signed(away, away));
        const bool is_inside = (uint16_t)(first + i - 1) < (uint16_t)(side - 2);
        weights[i] = (int16_t)(2 * scaled_signed(near, near) & -is_inside);
    }
}

/* A gradient counts for a direction by the lesser of its parts along the two that are 45 degrees to either
 * side. */
static ALWAYS_INLINE void vote_for_directions(const uint16_t *row, ptrdiff_t stride, const int16_t *across,
                                              int16_t down, uint16_t votes[restrict DIRECTIONS][LANES])
{
    enum {
        COSINE = 30273, /* of a sixteenth of a turn */
        SINE = 12539,
        DIAGONAL = 23170
    };
#pragma GCC unroll 1
    for (ptrdiff_t i = 0; i < LANES; i++) {
        const int16_t weight = (int16_t)(2 * scaled_signed(across[i], down));
        const int16_t x = scaled_signed((int16_t)(row[i + 1] - row[i - 1]), weight);
        const int16_t y = scaled_signed((int16_t)(row[i + stride] - row[i - stride]), weight);
        const int16_t parts[DIRECTIONS / 2] = {
            (int16_t)(x >> 1),
            (int16_t)(scaled_signed(x, COSINE) + scaled_signed(y, SINE)),
            scaled_signed((int16_t)(x + y), DIAGONAL),
            (int16_t)(scaled_signed(x, SINE) + scaled_signed(y, COSINE)),
            (int16_t)(y >> 1),
            (int16_t)(scaled_signed(y, COSINE) - scaled_signed(x, SINE)),
            scaled_signed((int16_t)(y - x), DIAGONAL),
            (int16_t)(scaled_signed(y, SINE) - scaled_signed(x, COSINE)),
        };
#pragma GCC unroll 4
        for (size_t d = 0; d < 4; d++) {
            const int16_t ahead = greater(parts[d], 0), behind = (int16_t)(ahead - parts[d]);
            const int16_t left = greater(parts[d + 4], 0), right = (int16_t)(left - parts[d + 4]);
            votes[d + 2][i] = (uint16_t)(votes[d + 2][i] + lesser(ahead, left));
            votes[d + 6][i] = (uint16_t)(votes[d + 6][i] + lesser(left, behind));
            votes[d + 10][i] = (uint16_t)(votes[d + 10][i] + lesser(behind, right));
            votes[(d + 14) % DIRECTIONS][i] =
                (uint16_t)(votes[(d + 14) % DIRECTIONS][i] + lesser(right, ahead));
        }
    }
}

/* `heights` has a neighbour before its first and after its last. A peak is its height, and then its
 * direction. */
static inline size_t choose_angles(const int32_t *heights, uint8_t angles[2])
{
    int32_t peaks[DIRECTIONS], best[2] = {0};
#pragma GCC unroll 1
    for (int32_t d = 0; d < DIRECTIONS; d++) {
        peaks[d] =
            (heights[d] * DIRECTIONS + d) & -((heights[d] > heights[d - 1]) & (heights[d] >= heights[d + 1]));
        best[0] = most(best[0], peaks[d]);
    }
#pragma GCC unroll 1
    for (int32_t d = 0; d < DIRECTIONS; d++)
        best[1] = most(best[1], peaks[d] & -(peaks[d] != best[0]));
    const size_t count = (size_t)(best[0] > 0) + (5 * best[1] > 4 * best[0]);
    for (size_t i = 0; i < count; i++) {
        const int32_t step = KEYPOINT_TURN / DIRECTIONS, d = best[i] % DIRECTIONS;
        const int32_t before = heights[d - 1], after = heights[d + 1];
        angles[i] = (uint8_t)(d * step + step * (after - before) / (2 * (2 * heights[d] - before - after)));
    }
    return count;
}

static size_t find_angles(const struct grey_plane *plane, const struct disc *disc, uint8_t angles[2])
{
    const int32_t left = disc->x / DISC_PIXEL - (LANES / 2 - 1), top = disc->y / DISC_PIXEL - (LANES / 2 - 1);
    int16_t across[LANES], down[LANES];
    weigh_disc(left, disc->x, disc->radius, plane->width, across);
    weigh_disc(top, disc->y, disc->radius, plane->height, down);
    /* The rim of the disc weighs too little to be worth its rows. */
    const int32_t reach = disc->radius * 7 / 8, first = most((disc->y - reach) / DISC_PIXEL + 1, 1);
    const int32_t last = clamped((disc->y + reach) / DISC_PIXEL, plane->height - 2);
    _Alignas(32) uint16_t votes[DIRECTIONS][LANES];
    for (size_t d = 0; d < DIRECTIONS; d++)
        memset(votes[d], 0, sizeof votes[d]);
    for (int32_t y = first; y <= last; y++)
        vote_for_directions(plane->levels + y * plane->width + left, plane->width, across, down[y - top],
                            votes);
    int32_t heights[DIRECTIONS + 2];
    sum_votes(votes, heights + 1);
    heights[0] = heights[DIRECTIONS];
    heights[DIRECTIONS + 1] = heights[1];
    return choose_angles(heights + 1, angles);
}

static void sample(const struct grey_plane *plane, const struct sampling_grid *grid, int32_t side,
                   struct patch *patch)
{
    if (side == FEATURE_SIDE)
        sample_square(plane, grid, FEATURE_SIDE, patch->levels);
    else
        sample_square(plane, grid, PATCH_SIDE, patch->levels);
    /* The lanes past the end of the last row of features read these. */
    if (side == FEATURE_SIDE)
        memset(patch->levels + FEATURE_SIDE * FEATURE_SIDE, 0, LANES * sizeof *patch->levels);
}

/* Each gradient is split between the axis and the diagonal on either side of it. */
static ALWAYS_INLINE void split_gradients(const int16_t *row, int16_t parts[restrict CELL_DIRECTIONS * LANES])
{
#pragma GCC unroll 1
    for (size_t i = 0; i < LANES; i++) {
        const int16_t falling = (int16_t)((int16_t)(row[i + FEATURE_SIDE + 1] - row[i]) >> 1);
        const int16_t rising = (int16_t)((int16_t)(row[i + 1] - row[i + FEATURE_SIDE]) >> 1);
        const int16_t x = (int16_t)(falling + rising), y = (int16_t)(falling - rising);
        const int16_t east = greater(x, 0), west = (int16_t)(east - x);
        const int16_t south = greater(y, 0), north = (int16_t)(south - y);
        const int16_t south_east = lesser(east, south), south_west = lesser(west, south);
        const int16_t north_west = lesser(west, north), north_east = lesser(east, north);
        parts[i] = (int16_t)(east - north_east - south_east);
        parts[i + LANES] = south_east;
        parts[i + 2 * LANES] = (int16_t)(south - south_east - south_west);
        parts[i + 3 * LANES] = south_west;
        parts[i + 4 * LANES] = (int16_t)(west - south_west - north_west);
        parts[i + 5 * LANES] = north_west;
        parts[i + 6 * LANES] = (int16_t)(north - north_west - north_east);
        parts[i + 7 * LANES] = north_east;
    }
}

/* A band is one direction in one row of cells, for each column of the patch. */
static inline void pool_rows(const int16_t *levels, int16_t bands[restrict BANDS * LANES])
{
    static const size_t first_rows[CELLS] = {0, 2, 5, 7};
    _Alignas(64) int16_t parts[FEATURE_SIDE - 1][CELL_DIRECTIONS * LANES];
    for (size_t row = 0; row < FEATURE_SIDE - 1; row++)
        split_gradients(levels + row * FEATURE_SIDE, parts[row]);
    for (size_t cell = 0; cell < CELLS; cell++) {
        const size_t row = first_rows[cell];
        const int16_t *weights = cell_weights[cell] + row;
        for (size_t i = 0; i < CELL_DIRECTIONS * LANES; i++)
            bands[cell * CELL_DIRECTIONS * LANES + i] =
                (int16_t)(scaled_signed(parts[row][i], weights[0]) +
                          scaled_signed(parts[row + 1][i], weights[1]) +
                          scaled_signed(parts[row + 2][i], weights[2]) +
                          scaled_signed(parts[row + 3][i], weights[3]));
    }
}

static void features(const struct patch *patches, size_t count, int8_t (*values)[PATCH_FEATURES])
{
    for (size_t p = 0; p < count; p++) {
        _Alignas(64) int16_t bands[BANDS * LANES];
        _Alignas(64) int32_t sums[PATCH_FEATURES];
        pool_rows(patches[p].levels, bands);
        pool_columns(bands, sums);
        int32_t total = 1;
        for (size_t i = 0; i < PATCH_FEATURES; i++)
            total += sums[i];
        /* One correctly rounded step after another, so the bytes are the same on every CPU. */
        take_roots(sums, (float)(FEATURES_LENGTH * FEATURES_LENGTH) / (float)total, values[p]);
    }
}

/* Along the row, down the column, and mixed. The last counts twice in the Hessian's norm, hence its gain. */
static inline void bends(const int16_t *row, int16_t values[restrict 3][RECTIFIED_SIDE])
{
    const int16_t *above = row - RECTIFIED_SIDE, *below = row + RECTIFIED_SIDE;
    int16_t rises[RECTIFIED_SIDE + 2] = {0};
    for (ptrdiff_t x = 0; x < RECTIFIED_SIDE; x++)
        rises[x + 1] = (int16_t)((int16_t)(below[x] - above[x]) >> 1);
    for (ptrdiff_t x = 0; x < RECTIFIED_SIDE; x++) {
        values[0][x] =
            (int16_t)(((int16_t)(row[x - 1] - row[x]) >> 3) + ((int16_t)(row[x + 1] - row[x]) >> 3));
        values[1][x] = (int16_t)(((int16_t)(above[x] - row[x]) >> 3) + ((int16_t)(below[x] - row[x]) >> 3));
        values[2][x] = scaled_signed((int16_t)(rises[x + 2] - rises[x]), 5793);
    }
}

static void add_bends(const int16_t *first, const int16_t *second, int32_t sums[restrict 3][RECTIFIED_SIDE])
{
    int16_t a[3][RECTIFIED_SIDE], b[3][RECTIFIED_SIDE];
    bends(first, a);
    bends(second, b);
    for (size_t x = 0; x < RECTIFIED_SIDE; x++) {
        sums[0][x] += a[0][x] * a[0][x] + a[1][x] * a[1][x] + a[2][x] * a[2][x];
        sums[1][x] += b[0][x] * b[0][x] + b[1][x] * b[1][x] + b[2][x] * b[2][x];
        sums[2][x] += a[0][x] * b[0][x] + a[1][x] * b[1][x] + a[2][x] * b[2][x];
    }
}

static void nearest(const struct code *queries, size_t query_count, const struct code *codes, size_t count,
                    struct nearest_code *found)
{
    for (size_t q = 0; q < query_count; q++) {
        const struct code query = queries[q];
        unsigned least = CODE_BITS + 1, next = CODE_BITS + 1;
        size_t index = 0;
        for (size_t i = 0; i < count; i++) {
            const unsigned bits = code_distance(&query, &codes[i]);
            if (bits >= next)
                continue;
            next = bits < least ? least : bits;
            index = bits < least ? i : index;
            least = bits < least ? bits : least;
        }
        found[q] = (struct nearest_code){(uint16_t)index, (uint8_t)least, (uint8_t)next};
    }
}

static size_t within(const struct code *query, const struct code *codes, const uint32_t *places, size_t count,
                     unsigned farthest, struct near_code *found)
{
    const struct code wanted = *query;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct near_code code = {places[i], code_distance(&wanted, &codes[places[i]])};
        found[kept] = code;
        kept += code.distance <= farthest;
    }
    return kept;
}

/* Few are near, so a branch costs less than writing each one. */
static size_t signatures_within(uint32_t query, const uint8_t *postings, size_t count, unsigned farthest,
                                struct near_code *found)
{
    size_t kept = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint32_t last;
        memcpy(&last, postings + (i + 1) * POSTING_SIZE - sizeof last, sizeof last);
        const uint32_t distance = (uint32_t)__builtin_popcount(last >> (32 - SIGNATURE_BITS) ^ query);
        if (__builtin_expect(distance <= farthest, 0))
            found[kept++] = (struct near_code){(uint32_t)i, distance};
    }
    return kept;
}

const struct keypoints_kernels LEVEL_SYMBOL(keypoints_kernels) = {
    .to_grey = to_grey,
    .blur = blur,
    .halve = halve,
    .strengths = strengths,
    .list_peaks = list_peaks,
    .greatest_hessian = greatest_hessian,
    .find_angles = find_angles,
    .sample = sample,
    .features = features,
    .add_bends = add_bends,
    .encode = encode,
    .nearest = nearest,
    .within = within,
    .signatures_within = signatures_within,
};
