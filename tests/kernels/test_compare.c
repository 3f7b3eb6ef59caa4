/* Every level of the compare kernels gives the scalar bytes, and their transform is JPEG's. */
#include "base/random.h"
#include "kernels/families/compare.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

enum {
    WIDTH = 77,
    ROWS = 16,
    BLOCKS = 4
};

struct outputs {
    uint8_t planes[3][WIDTH * ROWS];
    float rows[8][WIDTH];
    float columns[WIDTH * 8];
    float blocks[BLOCKS * 64];
    struct block_difference differences[BLOCKS];
    float coefficients[64];
    float excess;
};

static void run_all(const struct compare_kernels *kernels, size_t taps, struct outputs *out)
{
    struct random random = {taps};
    uint8_t rgb[3 * WIDTH * ROWS];
    float weights[BLOCKS * 8 * 8], bounds[64];
    uint32_t firsts[BLOCKS * 8];
    random_fill(&random, rgb, sizeof rgb);
    for (size_t i = 0; i < sizeof weights / sizeof *weights; i++)
        weights[i] = (float)(3 * random_unit(&random) - 0.5) / (float)taps;
    for (size_t i = 0; i < 64; i++)
        firsts[i / 2] = (uint32_t)(bounds[i] = (float)(i + 5));
    memset(out, 0, sizeof *out);
    kernels->split_colours(rgb, WIDTH * ROWS, out->planes[0], out->planes[1], out->planes[2]);
    for (size_t y = 0; y < 8; y++)
        kernels->blend_rows(out->planes[0] + y * WIDTH, WIDTH, weights + y, taps, WIDTH, out->rows[y]);
    kernels->gather_columns(out->rows[0], WIDTH, WIDTH, out->columns);
    kernels->blend_columns(out->columns, 3, firsts, weights, taps, BLOCKS * 8, out->blocks);
    kernels->measure_blocks(out->blocks, out->columns, BLOCKS, out->differences);
    kernels->transform(out->blocks, out->coefficients);
    out->excess = kernels->excess(out->blocks, out->columns, bounds);
}

static void every_level_gives_the_scalar_bytes(void **state)
{
    static struct outputs expected, found;
    for (size_t taps = 1; taps <= 8; taps++) {
        run_all(kernels_at(0)->compare, taps, &expected);
        assert_true(expected.excess > 0);
        for (size_t level = 1; kernels_at(level); level++) {
            run_all(kernels_at(level)->compare, taps, &found);
            assert_memory_equal(&found, &expected, sizeof found);
        }
    }
}

static void a_wave_has_one_coefficient_at_its_place_in_a_jpeg(void **state)
{
    float block[64], zeros[64] = {0}, coefficients[64], bounds[64] = {0};
    for (size_t x = 0; x < 8; x++)
        for (size_t y = 0; y < 8; y++)
            block[x * 8 + y] =
                (float)(10 * cos((double)(6 * x + 3) * M_PI / 16) * cos((double)(2 * y + 1) * M_PI / 16));
    kernels_get()->compare->transform(block, coefficients);
    for (size_t i = 0; i < 64; i++)
        assert_near(coefficients[i], i == 1 * 8 + 3 ? 40 : 0, 1e-3);
    bounds[1 * 8 + 3] = 30;
    assert_near(kernels_get()->compare->excess(block, zeros, bounds), 100, 1e-2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_gives_the_scalar_bytes),
        cmocka_unit_test(a_wave_has_one_coefficient_at_its_place_in_a_jpeg),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
