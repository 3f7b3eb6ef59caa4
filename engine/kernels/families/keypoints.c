/* Integer arithmetic on 16-bit values wherever it can be, so that every instruction set has wide vectors for
 * it. */
#include "kernels/families/keypoints.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CELLS = 4,
    CELL_DIRECTIONS = 8,
    MARGIN_STEP = 32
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
    return a > b ? a : b;
}

static inline int16_t lesser(int16_t a, int16_t b)
{
    return a < b ? a : b;
}

static inline int16_t magnitude(int16_t value)
{
    return greater(value, (int16_t)-value);
}

static void to_grey(const uint8_t *restrict rgb, size_t count, uint16_t *restrict grey)
{
    for (size_t i = 0; i < count; i++)
        grey[i] = (uint16_t)(38 * rgb[3 * i] + 75 * rgb[3 * i + 1] + 15 * rgb[3 * i + 2]);
}

static void blur(const uint16_t *const rows[2 * BLUR_RADIUS + 1], const uint16_t *weights, size_t count,
                 uint16_t *restrict blurred)
{
    const uint16_t *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3], *e = rows[4];
    const uint16_t middle = weights[0], near = weights[1], far = weights[2];
    for (size_t i = 0; i < count; i++)
        blurred[i] = (uint16_t)(scaled(c[i], middle) + scaled((uint16_t)(b[i] + d[i]), near) +
                                scaled((uint16_t)(a[i] + e[i]), far));
}

static void halve(const uint16_t *upper, const uint16_t *lower, size_t count, uint16_t *restrict half)
{
    for (size_t i = 0; i < count; i++)
        half[i] = (uint16_t)(((uint16_t)(upper[2 * i] + lower[2 * i]) >> 2) +
                             ((uint16_t)(upper[2 * i + 1] + lower[2 * i + 1]) >> 2));
}

static void hessians(const uint16_t *row, ptrdiff_t stride, size_t count, int32_t *restrict responses)
{
    for (size_t i = 0; i < count; i++)
        responses[i] = hessian_at(row + i, stride);
}

static inline int32_t most(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

static void flag_peaks(const int32_t *above, const int32_t *middle, const int32_t *below, int32_t least,
                       size_t count, uint8_t *restrict flags)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {
        const int32_t before = most(most(above[i - 1], above[i]), most(above[i + 1], middle[i - 1]));
        const int32_t after = most(most(below[i - 1], below[i]), most(below[i + 1], middle[i + 1]));
        flags[i] = middle[i] > most(most(before, least), after - 1);
    }
}

static inline int32_t clamped(int32_t value, int32_t last)
{
    return value < 0 ? 0 : value > last ? last : value;
}

/* The fraction is in 32768ths. */
static inline int16_t between(int16_t from, int16_t to, int16_t fraction)
{
    return (int16_t)(from + 2 * scaled_signed((int16_t)(to - from), fraction));
}

static void sample(const struct grey_plane *plane, const struct sampling_grid *grid,
                   struct patch *restrict patch)
{
    const int32_t width = plane->width, last_x = (width - 1) * 65536 - 1,
                  last_y = (plane->height - 1) * 65536 - 1;
    int32_t offsets[PATCH_SAMPLES];
    int16_t across[PATCH_SAMPLES], down[PATCH_SAMPLES];
    for (int32_t i = 0; i < PATCH_SAMPLES; i++) {
        const int32_t column = i & (PATCH_SIDE - 1), row = i >> 4;
        const int32_t x = clamped(grid->origin[0] + column * grid->across[0] + row * grid->down[0], last_x);
        const int32_t y = clamped(grid->origin[1] + column * grid->across[1] + row * grid->down[1], last_y);
        offsets[i] = (y >> 16) * width + (x >> 16);
        across[i] = (int16_t)((x & 0xffff) >> 1);
        down[i] = (int16_t)((y & 0xffff) >> 1);
    }
    int16_t upper[PATCH_SAMPLES][2], lower[PATCH_SAMPLES][2];
    const uint16_t *levels = plane->levels;
    for (size_t i = 0; i < PATCH_SAMPLES; i++) {
        memcpy(upper[i], levels + offsets[i], sizeof upper[i]);
        memcpy(lower[i], levels + width + offsets[i], sizeof lower[i]);
    }
    for (size_t i = 0; i < PATCH_SAMPLES; i++)
        patch->levels[i] = between(between(upper[i][0], upper[i][1], across[i]),
                                   between(lower[i][0], lower[i][1], across[i]), down[i]);
    memset(patch->levels + PATCH_SAMPLES, 0, sizeof patch->levels - PATCH_SAMPLES * sizeof *patch->levels);
}

