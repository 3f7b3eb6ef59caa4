/* The loops of sdpf2. Casts keep each step within 16-bit lanes, so that compilers vectorise at full width. */
#include "kernels/families/sdpf2.h"

#include "base/memory.h"
#include "kernels/families/sdpf2_lanes.h"

#include <math.h>

/* The part of a matrix product that is summed in registers. */
enum {
    TILE_ROWS = 4,
    TILE_COLUMNS = 3
};

/* Loops that read a cell's neighbours. Past a border, the last cell repeats. */

#define FULL_SIDE (4 * SDPF2_SIDE)
#define HALF_SIDE (2 * SDPF2_SIDE)

enum {
    LUMA_RED = 77,
    LUMA_GREEN = 150,
    LUMA_BLUE = 29,
    DARKNESS =
        4 * 38,    /* added to the sum of 4 pixels' channels, so that the noise in shadows has no colour */
    MARGIN = 16,   /* beside a filtered row; a whole vector keeps the row aligned */
    STRIP_ROWS = 8 /* filtered downwards together, so that their stores finish before they are read */
};

static ALWAYS_INLINE int16_t block_sum(const int16_t *rows, size_t width, size_t x)
{
    return (int16_t)(rows[2 * x] + rows[2 * x + 1] + rows[width + 2 * x] + rows[width + 2 * x + 1]);
}

#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
#include "kernels/x86/sdpf2.h"
#else
static void split(const uint8_t *restrict rgb, int16_t *restrict luma, int16_t *restrict red_green,
                  int16_t *restrict yellow_blue)
{
    for (size_t y = 0; y < HALF_SIDE; y++, rgb += 6 * FULL_SIDE, luma += 2 * FULL_SIDE) {
        int16_t reds[2 * FULL_SIDE], greens[2 * FULL_SIDE], blues[2 * FULL_SIDE];
        for (size_t i = 0; i < 2 * FULL_SIDE; i++) {
            reds[i] = rgb[3 * i];
            greens[i] = rgb[3 * i + 1];
            blues[i] = rgb[3 * i + 2];
            luma[i] =
                (int16_t)((uint16_t)(LUMA_RED * reds[i] + LUMA_GREEN * greens[i] + LUMA_BLUE * blues[i]) >>
                          4);
        }
        for (size_t x = 0; x < HALF_SIDE; x++) {
            const int16_t red = block_sum(reds, FULL_SIDE, x), green = block_sum(greens, FULL_SIDE, x);
            const int16_t blue = block_sum(blues, FULL_SIDE, x),
                          total = (int16_t)(red + green + blue + DARKNESS);
            const int16_t redder = (int16_t)(red - green), yellower = (int16_t)(red + green - 2 * blue);
            red_green[y * HALF_SIDE + x] = with_sign(fraction(magnitude(redder), total, 11), redder);
            yellow_blue[y * HALF_SIDE + x] =
                with_sign(fraction(magnitude(yellower), (int16_t)(2 * total), 11), yellower);
        }
    }
}
#endif

/*
 * Four cells in line about a point. With a step of 2 it lies between the middle two; with 1 they are one
 * cell.
 */
struct taps {
    int16_t a, b, c, d;
};

static ALWAYS_INLINE struct taps taps_across(const int16_t *row, size_t x, size_t step)
{
    const int16_t *at = row + MARGIN + x * step;
    return (struct taps){at[-1], at[0], at[step - 1], at[step]};
}

static ALWAYS_INLINE int16_t mean_of(struct taps taps)
{
    return (int16_t)((int16_t)(taps.a + taps.d + 3 * (taps.b + taps.c) + 4) >> 3);
}

static ALWAYS_INLINE int16_t slope_of(struct taps taps, size_t step)
{
    return (int16_t)((int16_t)(taps.c + taps.d - taps.a - taps.b) >> (step - 1));
}

static ALWAYS_INLINE int16_t curve_of(struct taps taps, size_t step)
{
    return (int16_t)((int16_t)(taps.a + taps.d - taps.b - taps.c) >> (step - 1));
}

struct derived_row {
    int16_t mean[FULL_SIDE + 2 * MARGIN], slope[FULL_SIDE + 2 * MARGIN], curve[FULL_SIDE + 2 * MARGIN];
};

