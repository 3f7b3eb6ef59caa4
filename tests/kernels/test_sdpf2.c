/* Each kernel of sdpf2 against its formula in floating point, and every level against the scalar bytes. */
#include "kernels/families/sdpf2.h"

#include "base/memory.h"
#include "base/random.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

enum {
    WHITE = 4080,
    MIDDLE = 16 * 32 + 16 /* a cell far from the borders */
};

static struct random generator = {2};

static const struct sdpf2_kernels *best(void)
{
    return kernels_get()->sdpf2;
}

static void fill(int16_t *values, size_t count, int low, int high)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (int16_t)(low + (int)random_below(&generator, high - low + 1));
}

static struct sdpf2_plane noise(int low, int high)
{
    struct sdpf2_plane plane;
    fill(plane.at, SDPF2_CELLS, low, high);
    return plane;
}

static void assert_angle(int16_t angle, double radians, double degrees)
{
    assert_in_range(angle, 0, SDPF2_TURN - 1);
    assert_near(remainder(angle * 360.0 / SDPF2_TURN - radians * 180 / M_PI, 360), 0, degrees);
}

static void split_gives_luma_and_opponent_colours(void **state)
{
    static uint8_t rgb[128][128][3];
    static int16_t luma[128][128], red_green[64][64], yellow_blue[64][64];
    random_fill(&generator, rgb, sizeof rgb);
    best()->split(&rgb[0][0][0], luma[0], red_green[0], yellow_blue[0]);
    for (size_t y = 0; y < 64; y++)
        for (size_t x = 0; x < 64; x++) {
            double red = 0, green = 0, blue = 0;
            for (size_t corner = 0; corner < 4; corner++) {
                const size_t row = 2 * y + corner / 2, column = 2 * x + corner % 2;
                const uint8_t *pixel = rgb[row][column];
                assert_near(luma[row][column] / 16.0, 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2],
                            1);
                red += pixel[0] / 4.0, green += pixel[1] / 4.0, blue += pixel[2] / 4.0;
            }
            const double scale = 2048 / (red + green + blue + 38);
            assert_near(red_green[y][x], (red - green) * scale, 1.001);
            assert_near(yellow_blue[y][x], ((red + green) / 2 - blue) * scale, 1.001);
        }
}

/* Near its origin, 2000 + 40x - 24y + 16x^2 - 8y^2 + 12xy; flat further out. */
static void draw_quadric(int16_t *channel, size_t side, double origin)
{
    for (size_t row = 0; row < side; row++)
        for (size_t column = 0; column < side; column++) {
            const double x = (double)column - origin, y = (double)row - origin;
            channel[row * side + column] =
                (int16_t)(2000 + (hypot(x, y) < 4) * (40 * x - 24 * y + 16 * x * x - 8 * y * y + 12 * x * y));
        }
}

static void assert_quadric_jet(const struct sdpf2_jet *jet, size_t cell, double filter_variance)
{
    assert_int_equal(jet->level.at[cell], 2000 + (16 - 8) * filter_variance);
    assert_int_equal(jet->dx.at[cell], 2 * 40);
    assert_int_equal(jet->dy.at[cell], 2 * -24);
    assert_int_equal(jet->trace.at[cell], 32 - 16);
    assert_int_equal(jet->stretch.at[cell], 32 + 16);
    assert_int_equal(jet->twist.at[cell], 2 * 12);
}

static void derivatives_of_a_quadric_are_exact(void **state)
{
    static int16_t channel[128 * 128];
    struct sdpf2_plane plane;
    struct sdpf2_jet jet;
    draw_quadric(plane.at, 32, 16);
    best()->derive(&plane, &jet);
    assert_quadric_jet(&jet, MIDDLE, 0.25);
    draw_quadric(channel, 64, 32.5);
    best()->derive_halved(channel, 64, 0, &jet);
    assert_quadric_jet(&jet, MIDDLE, 0.75);
    draw_quadric(channel, 128, 64.5); /* on the first row of the third band */
    best()->derive_halved(channel, 128, 2, &jet);
    assert_quadric_jet(&jet, 32, 0.75);
}

