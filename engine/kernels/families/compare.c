/* The loops of full-size comparison: colour conversion, resampling, block statistics and JPEG's DCT. */
#include "kernels/families/compare.h"

enum {
    SIDE = 8,
    SIZE = SIDE * SIDE
};

/* Row x holds c(u) cos((2 x + 1) u pi / 16) for each u. */
static const float cosines[SIDE][SIDE] = {
    {0.353553391F, 0.490392640F, 0.461939766F, 0.415734806F, 0.353553391F, 0.277785117F, 0.191341716F,
     0.097545161F},
    {0.353553391F, 0.415734806F, 0.191341716F, -0.097545161F, -0.353553391F, -0.490392640F, -0.461939766F,
     -0.277785117F},
    {0.353553391F, 0.277785117F, -0.191341716F, -0.490392640F, -0.353553391F, 0.097545161F, 0.461939766F,
     0.415734806F},
    {0.353553391F, 0.097545161F, -0.461939766F, -0.277785117F, 0.353553391F, 0.415734806F, -0.191341716F,
     -0.490392640F},
    {0.353553391F, -0.097545161F, -0.461939766F, 0.277785117F, 0.353553391F, -0.415734806F, -0.191341716F,
     0.490392640F},
    {0.353553391F, -0.277785117F, -0.191341716F, 0.490392640F, -0.353553391F, -0.097545161F, 0.461939766F,
     -0.415734806F},
    {0.353553391F, -0.415734806F, 0.191341716F, 0.097545161F, -0.353553391F, 0.490392640F, -0.461939766F,
     0.277785117F},
    {0.353553391F, -0.490392640F, 0.461939766F, -0.415734806F, 0.353553391F, -0.277785117F, 0.191341716F,
     -0.097545161F},
};

static void split_colours(const uint8_t *restrict rgb, size_t count, uint8_t *restrict luma,
                          uint8_t *restrict blue, uint8_t *restrict red)
{
    for (size_t i = 0; i < count; i++) {
        const int32_t r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
        luma[i] = (uint8_t)((19595 * r + 38470 * g + 7471 * b + 32768) >> 16);
        blue[i] = (uint8_t)((32768 * b - 11059 * r - 21709 * g + (128 << 16) + 32767) >> 16);
        red[i] = (uint8_t)((32768 * r - 27439 * g - 5329 * b + (128 << 16) + 32767) >> 16);
    }
}

static void blend_rows(const uint8_t *restrict rows, size_t stride, const float *weights, size_t taps,
                       size_t count, float *restrict blend)
{
    size_t tap = taps % 2;
    for (size_t x = 0; x < count; x++)
        blend[x] = tap ? weights[0] * (float)rows[x] : 0;
    for (; tap < taps; tap += 2) {
        const uint8_t *upper = rows + tap * stride, *lower = upper + stride;
        const float first = weights[tap], second = weights[tap + 1];
        for (size_t x = 0; x < count; x++)
            blend[x] += first * (float)upper[x] + second * (float)lower[x];
    }
}

static void gather_columns(const float *restrict rows, size_t stride, size_t count, float *restrict columns)
{
    for (size_t x = 0; x < count; x++)
        for (size_t y = 0; y < SIDE; y++)
            columns[x * SIDE + y] = rows[y * stride + x];
}

/* Left to itself, the compiler would vectorise across taps. */
typedef float column __attribute__((vector_size(SIDE * sizeof(float)), aligned(sizeof(float))));

static void blend_columns(const float *restrict columns, uint32_t origin, const uint32_t *firsts,
                          const float *weights, size_t taps, size_t count, float *restrict blend)
{
    /* Four at a time, since each sum is a chain. The count is of whole blocks. */
    for (size_t i = 0; i < count; i += 4) {
        column sums[4] = {{0}};
        for (size_t tap = 0; tap < taps; tap++)
            for (size_t k = 0; k < 4; k++)
                sums[k] +=
                    weights[(i + k) * taps + tap] * ((const column *)columns)[firsts[i + k] - origin + tap];
        for (size_t k = 0; k < 4; k++)
            ((column *)blend)[i + k] = sums[k];
    }
    for (size_t i = 0; i < count * SIDE; i++) {
        const float level = blend[i] > 0 ? blend[i] : 0;
        blend[i] = level < 255 ? level : 255;
    }
}

static inline float total(const column *lanes)
{
    const column v = *lanes;
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

static void measure_blocks(const float *a, const float *b, size_t count, struct block_difference *differences)
{
    for (size_t i = 0; i < count; i++) {
        const column *first = (const column *)(a + i * SIZE), *second = (const column *)(b + i * SIZE);
        column sums[2] = {{0}}, squares[3] = {{0}};
        for (size_t x = 0; x < SIDE; x++) {
            sums[0] += first[x];
            sums[1] += second[x];
            squares[0] += first[x] * first[x];
            squares[1] += second[x] * second[x];
            squares[2] += (first[x] - second[x]) * (first[x] - second[x]);
        }
        const float own = total(&sums[0]), other = total(&sums[1]);
        const float own_variation = total(&squares[0]) - own * own / SIZE;
        const float other_variation = total(&squares[1]) - other * other / SIZE;
        differences[i] =
            (struct block_difference){own, own - other, total(&squares[2]),
                                      own_variation < other_variation ? own_variation : other_variation};
    }
}

static inline void transform(const float *restrict block, float *restrict coefficients)
{
    column across[SIDE] = {{0}}; /* for each row, its frequencies */
    for (size_t x = 0; x < SIDE; x++)
        for (size_t y = 0; y < SIDE; y++)
            across[y] += block[x * SIDE + y] * *(const column *)cosines[x];
    for (size_t v = 0; v < SIDE; v++) {
        column sum = {0};
        for (size_t y = 0; y < SIDE; y++)
            sum += cosines[y][v] * across[y];
        ((column *)coefficients)[v] = sum;
    }
}

static float excess(const float *a, const float *b, const float *bounds)
{
    float difference[SIZE], coefficients[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        difference[i] = a[i] - b[i];
    transform(difference, coefficients);
    for (size_t i = 0; i < SIZE; i++) {
        const float over = __builtin_fabsf(coefficients[i]) - bounds[i];
        difference[i] = over > 0 ? over : 0;
    }
    column squares = {0};
    for (size_t v = 0; v < SIDE; v++)
        squares += ((const column *)difference)[v] * ((const column *)difference)[v];
    return total(&squares);
}

const struct compare_kernels LEVEL_SYMBOL(compare_kernels) = {
    split_colours, blend_rows, gather_columns, blend_columns, measure_blocks, transform, excess,
};