static ALWAYS_INLINE void extend(int16_t *row, size_t side, size_t reach)
{
    for (size_t i = 0; i < reach; i++) {
        row[MARGIN - 1 - i] = row[MARGIN];
        row[MARGIN + side + i] = row[MARGIN + side - 1];
    }
}

static ALWAYS_INLINE void derive_down(const int16_t *restrict channel, size_t side, size_t step, size_t y,
                                      struct derived_row *restrict row)
{
    const int16_t *above = channel + (y ? y - 1 : 0) * side, *middle = channel + y * side;
    const int16_t *below = channel + size_min(y + step, side - 1) * side;
    for (size_t x = 0; x < side; x++) {
        const struct taps taps = {above[x], middle[x], middle[(step - 1) * side + x], below[x]};
        row->mean[MARGIN + x] = mean_of(taps);
        row->slope[MARGIN + x] = slope_of(taps, step);
        row->curve[MARGIN + x] = curve_of(taps, step);
    }
    extend(row->mean, side, 1);
    extend(row->slope, side, 1);
    extend(row->curve, side, 1);
}

static ALWAYS_INLINE void derive_across(const struct derived_row *restrict row, size_t width, size_t step,
                                        size_t first, struct sdpf2_jet *restrict jet)
{
    for (size_t x = 0; x < width; x++) {
        const struct taps means = taps_across(row->mean, x, step), slopes = taps_across(row->slope, x, step);
        const int16_t xx = curve_of(means, step), yy = mean_of(taps_across(row->curve, x, step));
        jet->level.at[first + x] = mean_of(means);
        jet->dx.at[first + x] = slope_of(means, step);
        jet->dy.at[first + x] = mean_of(slopes);
        jet->trace.at[first + x] = (int16_t)(xx + yy);
        jet->stretch.at[first + x] = (int16_t)(xx - yy);
        jet->twist.at[first + x] = (int16_t)(slope_of(slopes, step) >> 1);
    }
}

static ALWAYS_INLINE void derive_band(const int16_t *channel, size_t side, size_t step, size_t band,
                                      struct sdpf2_jet *jet)
{
    const size_t width = side / step, height = SDPF2_CELLS / width;
    for (size_t top = 0; top < height; top += STRIP_ROWS) {
        _Alignas(32) struct derived_row rows[STRIP_ROWS];
        for (size_t y = 0; y < STRIP_ROWS; y++)
            derive_down(channel, side, step, (band * height + top + y) * step, &rows[y]);
        for (size_t y = 0; y < STRIP_ROWS; y++)
            derive_across(&rows[y], width, step, (top + y) * width, jet);
    }
}

static void derive_halved(const int16_t *restrict channel, size_t side, size_t band,
                          struct sdpf2_jet *restrict jet)
{
    if (side == FULL_SIDE)
        derive_band(channel, FULL_SIDE, 2, band, jet);
    else
        derive_band(channel, HALF_SIDE, 2, 0, jet);
}

static void derive(const struct sdpf2_plane *restrict plane, struct sdpf2_jet *restrict jet)
{
    derive_band(plane->at, SDPF2_SIDE, 1, 0, jet);
}

static ALWAYS_INLINE int16_t blend(int16_t before, int16_t middle, int16_t after)
{
    return (int16_t)((int16_t)(before + 2 * middle + after + 2) >> 2);
}

static void smooth(const struct sdpf2_plane *restrict plane, size_t reach,
                   struct sdpf2_plane *restrict smoothed)
{
    _Alignas(32) int16_t rows[SDPF2_SIDE][SDPF2_SIDE + 2 * MARGIN];
    for (size_t y = 0; y < SDPF2_SIDE; y++) {
        const int16_t *above = plane->at + (y - size_min(y, reach)) * SDPF2_SIDE;
        const int16_t *below = plane->at + size_min(y + reach, SDPF2_SIDE - 1) * SDPF2_SIDE;
        for (size_t x = 0; x < SDPF2_SIDE; x++)
            rows[y][MARGIN + x] = blend(above[x], plane->at[y * SDPF2_SIDE + x], below[x]);
        extend(rows[y], SDPF2_SIDE, 4);
    }
    for (size_t y = 0; y < SDPF2_SIDE; y++) {
        const int16_t *row = rows[y] + MARGIN, *left = row - reach, *right = row + reach;
        for (size_t x = 0; x < SDPF2_SIDE; x++)
            smoothed->at[y * SDPF2_SIDE + x] = blend(left[x], row[x], right[x]);
    }
}

