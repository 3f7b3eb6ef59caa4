/* Every level of the align kernels gives the scalar bytes. */
#include "align/align.h"
#include "base/random.h"
#include "support/test.h"

enum {
    WIDTH = 131,
    HEIGHT = 77
};

struct outputs {
    float sums[(WIDTH + 1) * (HEIGHT + 1)];
    float grids[2][GRID_MOST_CELLS];
    float details[2][GRID_MOST_CELLS];
    float moments[MOMENT_COUNT][GRID_MOST_SIDE];
    float means[2][GRID_MOST_CELLS / 2];
    int8_t gradients[2 * GRID_MOST_CELLS];
};

static struct outputs *run_all(const struct align_kernels *kernels, size_t side)
{
    static uint8_t rgb[3 * WIDTH * HEIGHT], levels[WIDTH * HEIGHT];
    static float scratch[GRID_MOST_CELLS];
    struct outputs *out = calloc(1, sizeof *out);
    assert_non_null(out);
    random_fill(&(struct random){side}, rgb, sizeof rgb);
    kernels->to_grey(rgb, sizeof levels, levels);
    kernels->sum_areas(levels, WIDTH, HEIGHT, out->sums);
    const struct area_table table = {WIDTH, HEIGHT, out->sums, kernels};
    const struct window windows[] = {WHOLE_WINDOW, {0.013F, 0.97F, 0.2F, 1}};
    for (size_t i = 0; i < 2; i++) {
        grid_sample(&table, windows[i], side, side, out->grids[i]);
        kernels->find_detail(out->grids[i], side, scratch, out->details[i]);
    }
    kernels->sum_moments(out->details[0], out->details[1], side, 1.1F, out->moments);
    kernels->average_fours(out->grids[0], side, side * (side - 1) / 2, out->means[0], out->means[1]);
    kernels->find_gradients(out->grids[1], side, side * (side - 1) - 1, out->gradients);
    return out;
}

static void every_level_gives_the_scalar_bytes(void **state)
{
    for (size_t side = 9; side <= GRID_MOST_SIDE; side += 7) {
        struct outputs *expected = run_all(kernels_at(0)->align, side);
        assert_near(expected->grids[0][0], 128, 100);
        for (size_t level = 1; kernels_at(level); level++) {
            struct outputs *found = run_all(kernels_at(level)->align, side);
            assert_memory_equal(found, expected, sizeof *found);
            free(found);
        }
        free(expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_level_gives_the_scalar_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
