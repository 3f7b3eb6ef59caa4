/* Every level of the keypoint kernels gives the scalar bytes, and writes nothing past its output. */
#include "base/memory.h"
#include "base/random.h"
#include "kernels/families/keypoints.h"
#include "support/test.h"

#include <math.h>

enum {
    LONGEST = 75,
    PIXELS = LONGEST * LONGEST,
    BRIGHTEST = 255 * GREY_ONE,
    CODES = 67,
    TRIALS = 120,
    GUARD = 0xa5
};

/* Each has room to spare, which must keep its guard bytes. */
struct outputs {
    struct patch patches[3];
    uint16_t grey[LONGEST + 32];
    uint16_t blurred[PIXELS + 32];
    uint16_t half[LONGEST];
    int16_t strengths[PIXELS];
    uint32_t peaks[PIXELS];
    int32_t greatest[2];
    uint8_t angles[8][3];
    int8_t features[3][PATCH_FEATURES];
    int32_t bends[3][RECTIFIED_SIDE];
    struct code codes[4];
    struct key_margins margins[4];
    struct nearest_code nearest[4];
    struct near_code near[2][CODES + 1];
    size_t counts[3];
};

static uint16_t memory[PIXELS + 2 * PLANE_PADDING + 1];

static int32_t random_between(struct random *random, int32_t least, int32_t most)
{
    return least + (int32_t)random_below(random, most - least + 1);
}

/* Noise, black and white noise, a few levels that often tie, or white; and at an odd address. */
static struct grey_plane random_plane(struct random *random)
{
    const uint32_t style = random_below(random, 4);
    for (size_t i = 0; i < COUNT_OF(memory); i++) {
        const uint16_t choices[] = {random_below(random, BRIGHTEST + 1), random_below(random, 2) * BRIGHTEST,
                                    random_below(random, 3) * GREY_ONE, BRIGHTEST};
        memory[i] = choices[style];
    }
    const int32_t width = random_between(random, 12, LONGEST);
    return (struct grey_plane){memory + PLANE_PADDING + 1, width, random_between(random, 12, LONGEST)};
}

static void detect(const struct keypoints_kernels *kernels, const struct grey_plane *plane,
                   struct outputs *out)
{
    const size_t width = plane->width, count = width * (plane->height - 2) / PEAK_BLOCK * PEAK_BLOCK;
    kernels->to_grey((const uint8_t *)plane->levels + 1, width, out->grey);
    kernels->blur(plane, (uint16_t[]){21674, 15804, 6127}, out->blurred);
    kernels->halve(plane->levels, plane->levels + width, width / 2, out->half);
    kernels->strengths(plane->levels + width, plane->width, count, out->strengths);
    out->counts[0] =
        kernels->list_peaks((const int16_t *)plane->levels, plane->width, 100, count, out->peaks);
    memset(out->peaks + out->counts[0], 0, PEAK_BLOCK * sizeof *out->peaks);
    for (int32_t side = 3; side <= 4; side++)
        out->greatest[side - 3] =
            kernels->greatest_hessian(plane->levels + 2 * width + 3, plane->width, side);
}

static void describe(const struct keypoints_kernels *kernels, const struct grey_plane *plane,
                     struct random *random, struct outputs *out)
{
    for (size_t i = 0; i < COUNT_OF(out->angles); i++) {
        struct disc disc = {.radius = random_between(random, DISC_PIXEL, WIDEST_DISC)};
        disc.x = random_between(random, 0, (plane->width - 1) * DISC_PIXEL);
        disc.y = random_between(random, 0, (plane->height - 1) * DISC_PIXEL);
        out->angles[i][2] = kernels->find_angles(plane, &disc, out->angles[i]);
    }
    for (size_t i = 0; i < COUNT_OF(out->patches); i++) {
        struct sampling_grid grid;
        for (size_t axis = 0; axis < 2; axis++) {
            grid.origin[axis] = random_between(random, -9 * 65536, LONGEST * 65536);
            grid.across[axis] = random_between(random, -150000, 150000);
            grid.down[axis] = random_between(random, -150000, 150000);
        }
        kernels->sample(plane, &grid, i < 2 ? FEATURE_SIDE : PATCH_SIDE, &out->patches[i]);
    }
    kernels->features(out->patches, 2, out->features);
    memset(out->bends, 0, sizeof out->bends);
    const int16_t *row = (const int16_t *)plane->levels + RECTIFIED_SIDE;
    kernels->add_bends(row, row + 5, out->bends);

    static struct projection projection;
    int8_t features[3][PATCH_FEATURES];
    random_fill(random, &projection, sizeof projection);
    memcpy(features, out->features, 2 * PATCH_FEATURES);
    memset(features[2], INT8_MAX, PATCH_FEATURES);
    kernels->encode(&projection, features[0], 3, out->codes, out->margins);
}