static void pool(const struct sdpf2_plane *restrict plane, size_t band, struct sdpf2_plane *restrict grid)
{
    int16_t *quarter = grid->at + band * SDPF2_CELLS / 4;
    for (size_t y = 0; y < SDPF2_SIDE / 4; y++)
        for (size_t x = 0; x < SDPF2_SIDE; x++)
            quarter[y * SDPF2_SIDE + x] =
                (int16_t)((int16_t)(block_sum(plane->at + 2 * y * HALF_SIDE, HALF_SIDE, x) + 2) >> 2);
}

/* Loops that measure each cell alone. */

enum {
    FLAT_BELOW = 28, /* the strength at which a cell starts to be more than flat, and is wholly so 64 later */
    EDGE_ABOVE = 80, /* the same for the gradient's share in the response, and being an edge */
    SHADOW = 200,    /* luma added before dividing by it */
    GRADIENT_NOISE = 16, /* a slope whose direction is half trusted */
    COLOUR_NOISE = 4
};

static ALWAYS_INLINE int16_t ramp(int16_t share, int16_t start)
{
    return clamp((int16_t)(4 * (share - start)), 0, SDPF2_ONE - 1);
}

static void texture(const struct sdpf2_jet *restrict jet, int16_t knee,
                    struct sdpf2_texture *restrict texture)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const int16_t slope = length_of(jet->dx.at[i], jet->dy.at[i]), trace = jet->trace.at[i];
        const int16_t skew = length_of(jet->stretch.at[i], jet->twist.at[i]);
        const int16_t first_order = (int16_t)(slope - (slope >> 2)), second_order = length_of(trace, skew);
        const int16_t strength = share_of(most(first_order, second_order), knee);
        const int16_t busy = ramp(strength, FLAT_BELOW);
        const int16_t edge = share_product(busy, ramp(share_of(first_order, second_order), EDGE_ABOVE));

        /* 0 for a saddle, one for a line, and two for a spot; positive where it is dark. */
        const int16_t roundness =
            least((int16_t)((int16_t)(9 * share_of(magnitude(trace), skew)) >> 2), 2 * SDPF2_ONE);
        const int16_t shape = with_sign(roundness, trace);
#pragma GCC unroll 8
        for (int form = SDPF2_LIGHT_SPOT; form < SDPF2_FORMS; form++)
            texture->forms[form].at[i] = share_product(
                (int16_t)(busy - edge), tent((int16_t)(shape - (form - SDPF2_SADDLE) * SDPF2_ONE)));
        texture->forms[SDPF2_FLAT].at[i] = (int16_t)(SDPF2_ONE - 1 - busy);
        texture->forms[SDPF2_EDGE].at[i] = edge;
        texture->strength.at[i] = strength;
    }
}

static void length(const struct sdpf2_plane *restrict x, const struct sdpf2_plane *restrict y,
                   struct sdpf2_plane *restrict lengths)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        lengths->at[i] = length_of(x->at[i], y->at[i]);
}

static void polar(const struct sdpf2_plane *restrict x, const struct sdpf2_plane *restrict y,
                  struct sdpf2_polar *restrict polar)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        polar->angle.at[i] = angle_of(x->at[i], y->at[i]);
        polar->length.at[i] = length_of(x->at[i], y->at[i]);
    }
}

/* Twice the derivative along a unit vector whose parts are in units of 1 / 32768. */
static ALWAYS_INLINE int16_t along(const struct sdpf2_jet *jet, size_t i, int16_t x, int16_t y)
{
    return (int16_t)(high_product((int16_t)(4 * jet->dx.at[i]), x) +
                     high_product((int16_t)(4 * jet->dy.at[i]), y) + 1);
}

