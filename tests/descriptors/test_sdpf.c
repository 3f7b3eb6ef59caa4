/* Each step of sdpf, on cases worked out on paper and against the equations written plainly. */
#include "base/memory.h"
#include "base/random.h"
#include "descriptors/sdpf/sdpf.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

#define PLACE(x, y) ((y)*SDPF_SIDE + (x))

enum {
    PIXELS = SQUARE_SIDE * SQUARE_SIDE
};

static uint8_t rgb[3 * PIXELS];
static _Alignas(64) struct sdpf_stages stages;
static int8_t vector[SDPF_LENGTH];

static void describe(void)
{
    memset(&stages, 0xA5, sizeof stages);
    sdpf_describe(&(struct image){SQUARE_SIDE, SQUARE_SIDE, rgb}, &stages, vector);
}

static void fill(uint8_t red, uint8_t green, uint8_t blue)
{
    for (size_t i = 0; i < PIXELS; i++)
        memcpy(rgb + 3 * i, (uint8_t[]){red, green, blue}, 3);
}

static double linear_light(int value)
{
    const double level = value / 255.0;
    return level <= 0.04045 ? level / 12.92 : pow((level + 0.055) / 1.055, 2.4);
}

static void tables_follow_their_sources(void **state)
{
    for (int value = 0; value < 256; value++)
        assert_near(dither_linear_level(value), 255 * linear_light(value), value % 255 ? 0.95 : 1e-9);
    const int published[][4] = {{0, 13, 0, 5}, {10, 7, 3, 3}, {64, 1, 1, 0}, {100, 5, 3, 2}, {127, 4, 1, 1}};
    for (size_t i = 0; i < COUNT_OF(published); i++) {
        const int *row = published[i], sum = row[1] + row[2] + row[3];
        assert_near(sdpf_dither_shares.right[row[0]], 128.0 * row[1] / sum, 0.5);
        assert_near(sdpf_dither_shares.down_left[row[0]], 128.0 * row[2] / sum, 0.5);
    }
}

/*
 * sRGB 137 is level 64, which sends half of its error right and half down and left. The first row reaches 64,
 * 96, 112, 120, 124, 126, 127 and 128, which lights. The second starts at 64 + 32 + 48, since the corner has
 * nothing on its left, and goes on to 64 - 55 + 56 and 64 + 33 + 60.
 */
static void dither_carries_errors_as_worked_out(void **state)
{
    fill(137, 0, 255);
    describe();
    assert_memory_equal(stages.colours, ((uint8_t[]){1, 1, 1, 1, 1, 1, 1, 5, 1}), 9);
    assert_memory_equal(stages.colours + SQUARE_SIDE, ((uint8_t[]){5, 1, 5}), 3);
}

static void dither_keeps_the_light_of_each_channel(void **state)
{
    for (int value = 0; value < 256; value += 15) {
        const uint8_t colour[3] = {value, 255 - value, value * 7};
        fill(colour[0], colour[1], colour[2]);
        describe();
        for (int channel = 0; channel < 3; channel++) {
            int lit = 0;
            for (size_t i = 0; i < PIXELS; i++)
                lit += stages.colours[i] >> (2 - channel) & 1;
            assert_near((double)lit / PIXELS, linear_light(colour[channel]), 0.01);
        }
    }
}

static int share_at(const uint8_t *shares, int level)
{
    return shares[level < 128 ? level : 255 - level];
}

/* One pixel after another, as the paper does it. Errors are kept in 128ths. */
static void dither_channel_plainly(int channel, uint8_t *colours)
{
    static int errors[SQUARE_SIDE + 1][SQUARE_SIDE + 2];
    memset(errors, 0, sizeof errors);
    for (int y = 0; y < SQUARE_SIDE; y++)
        for (int x = 0; x < SQUARE_SIDE; x++) {
            const int level = dither_linear_level(rgb[3 * (y * SQUARE_SIDE + x) + channel]);
            const int value = level + (int)fmax(-128, fmin(127, floor(errors[y][x + 1] / 128.0 + 0.5)));
            const int error = value < 128 ? value : value - 255;
            const int right = x == SQUARE_SIDE - 1 ? 0 : share_at(sdpf_dither_shares.right, level);
            const int down_left = x == 0 ? 0 : share_at(sdpf_dither_shares.down_left, level);
            errors[y][x + 2] += error * right;
            errors[y + 1][x] += error * down_left;
            errors[y + 1][x + 1] += error * (128 - right - down_left);
            colours[y * SQUARE_SIDE + x] |= (value >= 128) << (2 - channel);
        }
}