static void borders_add_no_edges(void **state)
{
    static int16_t channel[128 * 128];
    fill(channel, COUNT_OF(channel), WHITE, WHITE);
    for (size_t band = 0; band < 4; band++) {
        struct sdpf2_jet jet;
        best()->derive_halved(channel, 128, band, &jet);
        const struct sdpf2_jet expected = {.level = noise(WHITE, WHITE)};
        assert_memory_equal(&jet, &expected, sizeof jet);
    }
}

static void smoothing_spreads_a_point(void **state)
{
    struct sdpf2_plane point = {{0}}, smoothed;
    point.at[MIDDLE] = point.at[0] = 1600;
    best()->smooth(&point, 4, &smoothed);
    assert_int_equal(smoothed.at[MIDDLE], 400);
    assert_int_equal(smoothed.at[MIDDLE + 1], 0);
    assert_int_equal(smoothed.at[MIDDLE - 4], 200);
    assert_int_equal(smoothed.at[MIDDLE + 4 * 32 + 4], 100);
    assert_int_equal(smoothed.at[0], 900); /* the corner stands in for its three missing neighbours */
}

static void pooling_fills_one_quarter(void **state)
{
    struct sdpf2_plane band = {{0}}, grid = noise(7, 7);
    band.at[2 * 64 + 6] = 10, band.at[2 * 64 + 7] = 20, band.at[3 * 64 + 6] = 30, band.at[3 * 64 + 7] = 40;
    best()->pool(&band, 1, &grid);
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        assert_int_equal(grid.at[i], i == 9 * 32 + 3 ? 25 : i / 256 == 1 ? 0 : 7);
}

static void pure_forms_are_recognised(void **state)
{
    static const int16_t dx_xx_yy[SDPF2_FORMS][3] = {[SDPF2_FLAT] = {2, 1, 0},
                                                     [SDPF2_EDGE] = {900, 0, 0},
                                                     [SDPF2_LIGHT_SPOT] = {0, -300, -300},
                                                     [SDPF2_LIGHT_LINE] = {0, 0, -300},
                                                     [SDPF2_SADDLE] = {0, 300, -300},
                                                     [SDPF2_DARK_LINE] = {0, 300, 0},
                                                     [SDPF2_DARK_SPOT] = {0, 300, 300}};
    struct sdpf2_jet jet = {0};
    for (size_t form = 0; form < SDPF2_FORMS; form++) {
        jet.dx.at[form] = dx_xx_yy[form][0];
        jet.trace.at[form] = (int16_t)(dx_xx_yy[form][1] + dx_xx_yy[form][2]);
        jet.stretch.at[form] = (int16_t)(dx_xx_yy[form][1] - dx_xx_yy[form][2]);
    }
    struct sdpf2_texture texture;
    best()->texture(&jet, 200, &texture);
    for (size_t form = 0; form < SDPF2_FORMS; form++)
        assert_in_range(texture.forms[form].at[form], 230, SDPF2_ONE);
    assert_near(texture.strength.at[SDPF2_DARK_SPOT], SDPF2_ONE * 600.0 / (600 + 200), 4);
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        int total = 0;
        for (size_t form = 0; form < SDPF2_FORMS; form++)
            total += texture.forms[form].at[i];
        assert_near(total, SDPF2_ONE, 2);
    }
}

static void polar_squash_and_root_follow_their_formulas(void **state)
{
    const struct sdpf2_plane x = noise(-8000, 8000), y = noise(-8000, 8000), positive = noise(0, 5000);
    struct sdpf2_polar polar;
    struct sdpf2_plane lengths, shares, roots;
    best()->polar(&x, &y, &polar);
    best()->length(&x, &y, &lengths);
    best()->squash(&x, 3000, &shares);
    best()->root(&positive, &roots);
    assert_memory_equal(&lengths, &polar.length, sizeof lengths);
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        assert_angle(polar.angle.at[i], atan2(y.at[i], x.at[i]), 1);
        assert_near(lengths.at[i] / hypot(x.at[i], y.at[i]), 1, 0.031);
        assert_near(shares.at[i], SDPF2_ONE * x.at[i] / (abs(x.at[i]) + 3000.0), 4);
        assert_int_equal(roots.at[i], fmin(255, floor(sqrt(16.0 * positive.at[i]))));
    }
}