static void colour_uphill(const struct sdpf2_jet *restrict jets, struct sdpf2_polar *restrict change,
                          struct sdpf2_plane *restrict share)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const int16_t dx = jets[0].dx.at[i], dy = jets[0].dy.at[i], slope = length_of(dx, dy);
        const int16_t padded = (int16_t)(slope + GRADIENT_NOISE);
        const int16_t x = with_sign((int16_t)(512 * fraction(magnitude(dx), padded, 6)), dx);
        const int16_t y = with_sign((int16_t)(512 * fraction(magnitude(dy), padded, 6)), dy);
        const int16_t redder = along(&jets[1], i, x, y), yellower = along(&jets[2], i, x, y);
        const int16_t size = length_of(redder, yellower), level = (int16_t)(jets[0].level.at[i] + SHADOW);
        const int16_t contrast = fraction(least(slope, level), level, 9);
        change->angle.at[i] = angle_of(redder, yellower);
        change->length.at[i] = size;
        share->at[i] = share_of(size, (int16_t)(contrast + COLOUR_NOISE));
    }
}

/* The first singular value and vector of the 2x2 matrix of derivatives, as the sum of a turn and a mirror. */
static void colour_axis(const struct sdpf2_jet *restrict jets, struct sdpf2_polar *restrict axis)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const int16_t a = jets[1].dx.at[i], b = jets[1].dy.at[i], c = jets[2].dx.at[i], d = jets[2].dy.at[i];
        const int16_t turn_x = (int16_t)(a + d), turn_y = (int16_t)(c - b);
        const int16_t mirror_x = (int16_t)(a - d), mirror_y = (int16_t)(c + b);
        axis->angle.at[i] =
            (int16_t)((angle_of(turn_x, turn_y) + angle_of(mirror_x, mirror_y)) & (SDPF2_TURN - 1));
        axis->length.at[i] =
            (int16_t)((int16_t)(length_of(turn_x, turn_y) + length_of(mirror_x, mirror_y)) >> 1);
    }
}

static void squash(const struct sdpf2_plane *restrict values, int16_t knee,
                   struct sdpf2_plane *restrict shares)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        shares->at[i] = with_sign(share_of(magnitude(values->at[i]), knee), values->at[i]);
}

static void root(const struct sdpf2_plane *restrict values, struct sdpf2_plane *restrict roots)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const uint16_t square = (uint16_t)(16 * least(values->at[i], 4095));
        uint16_t found = 0;
#pragma GCC unroll 8
        for (int bit = 7; bit >= 0; bit--) {
            const uint16_t trial = (uint16_t)(found | 1 << bit);
            found = (uint16_t)(trial * trial) <= square ? trial : found;
        }
        roots->at[i] = (int16_t)found;
    }
}

/*
 * Loops that count. Each bin of an axis is a plane of shares, so a joint histogram is a matrix
 * product, with no scattered stores.
 */

static void bin_line(const struct sdpf2_plane *restrict values, int16_t low, int16_t high, size_t count,
                     struct sdpf2_plane *restrict bins)
{
    /* The range is stretched to nearly fill a lane, so that the gain loses little to rounding. */
    const int16_t stretch = (int16_t)(INT16_MAX / (high - low));
    const int span = stretch * (high - low);
    const int16_t gain = (int16_t)((((int)count - 1) * SDPF2_ONE * 65536 + span - 1) / span);
    struct sdpf2_plane places;
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        places.at[i] = high_product((int16_t)((clamp(values->at[i], low, high) - low) * stretch), gain);
    for (size_t bin = 0; bin < count; bin++)
#pragma GCC unroll 4
        for (size_t i = 0; i < SDPF2_CELLS; i++)
            bins[bin].at[i] = tent((int16_t)(places.at[i] - (int16_t)(bin * SDPF2_ONE)));
}

static void bin_circle(const struct sdpf2_plane *restrict angles, size_t count,
                       struct sdpf2_plane *restrict bins)
{
    struct sdpf2_plane places;
    const int16_t period = (int16_t)(count * SDPF2_ONE);
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        places.at[i] = (int16_t)((uint16_t)(angles->at[i] * (int16_t)count) / (SDPF2_TURN / SDPF2_ONE));
        bins[0].at[i] = tent(least(places.at[i], (int16_t)(period - places.at[i])));
    }
    for (size_t bin = 1; bin < count; bin++)