static void dither_equals_a_scan_in_reading_order(void **state)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        random_fill(&(struct random){seed}, rgb, sizeof rgb);
        uint8_t expected[PIXELS] = {0};
        for (int channel = 0; channel < 3; channel++)
            dither_channel_plainly(channel, expected);
        describe();
        assert_memory_equal(stages.colours, expected, PIXELS);
    }
}

static void patterns_are_sorted_whatever_their_arrangement(void **state)
{
    for (int code = 0; code < SDPF_PATTERNS; code++)
        for (int n = 0; n < 4; n++)
            stages.colours[(code / 64 * 2 + n / 2) * SQUARE_SIDE + code % 64 * 2 + n % 2] = code >> 3 * n & 7;
    kernels_get()->sdpf->sort_patterns(stages.colours, &stages.patterns);
    for (int code = 0; code < SDPF_PATTERNS; code++) {
        int rank = 0;
        for (int colour = 0; colour < SDPF_COLOURS; colour++)
            for (int n = 0; n < 4; n++)
                if ((code >> 3 * n & 7) == colour)
                    assert_int_equal(stages.patterns.colours[rank++][code], colour);
    }
}

/* A white pattern on black has Lxx = Lyy = 8 and T = 0. Beside it det H is 0, or -4 against a T of 8. */
static void a_lone_pattern_is_the_only_salient_one(void **state)
{
    fill(0, 0, 0);
    memset(rgb + 3 * (40 * SQUARE_SIDE + 20), 255, 6);
    memset(rgb + 3 * (41 * SQUARE_SIDE + 20), 255, 6);
    describe();
    for (int place = 0; place < SDPF_PATTERNS; place++)
        assert_int_equal(stages.strengths[place], place == PLACE(10, 20) ? 16 * 64 : 0);
    assert_int_equal(stages.frame.count, 1);
    for (int bin = 0; bin < SDPF_LENGTH; bin++)
        assert_int_equal(vector[bin], bin == 7 ? 127 : 0);
}

static int apart(int x, int y, int other_x, int other_y)
{
    int differing = 0;
    for (int n = 0; n < 4; n++)
        differing +=
            stages.patterns.colours[n][PLACE(x, y)] != stages.patterns.colours[n][PLACE(other_x, other_y)];
    return differing;
}

static double strength_by_equations(int x, int y)
{
    if (x == 0 || y == 0 || x == SDPF_SIDE - 1 || y == SDPF_SIDE - 1)
        return 0;
    const int ring[][2] = {{-1, -1}, {0, -1}, {1, -1}, {1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}};
    double threshold = 0, xy = 0;
    for (int i = 0; i < 8; i++)
        threshold += apart(x + ring[i][0], y + ring[i][1], x + ring[i + 1][0], y + ring[i + 1][1]);
    for (int i = 0; i < 8; i += 2)
        xy += apart(x + ring[i][0], y + ring[i][1], x + ring[i + 2][0], y + ring[i + 2][1]) / 4.0;
    const double xx = apart(x - 1, y, x, y) + apart(x, y, x + 1, y);
    const double yy = apart(x, y - 1, x, y) + apart(x, y, x, y + 1);
    return fabs(xx * yy - xy * xy) > threshold ? fabs(xx * yy - xy * xy) : 0;
}

/* Overlapping blocks of colour, with some noise. */
static void draw_scene(uint64_t seed)
{
    struct random random = {seed};
    fill(20, 20, 20);
    for (int block = 0; block < 12; block++) {
        uint8_t drawn[7];
        random_fill(&random, drawn, sizeof drawn);
        for (int y = drawn[3] / 4; y < drawn[3] / 4 + drawn[4] / 4; y++)
            for (int x = drawn[5] / 4; x < drawn[5] / 4 + drawn[6] / 4; x++)
                memcpy(rgb + 3 * (y * SQUARE_SIDE + x), drawn, 3);
    }
    for (size_t i = 0; i < sizeof rgb; i++)
        rgb[i] ^= random_below(&random, 8);
}

static void strengths_follow_the_equations(void **state)
{
    draw_scene(1);
    describe();
    for (int y = 0; y < SDPF_SIDE; y++)
        for (int x = 0; x < SDPF_SIDE; x++)
            assert_near(stages.strengths[PLACE(x, y)], 16 * strength_by_equations(x, y), 0);
}

static void suppression_keeps_ties_and_looks_one_pattern_away(void **state)
{
    const int given[][3] = {{1, 1, 5},   {62, 1, 9},  {1, 2, 4},   {10, 10, 7},
                            {11, 10, 7}, {12, 11, 6}, {14, 11, 1}, {62, 62, 2}};
    const uint16_t kept[] = {PLACE(1, 1),   PLACE(62, 1),  PLACE(10, 10),
                             PLACE(11, 10), PLACE(14, 11), PLACE(62, 62)};
    memset(stages.strengths, 0, sizeof stages.strengths);
    for (size_t i = 0; i < COUNT_OF(given); i++)
        stages.strengths[PLACE(given[i][0], given[i][1])] = (int16_t)given[i][2];
    assert_int_equal(kernels_get()->sdpf->suppress(stages.strengths, stages.places), COUNT_OF(kept));
    assert_memory_equal(stages.places, kept, sizeof kept);
}