/* In each cell an edge faces its own way, with its own change of colour towards the lighter side. */
static void colour_edges_do_not_depend_on_their_direction(void **state)
{
    static struct sdpf2_jet jets[3];
    double hues[SDPF2_CELLS];
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const double facing = 2 * M_PI * random_unit(&generator), hue = 2 * M_PI * random_unit(&generator);
        const double slopes[] = {1000, 400 * cos(hue), 400 * sin(hue)};
        for (size_t channel = 0; channel < 3; channel++) {
            jets[channel].dx.at[i] = (int16_t)lround(slopes[channel] * cos(facing));
            jets[channel].dy.at[i] = (int16_t)lround(slopes[channel] * sin(facing));
        }
        jets[0].level.at[i] = 1800;
        hues[i] = hue;
    }
    struct sdpf2_polar change, axis;
    struct sdpf2_plane share;
    best()->colour_uphill(jets, &change, &share);
    best()->colour_axis(jets, &axis);
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        assert_angle(change.angle.at[i], hues[i], 1.5);
        assert_near(change.length.at[i], 800, 65);
        assert_near(share.at[i], SDPF2_ONE * 800 / (800 + 512 * 1000.0 / 2000), 10);
        assert_angle(axis.angle.at[i], 2 * hues[i], 2);
        assert_near(axis.length.at[i], 400, 14);
    }
}

static void soft_bins_share_each_cell_between_two(void **state)
{
    const struct sdpf2_plane values = noise(-400, 900), angles = noise(0, SDPF2_TURN - 1);
    struct sdpf2_plane line[5], circle[16];
    best()->bin_line(&values, -300, 700, 5, line);
    for (int bin = 0; bin < 5; bin++)
        for (size_t i = 0; i < SDPF2_CELLS; i++) {
            const double place = fmin(fmax((values.at[i] + 300) / 250.0, 0), 4);
            assert_near(line[bin].at[i], SDPF2_ONE * fmax(0, 1 - fabs(place - bin)), 2);
        }
    for (int count = 4; count <= 16; count += 3) {
        best()->bin_circle(&angles, count, circle);
        for (int bin = 0; bin < count; bin++)
            for (size_t i = 0; i < SDPF2_CELLS; i++) {
                const double away = remainder((double)angles.at[i] * count / SDPF2_TURN - bin, count);
                assert_near(circle[bin].at[i], SDPF2_ONE * fmax(0, 1 - fabs(away)), 1);
            }
    }
}

static void products_are_exact_at_every_size_and_level(void **state)
{
    struct sdpf2_plane planes[9 + 7];
    for (size_t plane = 0; plane < COUNT_OF(planes); plane++)
        planes[plane] = noise(0, SDPF2_ONE);
    for (size_t level = 0; kernels_at(level); level++)
        for (size_t rows = 1; rows <= 9; rows++)
            for (size_t columns = 1; columns <= 7; columns++) {
                int32_t sums[64] = {0}, expected[64] = {0};
                kernels_at(level)->sdpf2->products(planes, rows, planes + 9, columns, sums);
                for (size_t at = 0; at < rows * columns; at++)
                    for (size_t i = 0; i < SDPF2_CELLS; i++)
                        expected[at] += planes[at / columns].at[i] * planes[9 + at % columns].at[i];
                assert_memory_equal(sums, expected, sizeof sums);
            }
}

static void projection_is_exact_at_every_level(void **state)
{
    int8_t rows[8][48];
    int16_t values[48];
    int32_t sums[8], expected[8] = {0};
    random_fill(&generator, rows, sizeof rows);
    fill(values, 48, -5000, 5000);
    for (size_t row = 0; row < 8; row++)
        for (size_t i = 0; i < 48; i++)
            expected[row] += rows[row][i] * values[i];
    for (size_t level = 0; kernels_at(level); level++) {
        kernels_at(level)->sdpf2->project(rows[0], 8, values, 48, sums);
        assert_memory_equal(sums, expected, sizeof sums);
    }
}