#pragma GCC unroll 4
        for (size_t i = 0; i < SDPF2_CELLS; i++)
            bins[bin].at[i] = tent((int16_t)(places.at[i] - (int16_t)(bin * SDPF2_ONE)));
}

static void weigh(const struct sdpf2_plane *restrict shares, size_t count,
                  const struct sdpf2_plane *restrict weight, struct sdpf2_plane *restrict weighted)
{
    for (size_t plane = 0; plane < count; plane++)
#pragma GCC unroll 4
        for (size_t i = 0; i < SDPF2_CELLS; i++)
            weighted[plane].at[i] = share_product(shares[plane].at[i], weight->at[i]);
}

#if defined(KERNELS_NEON) && !defined(__aarch64__)
#include "kernels/arm/sdpf2.h"
#else
static ALWAYS_INLINE void product_tile(const struct sdpf2_plane *rows, size_t height,
                                       const struct sdpf2_plane *columns, size_t width, int32_t *sums,
                                       size_t stride)
{
    int32_t tile[TILE_ROWS][TILE_COLUMNS] = {{0}};
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        for (size_t r = 0; r < height; r++)
            for (size_t c = 0; c < width; c++)
                tile[r][c] += rows[r].at[i] * columns[c].at[i];
    for (size_t r = 0; r < height; r++)
        for (size_t c = 0; c < width; c++)
            sums[r * stride + c] = tile[r][c];
}
#endif

static ALWAYS_INLINE void product_strip(const struct sdpf2_plane *rows, size_t height,
                                        const struct sdpf2_plane *columns, size_t column_count, int32_t *sums)
{
    size_t c = 0;
    for (; c + TILE_COLUMNS <= column_count; c += TILE_COLUMNS)
        product_tile(rows, height, columns + c, TILE_COLUMNS, sums + c, column_count);
    for (; c < column_count; c++)
        product_tile(rows, height, columns + c, 1, sums + c, column_count);
}

static void products(const struct sdpf2_plane *rows, size_t row_count, const struct sdpf2_plane *columns,
                     size_t column_count, int32_t *sums)
{
    size_t r = 0;
    for (; r + TILE_ROWS <= row_count; r += TILE_ROWS)
        product_strip(rows + r, TILE_ROWS, columns, column_count, sums + r * column_count);
    for (; r < row_count; r++)
        product_strip(rows + r, 1, columns, column_count, sums + r * column_count);
}

/* IEEE 754 fixes how each of these steps rounds, so every CPU agrees. */
static void normalise(const int32_t *restrict sums, size_t count, int16_t scale, int16_t *restrict roots)
{
    int32_t total = 1;
    for (size_t i = 0; i < count; i++)
        total += sums[i];
    const float gain = (float)scale / sqrtf((float)total);
    for (size_t i = 0; i < count; i++)
        roots[i] = (int16_t)(gain * sqrtf((float)sums[i]));
}

#if !defined(KERNELS_AVX2) && !defined(KERNELS_AVX512) /* which take it from x86/sdpf2.h */
static ALWAYS_INLINE void project_tile(const int8_t *rows, const int16_t *values, size_t length,
                                       int32_t *sums)
{
    int32_t tile[TILE_ROWS] = {0};
    for (size_t i = 0; i < length; i++)
        for (size_t r = 0; r < TILE_ROWS; r++)
            tile[r] += rows[r * length + i] * values[i];
    for (size_t r = 0; r < TILE_ROWS; r++)
        sums[r] = tile[r];
}
#endif

static void project(const int8_t *rows, size_t row_count, const int16_t *values, size_t length, int32_t *sums)
{
    for (size_t first = 0; first < row_count; first += TILE_ROWS)
        project_tile(rows + first * length, values, length, sums + first);
}

const struct sdpf2_kernels LEVEL_SYMBOL(sdpf2_kernels) = {
    .split = split,
    .derive_halved = derive_halved,
    .derive = derive,
    .smooth = smooth,
    .pool = pool,
    .texture = texture,
    .length = length,
    .polar = polar,
    .colour_uphill = colour_uphill,
    .colour_axis = colour_axis,
    .squash = squash,
    .root = root,
    .bin_line = bin_line,
    .bin_circle = bin_circle,
    .weigh = weigh,
    .products = products,
    .normalise = normalise,
    .project = project,
};
