/* The loops of sdpf2 that read a cell's neighbours. Past a border, the last cell repeats. */
#include "base/memory.h"
#include "kernels/families/sdpf2_lanes.h"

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
#include "kernels/x86/sdpf2_split.h"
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

/* Four cells in line about a point. With a step of 2 it lies between the middle two; with 1 they are one
 * cell. */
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