static void check_cells(const uint16_t *places, size_t count, const unsigned *cells)
{
    const struct sdpf_frame frame = sdpf_find_frame(places, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(sdpf_cell(&frame, places[i]), cells[i]);
}

/* Squared distances of 100, 36 and 256: the first is in ring 1 and the second in ring 0. */
static void orientation_points_to_the_fuller_side(void **state)
{
    const unsigned cells[] = {8, 0, 24 + 4};
    check_cells((uint16_t[]){PLACE(20, 9), PLACE(24, 9), PLACE(46, 9)}, 3, cells);
    check_cells((uint16_t[]){PLACE(40, 9), PLACE(36, 9), PLACE(14, 9)}, 3, cells);
    check_cells((uint16_t[]){PLACE(9, 20), PLACE(9, 24), PLACE(9, 46)}, 3, cells);
    check_cells((uint16_t[]){PLACE(40, 20), PLACE(36, 24), PLACE(14, 46)}, 3, cells);
}

static void ties_and_boundaries_are_settled(void **state)
{
    const uint16_t star[] = {PLACE(34, 30), PLACE(34, 34), PLACE(30, 34), PLACE(26, 34), PLACE(26, 30),
                             PLACE(26, 26), PLACE(30, 26), PLACE(34, 26), PLACE(30, 30)};
    check_cells(star, 9, (unsigned[]){8, 25, 10, 27, 12, 29, 14, 31, 0});
    check_cells((uint16_t[]){PLACE(5, 5), PLACE(5, 9)}, 2, (unsigned[]){28, 24});
}

static void cells_agree_with_trigonometry(void **state)
{
    draw_scene(2);
    describe();
    const struct sdpf_frame *frame = &stages.frame;
    assert_in_range(frame->count, 50, 1000);
    double expected[SDPF_LENGTH] = {0};
    for (int i = 0; i < frame->count; i++) {
        const int place = stages.places[i], row = place / SDPF_SIDE;
        const double x = place % SDPF_SIDE * frame->count - frame->centre_x;
        const double y = row * frame->count - frame->centre_y;
        const double angle = atan2(y, x) - atan2((double)frame->direction_y, (double)frame->direction_x);
        const int sector = (int)floor(angle / M_PI_4 + 16) % 8;
        const int ring = (int)ceil(4 * (x * x + y * y) / (double)frame->radius_squared) - 1;
        for (int n = 0; n < 4; n++)
            expected[(ring * 8 + sector) * 8 + stages.patterns.colours[n][place]] += 0.25 / frame->count;
    }
    for (int bin = 0; bin < SDPF_LENGTH; bin++)
        assert_near(vector[bin], DESCRIPTOR_SCALE * sqrt(expected[bin]), 0.501);
}

static void a_picture_without_points_is_all_zeros(void **state)
{
    fill(255, 255, 0);
    describe();
    assert_memory_equal(vector, (int8_t[SDPF_LENGTH]){0}, SDPF_LENGTH);
}

/* A change here needs a new version of the descriptor. */
static void bytes_are_pinned(void **state)
{
    uint32_t checksum = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        draw_scene(seed);
        describe();
        for (int bin = 0; bin < SDPF_LENGTH; bin++)
            checksum = checksum * 31 + (uint8_t)vector[bin];
    }
    assert_int_equal(checksum, 0xc3bd8bd9);
    assert_int_equal(sdpf_descriptor.version, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_follow_their_sources),
        cmocka_unit_test(dither_carries_errors_as_worked_out),
        cmocka_unit_test(dither_keeps_the_light_of_each_channel),
        cmocka_unit_test(dither_equals_a_scan_in_reading_order),
        cmocka_unit_test(patterns_are_sorted_whatever_their_arrangement),
        cmocka_unit_test(a_lone_pattern_is_the_only_salient_one),
        cmocka_unit_test(strengths_follow_the_equations),
        cmocka_unit_test(suppression_keeps_ties_and_looks_one_pattern_away),
        cmocka_unit_test(orientation_points_to_the_fuller_side),
        cmocka_unit_test(ties_and_boundaries_are_settled),
        cmocka_unit_test(cells_agree_with_trigonometry),
        cmocka_unit_test(a_picture_without_points_is_all_zeros),
        cmocka_unit_test(bytes_are_pinned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
