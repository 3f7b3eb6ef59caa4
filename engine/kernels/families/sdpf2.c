/* Plane arithmetic that stays within 16-bit lanes, so that compilers vectorise it at full width. */
#include "kernels/families/sdpf2.h"

#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_SIDE = 128
};

static inline int16_t least(int16_t a, int16_t b)
{
    return (int16_t)(a < b ? a : b);
}

static inline int16_t most(int16_t a, int16_t b)
{
    return (int16_t)(a > b ? a : b);
}

static inline int16_t magnitude(int16_t a)
{
    return (int16_t)abs(a);
}

static inline int16_t length_of(int16_t x, int16_t y)
{
    const int16_t longer = most(magnitude(x), magnitude(y)), shorter = least(magnitude(x), magnitude(y));
    return most(longer, (int16_t)(longer - (longer >> 3) + (shorter >> 1)));
}

static inline int16_t fraction(int16_t part, int16_t whole)
{
    int16_t quotient = 0;
    for (int bit = 0; bit < 8; bit++) {
        part = (int16_t)(part + part);
        const int16_t fits = (int16_t)(part > whole ? -1 : 0);
        part = (int16_t)(part - (whole & fits));
        quotient = (int16_t)(quotient + quotient - fits);
    }
    return quotient;
}

static void split(const uint8_t *restrict rgb, size_t count, int16_t *restrict planes)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t red = rgb[3 * i], green = rgb[3 * i + 1], blue = rgb[3 * i + 2];
        planes[i] = (int16_t)(red * 16);
        planes[count + i] = (int16_t)(green * 16);
        planes[2 * count + i] = (int16_t)(blue * 16);
        planes[3 * count + i] = (int16_t)((uint16_t)(77 * red + 150 * green + 29 * blue) >> 4);
    }
}

static void halve(const int16_t *restrict plane, size_t side, int16_t *restrict half)
{
    for (size_t y = 0; y < side / 2; y++, plane += 2 * side, half += side / 2)
        for (size_t x = 0; x < side / 2; x++)
            half[x] = (int16_t)((int16_t)(plane[2 * x] + plane[2 * x + 1] + plane[side + 2 * x] +
                                          plane[side + 2 * x + 1] + 2) >>
                                2);
}

static inline void column_terms(const int16_t *plane, size_t side, size_t y,
                                int16_t terms[restrict 3][LARGEST_SIDE + 2])
{
    const int16_t *row = plane + y * side, *above = y ? row - side : row,
                  *below = y + 1 < side ? row + side : row;
    for (size_t x = 0; x < side; x++) {
        terms[0][x + 1] = (int16_t)(above[x] + 2 * row[x] + below[x]);
        terms[1][x + 1] = (int16_t)(below[x] - above[x]);
        terms[2][x + 1] = (int16_t)(above[x] - 2 * row[x] + below[x]);
    }
    for (size_t t = 0; t < 3; t++) {
        terms[t][0] = terms[t][1];
        terms[t][side + 1] = terms[t][side];
    }
}

static inline int16_t blend(const int16_t *three)
{
    return (int16_t)((three[0] + 2 * three[1] + three[2]) >> 2);
}

static void smooth(const int16_t *restrict plane, size_t side, int16_t *restrict smoothed)
{
    int16_t terms[3][LARGEST_SIDE + 2] = {{0}};
    for (size_t y = 0; y < side; y++) {
        column_terms(plane, side, y, terms);
        for (size_t x = 0; x < side; x++)
            smoothed[y * side + x] = (int16_t)(blend(terms[0] + x) >> 2);
    }
}