static void match(const struct keypoints_kernels *kernels, struct random *random, struct outputs *out)
{
    struct code codes[CODES];
    uint32_t places[CODES];
    random_fill(random, codes, sizeof codes);
    const size_t count = random_between(random, 1, CODES);
    for (size_t i = 0; i < count; i++)
        places[i] = random_below(random, CODES);
    kernels->nearest(codes + CODES - 3, 3, codes, count, out->nearest);
    out->counts[1] = kernels->within(codes, codes, places, count, 62, out->near[0]);
    out->counts[2] = kernels->signatures_within((uint32_t)codes->bits[1] >> 4, (const uint8_t *)codes + 1,
                                                count, 13, out->near[1]);
    for (size_t i = 0; i < 2; i++) /* the next is scratch */
        out->near[i][out->counts[i + 1]] = (struct near_code){0};
}

static void run_all(const struct keypoints_kernels *kernels, uint64_t seed, struct outputs *out)
{
    struct random random = {seed};
    const struct grey_plane plane = random_plane(&random);
    memset(out, GUARD, sizeof *out);
    detect(kernels, &plane, out);
    describe(kernels, &plane, &random, out);
    match(kernels, &random, out);
    assert_int_equal(out->grey[plane.width], GUARD * 0x101);
    assert_int_equal(out->blurred[plane.width * plane.height], GUARD * 0x101);
    assert_int_equal(out->half[plane.width / 2], GUARD * 0x101);
    assert_int_equal((uint8_t)out->features[2][0], GUARD);
    assert_int_equal(out->margins[3].bits[0], GUARD);
}

static void every_level_gives_the_scalar_bytes(void **state)
{
    static struct outputs expected, found;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        run_all(kernels_at(0)->keypoints, seed, &expected);
        for (size_t level = 1; kernels_at(level); level++) {
            run_all(kernels_at(level)->keypoints, seed, &found);
            assert_memory_equal(&found, &expected, sizeof found);
        }
    }
}

static void what_lies_beside_a_plane_does_not_turn_a_point(void **state)
{
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        const struct grey_plane plane = random_plane(&(struct random){seed});
        const size_t size = (size_t)plane.width * plane.height;
        const struct disc corners[] = {
            {0, 0, WIDEST_DISC},
            {(plane.width - 1) * DISC_PIXEL, (plane.height - 1) * DISC_PIXEL, WIDEST_DISC}};
        uint8_t angles[2][2] = {0};
        for (size_t i = 0; i < 2; i++) {
            memset(plane.levels - PLANE_PADDING, 99 * (int)i, PLANE_PADDING * sizeof *plane.levels);
            memset(plane.levels + size, 99 * (int)i, PLANE_PADDING * sizeof *plane.levels);
            kernels_get()->keypoints->find_angles(&plane, &corners[seed % 2], angles[i]);
        }
        assert_memory_equal(angles[0], angles[1], 2);
    }
}

static void a_slope_gives_its_angle(void **state)
{
    const struct grey_plane plane = {memory + PLANE_PADDING, 24, 24};
    for (int angle = 0; angle < KEYPOINT_TURN; angle++) {
        const double radians = 2 * M_PI * angle / KEYPOINT_TURN;
        for (int y = 0; y < plane.height; y++)
            for (int x = 0; x < plane.width; x++)
                plane.levels[y * plane.width + x] =
                    (uint16_t)(16000 + 400 * (x * cos(radians) + y * sin(radians)));
        uint8_t found[2];
        const struct disc disc = {12 * DISC_PIXEL, 11 * DISC_PIXEL, 7 * DISC_PIXEL};
        assert_int_equal(kernels_get()->keypoints->find_angles(&plane, &disc, found), 1);
        assert_near((int8_t)(found[0] - angle), 0, 3);
    }
}

static void the_densest_peaks_are_all_listed(void **state)
{
    enum {
        WIDTH = 2 * PEAK_BLOCK
    };
    int16_t rows[5][WIDTH] = {0};
    for (size_t x = 0; x < WIDTH; x += 2)
        rows[2][x] = 9;
    for (size_t level = 0; kernels_at(level); level++) {
        uint32_t places[WIDTH / 2 + PEAK_BLOCK];
        const int16_t *middle = (const int16_t *)rows + 2 * WIDTH;
        assert_int_equal(kernels_at(level)->keypoints->list_peaks(middle, WIDTH, 8, WIDTH, places),
                         WIDTH / 2);
        for (size_t i = 0; i < WIDTH / 2; i++)
            assert_int_equal(places[i], 2 * i);
        assert_int_equal(kernels_at(level)->keypoints->list_peaks(middle, WIDTH, 9, WIDTH, places), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_gives_the_scalar_bytes),
        cmocka_unit_test(what_lies_beside_a_plane_does_not_turn_a_point),
        cmocka_unit_test(a_slope_gives_its_angle),
        cmocka_unit_test(the_densest_peaks_are_all_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