/* Gradients lie between the samples, so there are 15 x 15, and the weight of a sixteenth is 0. */
static inline void gradients(const struct patch *patch, int16_t *restrict xs, int16_t *restrict ys)
{
    const int16_t *at = patch->levels;
    for (size_t i = 0; i < PATCH_SAMPLES; i++) {
        const int16_t falling = (int16_t)((int16_t)(at[i + PATCH_SIDE + 1] - at[i]) >> 1);
        const int16_t rising = (int16_t)((int16_t)(at[i + 1] - at[i + PATCH_SIDE]) >> 1);
        xs[i] = (int16_t)(falling + rising);
        ys[i] = (int16_t)(falling - rising);
    }
}

/* A Gaussian with a deviation of 3 samples. */
static const int16_t window[PATCH_SIDE] = {2154,  4435,  8171,  13471, 19874, 26238, 30996, 32767,
                                           30996, 26238, 19874, 13471, 8171,  4435,  2154,  0};

/* A gradient counts for a direction by its part along it, less its part across it. */
static void directions(const struct patch *patch, int32_t histogram[PATCH_DIRECTIONS])
{
    static const int16_t cosines[] = {32767, 30273, 23170, 12539, 0};
    int16_t xs[PATCH_SAMPLES], ys[PATCH_SAMPLES];
    gradients(patch, xs, ys);
    for (size_t row = 0; row < PATCH_SIDE; row++)
        for (size_t i = 0; i < PATCH_SIDE; i++) {
            const int16_t weight = scaled_signed(window[row], window[i]);
            xs[row * PATCH_SIDE + i] = scaled_signed(xs[row * PATCH_SIDE + i], weight);
            ys[row * PATCH_SIDE + i] = scaled_signed(ys[row * PATCH_SIDE + i], weight);
        }
    for (size_t d = 0; d < 4; d++) {
        const int16_t cosine = cosines[d], sine = cosines[4 - d];
        int32_t ahead = 0, left = 0, behind = 0, right = 0;
        for (size_t i = 0; i < PATCH_SAMPLES; i++) {
            const int16_t u = (int16_t)(scaled_signed(xs[i], cosine) + scaled_signed(ys[i], sine));
            const int16_t v = (int16_t)(scaled_signed(ys[i], cosine) - scaled_signed(xs[i], sine));
            ahead += greater(0, (int16_t)(u - magnitude(v)));
            left += greater(0, (int16_t)(v - magnitude(u)));
            behind += greater(0, (int16_t)(-u - magnitude(v)));
            right += greater(0, (int16_t)(-v - magnitude(u)));
        }
        histogram[d] = ahead;
        histogram[d + 4] = left;
        histogram[d + 8] = behind;
        histogram[d + 12] = right;
    }
}