static void hessian(const int16_t *restrict plane, size_t side, int16_t noise, int16_t *restrict planes)
{
    int16_t terms[3][LARGEST_SIDE + 2] = {{0}};
    for (size_t y = 0; y < side; y++, planes += side) {
        column_terms(plane, side, y, terms);
        for (size_t x = 0; x < side; x++) {
            const int16_t xx = (int16_t)((int16_t)(terms[0][x] - 2 * terms[0][x + 1] + terms[0][x + 2]) >> 2);
            const int16_t yy = blend(terms[2] + x), xy = (int16_t)((terms[1][x + 2] - terms[1][x]) >> 1);
            const int16_t trace = (int16_t)(xx + yy), skew = length_of((int16_t)(xx - yy), xy);
            const int16_t size = length_of(trace, skew);
            const int16_t round = fraction(magnitude(trace), (int16_t)(magnitude(trace) + skew + 1));
            planes[x] = length_of((int16_t)((terms[0][x + 2] - terms[0][x]) >> 2), blend(terms[1] + x));
            planes[side * side + x] = (int16_t)(2 * SDPF2_ONE + 2 * (trace < 0 ? -round : round));
            planes[2 * side * side + x] = (int16_t)(3 * fraction(size, (int16_t)(size + noise)));
        }
    }
}

static void colour_axes(const int16_t *restrict rgb, size_t count, int16_t mean_value,
                        int16_t *restrict planes)
{
    for (size_t i = 0; i < count; i++) {
        const int16_t red = rgb[i], green = rgb[count + i], blue = rgb[2 * count + i];
        const int16_t value = most(red, most(green, blue)),
                      chroma = (int16_t)(value - least(red, least(green, blue)));
        const int16_t lean = (int16_t)(value == red     ? green - blue
                                       : value == green ? blue - red
                                                        : red - green);
        const int16_t primary = (int16_t)(value == red ? 0 : value == green ? 2 * SDPF2_ONE : 4 * SDPF2_ONE);
        const int16_t turn = fraction(magnitude(lean), chroma);
        const int16_t hue = (int16_t)(primary + (lean < 0 ? -turn : turn));
        planes[i] = (int16_t)((hue < 0 ? hue + 6 * SDPF2_ONE : hue) * 3);
        const int16_t saturation = fraction(chroma, (int16_t)(value + 200));
        planes[count + i] = (int16_t)(2 * saturation + 4 * least(saturation, 64));
        const int16_t brightness = fraction(value, (int16_t)(value + mean_value));
        planes[2 * count + i] = least(most((int16_t)(4 * brightness - 180), 0), 2 * SDPF2_ONE);
    }
}

static void soft_bins(const int16_t *restrict positions, size_t count, size_t bins, int16_t period,
                      int16_t *restrict planes)
{
    for (size_t bin = 0; bin < bins; bin++, planes += count)
        for (size_t i = 0; i < count; i++) {
            const int16_t away = magnitude((int16_t)(positions[i] - (int16_t)(bin * SDPF2_ONE)));
            planes[i] = most((int16_t)(SDPF2_ONE - least(away, (int16_t)(period - away))), 0);
        }
}

static void multiply(const int16_t *restrict a, const int16_t *restrict b, size_t count,
                     int16_t *restrict product)
{
    for (size_t i = 0; i < count; i++)
        product[i] = (int16_t)((uint16_t)(a[i] * b[i]) >> 8);
}

static void products(const int16_t *a, size_t a_planes, const int16_t *b, size_t b_planes, size_t count,
                     int32_t *sums)
{
    for (size_t row = 0; row < a_planes; row++)
        for (size_t column = 0; column < b_planes; column++) {
            int32_t sum = 0;
            for (size_t i = 0; i < count; i++)
                sum += a[row * count + i] * b[column * count + i];
            *sums++ = sum;
        }
}

static void project(const int8_t *rows, size_t row_count, const int16_t *values, size_t count, int32_t *sums)
{
    for (size_t row = 0; row < row_count; row++) {
        int32_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += rows[row * count + i] * values[i];
        sums[row] = sum;
    }
}

const struct sdpf2_kernels LEVEL_SYMBOL(sdpf2_kernels) = {
    .split = split,
    .halve = halve,
    .smooth = smooth,
    .hessian = hessian,
    .colour_axes = colour_axes,
    .soft_bins = soft_bins,
    .multiply = multiply,
    .products = products,
    .project = project,
};