static void histograms_become_roots_of_their_parts(void **state)
{
    int16_t roots[3];
    best()->normalise((const int32_t[]){360000, 0, 640000}, 3, 1000, roots);
    assert_near(roots[0], 600, 1);
    assert_int_equal(roots[1], 0);
    assert_near(roots[2], 800, 1);
    best()->normalise((const int32_t[]){0, 0, 0}, 3, 1000, roots);
    assert_memory_equal(roots, ((const int16_t[]){0, 0, 0}), sizeof roots);
}

/* Each kernel's output on one picture, feeding the next. */
struct chain {
    int16_t luma[128 * 128], colours[2][64 * 64], roots[35];
    struct sdpf2_jet jets[3], dense;
    struct sdpf2_texture texture;
    struct sdpf2_polar polar, change, axis;
    struct sdpf2_plane smoothed, pooled, lengths, share, squashed, rooted, line[5], circle[7], weighted[7];
    int32_t sums[35];
};

static void run_chain(const struct sdpf2_kernels *run, const uint8_t *rgb, size_t seed, struct chain *out)
{
    memset(out, 0x55, sizeof *out);
    run->split(rgb, out->luma, out->colours[0], out->colours[1]);
    run->derive_halved(out->luma, 128, seed % 4, &out->jets[0]);
    run->derive_halved(out->colours[0], 64, 0, &out->jets[1]);
    run->derive_halved(out->colours[1], 64, 0, &out->jets[2]);
    run->smooth(&out->jets[1].level, 1 + seed % 4, &out->smoothed);
    run->derive(&out->smoothed, &out->dense);
    run->pool(&out->jets[0].dx, seed % 4, &out->pooled);
    run->texture(&out->jets[0], (int16_t)(8 + 20 * seed), &out->texture);
    run->length(&out->jets[0].dx, &out->jets[0].dy, &out->lengths);
    run->polar(&out->jets[1].trace, &out->jets[2].trace, &out->polar);
    run->colour_uphill(out->jets, &out->change, &out->share);
    run->colour_axis(out->jets, &out->axis);
    run->squash(&out->jets[0].trace, 50, &out->squashed);
    run->root(&out->lengths, &out->rooted);
    run->bin_line(&out->squashed, -200, 200, 5, out->line);
    run->bin_circle(&out->polar.angle, 7, out->circle);
    run->weigh(out->circle, 7, &out->rooted, out->weighted);
    run->products(out->weighted, 7, out->line, 5, out->sums);
    run->normalise(out->sums, 35, SDPF2_ROOT_ONE, out->roots);
}

static void every_level_gives_the_scalar_bytes(void **state)
{
    static uint8_t rgb[1 + 128 * 128 * 3];
    static struct chain expected, found;
    for (size_t seed = 0; seed < 12; seed++) {
        random_fill(&generator, rgb, sizeof rgb);
        for (size_t i = 0; seed % 3 && i < sizeof rgb; i++)
            rgb[i] = seed % 3 == 1 ? rgb[i] / 128 * 255 : rgb[i] % 4;
        run_chain(kernels_at(0)->sdpf2, rgb + 1, seed, &expected);
        for (size_t level = 1; kernels_at(level); level++) {
            run_chain(kernels_at(level)->sdpf2, rgb + 1, seed, &found);
            assert_memory_equal(&found, &expected, sizeof found);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(split_gives_luma_and_opponent_colours),
        cmocka_unit_test(derivatives_of_a_quadric_are_exact),
        cmocka_unit_test(borders_add_no_edges),
        cmocka_unit_test(smoothing_spreads_a_point),
        cmocka_unit_test(pooling_fills_one_quarter),
        cmocka_unit_test(pure_forms_are_recognised),
        cmocka_unit_test(polar_squash_and_root_follow_their_formulas),
        cmocka_unit_test(colour_edges_do_not_depend_on_their_direction),
        cmocka_unit_test(soft_bins_share_each_cell_between_two),
        cmocka_unit_test(products_are_exact_at_every_size_and_level),
        cmocka_unit_test(projection_is_exact_at_every_level),
        cmocka_unit_test(histograms_become_roots_of_their_parts),
        cmocka_unit_test(every_level_gives_the_scalar_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