/* Overlapping triangles. The outer cells are wider, since a change of view moves what is in them further. */
static const int16_t cell_weights[CELLS][PATCH_SIDE] = {
    {4900, 7400, 8200, 6600, 4100, 1600, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
    {0, 0, 0, 1900, 5400, 9100, 9700, 5400, 1300, 0, 0, 0, 0, 0, 0, 0},
    {0, 0, 0, 0, 0, 0, 1300, 5400, 9700, 9100, 5400, 1900, 0, 0, 0, 0},
    {0, 0, 0, 0, 0, 0, 0, 0, 0, 1600, 4100, 6600, 8200, 7400, 4900, 0},
};

/* Each gradient is split between the axis and the diagonal on either side of it. */
static inline void split_gradients(const int16_t *xs, const int16_t *ys,
                                   int16_t parts[restrict CELL_DIRECTIONS][PATCH_SAMPLES])
{
    for (size_t i = 0; i < PATCH_SAMPLES; i++) {
        const int16_t east = greater(xs[i], 0), west = (int16_t)(east - xs[i]);
        const int16_t south = greater(ys[i], 0), north = (int16_t)(south - ys[i]);
        const int16_t both = lesser((int16_t)(east + west), (int16_t)(south + north));
        parts[0][i] = greater(0, (int16_t)(east - both));
        parts[1][i] = lesser(east, south);
        parts[2][i] = greater(0, (int16_t)(south - both));
        parts[3][i] = lesser(west, south);
        parts[4][i] = greater(0, (int16_t)(west - both));
        parts[5][i] = lesser(west, north);
        parts[6][i] = greater(0, (int16_t)(north - both));
        parts[7][i] = lesser(east, north);
    }
}

static void features(const struct patch *patch, int8_t values[PATCH_FEATURES])
{
    static const size_t first_rows[CELLS] = {0, 3, 6, 9};
    int16_t xs[PATCH_SAMPLES], ys[PATCH_SAMPLES], parts[CELL_DIRECTIONS][PATCH_SAMPLES];
    gradients(patch, xs, ys);
    split_gradients(xs, ys, parts);

    int16_t bands[CELLS * CELL_DIRECTIONS][PATCH_SIDE];
    for (size_t cell = 0; cell < CELLS; cell++) {
        const int16_t *weights = cell_weights[cell] + first_rows[cell];
        for (size_t d = 0; d < CELL_DIRECTIONS; d++) {
            const int16_t *rows = parts[d] + first_rows[cell] * PATCH_SIDE;
#pragma GCC unroll 1
            for (size_t i = 0; i < PATCH_SIDE; i++) {
                int16_t sum = 0;
                for (size_t row = 0; row < 6; row++)
                    sum = (int16_t)(sum + scaled_signed(rows[row * PATCH_SIDE + i], weights[row]));
                bands[cell * CELL_DIRECTIONS + d][i] = sum;
            }
        }
    }
    int32_t sums[PATCH_FEATURES];
    for (size_t band = 0; band < CELLS * CELL_DIRECTIONS; band++)
        for (size_t cell = 0; cell < CELLS; cell++) {
            int32_t sum = 0;
#pragma GCC unroll 1
            for (size_t i = 0; i < PATCH_SIDE; i++)
                sum += bands[band][i] * cell_weights[cell][i];
            sums[band * CELLS + cell] = sum >> 8;
        }
    int32_t total = 1;
    for (size_t i = 0; i < PATCH_FEATURES; i++)
        total += sums[i];
    /* One correctly rounded step after another, so the bytes are the same on every CPU. */
    const float gain = 384.0F * 384.0F / (float)total;
    for (size_t i = 0; i < PATCH_FEATURES; i++) {
        const int32_t root = (int32_t)sqrtf((float)sums[i] * gain);
        values[i] = (int8_t)(root < INT8_MAX ? root : INT8_MAX);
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

static void encode(const int32_t *projections, const int32_t *thresholds, size_t count, struct code *codes,
                   struct key_margins *margins)
{
    for (size_t i = 0; i < count; i++, projections += CODE_BITS) {
        uint8_t flags[CODE_BITS], bytes[CODE_BITS / 8];
        for (size_t bit = 0; bit < CODE_BITS; bit++)
            flags[bit] = projections[bit] > thresholds[bit];
        for (size_t byte = 0; byte < sizeof bytes; byte++) {
            uint64_t eight;
            memcpy(&eight, flags + 8 * byte, sizeof eight);
            bytes[byte] = (uint8_t)(eight * 0x0102040810204080U >> 56); /* gathers the low bit of each */
        }
        memcpy(&codes[i], bytes, sizeof bytes);
        for (size_t bit = 0; bit < KEY_BITS; bit++)
            flags[bit] = (uint8_t)clamped(abs(projections[bit] - thresholds[bit]) / MARGIN_STEP, UINT8_MAX);
        memcpy(&margins[i], flags, KEY_BITS);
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

static size_t within(const struct code *query, const struct code *codes, size_t count, unsigned farthest,
                     struct near_code *found)
{
    const struct code wanted = *query;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        found[kept] = (struct near_code){(uint32_t)i, code_distance(&wanted, &codes[i])};
        kept += found[kept].distance <= farthest;
    }
    return kept;
}

static size_t signatures_within(uint64_t query, uint64_t mask, const uint8_t *words, size_t stride, size_t count,
                                unsigned farthest, struct near_code *found)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        memcpy(&word, words + i * stride, sizeof word);
        found[kept] = (struct near_code){(uint32_t)i, (uint32_t)__builtin_popcountll((word ^ query) & mask)};
        kept += found[kept].distance <= farthest;
    }
    return kept;
}

const struct keypoints_kernels LEVEL_SYMBOL(keypoints_kernels) = {
    .to_grey = to_grey,
    .blur = blur,
    .halve = halve,
    .hessians = hessians,
    .flag_peaks = flag_peaks,
    .sample = sample,
    .directions = directions,
    .features = features,
    .add_bends = add_bends,
    .encode = encode,
    .nearest = nearest,
    .within = within,
    .signatures_within = signatures_within,
};
