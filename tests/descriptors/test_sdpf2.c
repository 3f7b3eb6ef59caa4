/* The default descriptor: its pinned bytes, what it is invariant to, and its steps. */
#include "descriptors/sdpf2/sdpf2.h"

#include "base/memory.h"
#include "base/random.h"
#include "support/pictures.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

#define PIXELS ((size_t)SQUARE_SIDE * SQUARE_SIDE)

enum {
    SCENES = 24
};

static _Alignas(64) uint8_t scratch[SDPF2_SCRATCH_SIZE];

struct vector {
    int8_t values[SDPF2_LENGTH];
};

static struct image scene(uint64_t seed)
{
    return pictures_scene(seed, SQUARE_SIDE, SQUARE_SIDE);
}

static struct image plain(uint8_t red, uint8_t green, uint8_t blue)
{
    return pictures_plain(red, green, blue, SQUARE_SIDE, SQUARE_SIDE);
}

/* Squares of two colours of the RGB cube's corners, numbered by their bits. Made without floating point. */
static struct image chequers(size_t side, unsigned first, unsigned second)
{
    struct image image = plain(0, 0, 0);
    for (size_t i = 0; i < 3 * PIXELS; i++) {
        const size_t x = i / 3 % SQUARE_SIDE, y = i / 3 / SQUARE_SIDE;
        image.rgb[i] = (((x / side + y / side) % 2 ? first : second) >> i % 3 & 1) * 255;
    }
    return image;
}

/* Releases the picture. */
static struct vector describe(struct image square)
{
    struct vector vector;
    sdpf2_describe(&square, scratch, vector.values);
    image_release(&square);
    return vector;
}

static double similarity(struct vector a, struct vector b)
{
    double sum = 0;
    for (size_t i = 0; i < SDPF2_LENGTH; i++)
        sum += a.values[i] * b.values[i];
    return sum / (DESCRIPTOR_SCALE * DESCRIPTOR_SCALE);
}

/* An edit maps a pixel's place through a matrix about the centre, and its colour through another. */
struct edit {
    double place[2][2], colour[3][3];
};

static struct image edited_scene(uint64_t seed, const struct edit *edit)
{
    struct image original = scene(seed), copy = plain(0, 0, 0);
    for (size_t i = 0; i < PIXELS; i++) {
        const size_t row = i / SQUARE_SIDE;
        const double x = (double)(i % SQUARE_SIDE) - 63.5, y = (double)row - 63.5;
        size_t from[2];
        for (size_t axis = 0; axis < 2; axis++)
            from[axis] = (size_t)fmin(127, fmax(0, 64 + edit->place[axis][0] * x + edit->place[axis][1] * y));
        const uint8_t *pixel = original.rgb + 3 * (from[1] * SQUARE_SIDE + from[0]);
        for (size_t c = 0; c < 3; c++) {
            const double *gains = edit->colour[c];
            copy.rgb[3 * i + c] =
                (uint8_t)fmin(255, gains[0] * pixel[0] + gains[1] * pixel[1] + gains[2] * pixel[2]);
        }
    }
    image_release(&original);
    return copy;
}

/* How many copies are nearest to their own original, to which all must have at least this similarity. */
static size_t count_recognised(struct edit edit, double least_similarity)
{
    struct vector originals[SCENES], copies[SCENES];
    for (size_t i = 0; i < SCENES; i++) {
        originals[i] = describe(scene(i));
        copies[i] = describe(edited_scene(i, &edit));
    }
    size_t recognised = 0;
    for (size_t i = 0; i < SCENES; i++) {
        const double own = similarity(copies[i], originals[i]);
        assert_near(own, 1, 1 - least_similarity);
        size_t rivals = 0;
        for (size_t other = 0; other < SCENES; other++)
            rivals += other != i && similarity(copies[i], originals[other]) >= own;
        recognised += rivals == 0;
    }
    return recognised;
}

static void assert_recognised(struct edit edit, double least_similarity)
{
    assert_int_equal(count_recognised(edit, least_similarity), SCENES);
}

#define SAME_PLACE                                                                                           \
    {                                                                                                        \
        {1, 0},                                                                                              \
        {                                                                                                    \
            0, 1                                                                                             \
        }                                                                                                    \
    }
#define SAME_COLOUR                                                                                          \
    {                                                                                                        \
        {1, 0, 0}, {0, 1, 0},                                                                                \
        {                                                                                                    \
            0, 0, 1                                                                                          \
        }                                                                                                    \
    }

static void quarter_turns_and_mirrors_change_almost_nothing(void **state)
{
    assert_recognised((struct edit){{{0, 1}, {-1, 0}}, SAME_COLOUR}, 0.97);
    assert_recognised((struct edit){{{-1, 0}, {0, 1}}, SAME_COLOUR}, 0.97);
}

static void turned_and_cropped_copies_are_recognised(void **state)
{
    assert_recognised((struct edit){{{0.866, 0.5}, {-0.5, 0.866}}, SAME_COLOUR}, 0.7);
    assert_recognised((struct edit){{{0.85, 0}, {0, 0.85}}, SAME_COLOUR}, 0.7);
}

static void other_light_is_discounted(void **state)
{
    assert_recognised((struct edit){SAME_PLACE, {{0.6, 0, 0}, {0, 0.6, 0}, {0, 0, 0.6}}}, 0.85);
    assert_recognised((struct edit){SAME_PLACE, {{1, 0, 0}, {0, 0.9, 0}, {0, 0, 0.75}}}, 0.75);
}

/* The scenes all have the same kinds of shape, so without colour some are hard to tell apart. */
static void most_grey_copies_are_recognised(void **state)
{
    const struct edit grey = {SAME_PLACE, {{0.3, 0.59, 0.11}, {0.3, 0.59, 0.11}, {0.3, 0.59, 0.11}}};
    assert_in_range(count_recognised(grey, 0.4), SCENES * 3 / 4, SCENES);
}

static void colour_tells_equal_shapes_apart(void **state)
{
    const struct edit swapped = {SAME_PLACE, {{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}};
    for (size_t i = 0; i < SCENES; i++)
        assert_true(similarity(describe(scene(i)), describe(edited_scene(i, &swapped))) < 0.75);
}

static void flat_pictures_have_unit_vectors_that_differ(void **state)
{
    const struct vector flats[] = {describe(plain(0, 0, 0)), describe(plain(255, 255, 255)),
                                   describe(plain(128, 128, 128)), describe(plain(255, 0, 0)),
                                   describe(plain(0, 0, 255))};
    for (size_t i = 0; i < COUNT_OF(flats); i++) {
        assert_near(similarity(flats[i], flats[i]), 1, 0.03);
        for (size_t other = 0; other < i; other++)
            assert_memory_not_equal(&flats[i], &flats[other], sizeof flats[i]);
    }
}

/* A lane that overflowed would give a negative share or count, and so a histogram of the wrong length. */
static void extreme_pictures_fill_every_feature_at_every_level(void **state)
{
    for (unsigned pair = 0; pair < 64; pair++) {
        struct image square = chequers(1 + pair % 5, pair / 8, pair % 8);
        if (pair / 8 == pair % 8)
            memset(square.rgb + 3 * PIXELS - 3, 200, 3); /* all the salience in one corner */
        struct sdpf2_features expected, features;
        memset(&expected, 0xff, sizeof expected);
        memset(scratch, 0, sizeof scratch);
        sdpf2_features(kernels_at(0), &square, scratch, &expected);
        for (size_t i = 0; i < SDPF2_FEATURES; i++)
            assert_in_range(expected.values[i], 0, SDPF2_ROOT_ONE * 6 / 5);
        for (size_t level = 0; kernels_at(level); level++) {
            random_fill(&(struct random){pair}, scratch, sizeof scratch);
            sdpf2_features(kernels_at(level), &square, scratch, &features);
            assert_memory_equal(&features, &expected, sizeof expected);
        }
        image_release(&square);
    }
}

static void luma_features_ignore_colour(void **state)
{
    struct image grey = chequers(8, 0, 7), tinted = chequers(8, 0, 7);
    for (size_t i = 0; i < 3 * PIXELS; i++) { /* 77 * 29 = 29 * 77, so the luma is the same */
        grey.rgb[i] = 100 + grey.rgb[i] / 4;
        tinted.rgb[i] = grey.rgb[i] + (const int[]){29, 0, -77}[i % 3];
    }
    struct sdpf2_features of_grey, of_tinted;
    sdpf2_features(kernels_get(), &grey, scratch, &of_grey);
    sdpf2_features(kernels_get(), &tinted, scratch, &of_tinted);
    assert_memory_equal(of_grey.values, of_tinted.values, SDPF2_LUMA_FEATURES * sizeof(int16_t));
    assert_memory_not_equal(of_grey.values, of_tinted.values, sizeof of_grey.values);
    assert_int_equal(of_grey.colourfulness, 0);
    assert_int_equal(of_tinted.colourfulness, SDPF2_ONE);
    image_release(&grey);
    image_release(&tinted);
}

/* A patch of stripes over cells 4 to 11 across, and 16 to 23 down. */
static void salience_and_place_centre_on_the_object(void **state)
{
    struct image square = plain(90, 90, 90);
    for (size_t y = 64; y < 96; y++)
        for (size_t x = 16; x < 48; x++)
            memset(square.rgb + 3 * (y * SQUARE_SIDE + x), x / 4 % 2 ? 20 : 160, 3);
    uint8_t map[SDPF2_CELLS];
    sdpf2_salience(&square, scratch, map);
    assert_in_range(map[19 * 32 + 7], 200, 255);
    assert_in_range(map[19 * 32 + 20], 0, 1);
    assert_in_range(map[4 * 32 + 7], 0, 1);

    static struct sdpf2_maps maps;
    sdpf2_measure(kernels_get()->sdpf2, &square, &maps);
    assert_near(maps.mean_luma, 90 * 16, 32);
    assert_near(maps.place.angle.at[30 * 32 + 18], SDPF2_TURN / 8.0, 20);
    assert_near(maps.place.angle.at[9 * 32 + 18], SDPF2_TURN * 7 / 8.0, 30);
    image_release(&square);
}

/* A quarter of the cells in the hub, and the rest in the second of four sectors. */
static void a_wheel_has_one_bin_for_its_hub(void **state)
{
    static struct sdpf2_plane planes[TALLY_PLANES], angles, lengths, weight;
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        angles.at[i] = SDPF2_TURN / 4;
        lengths.at[i] = i % 4 ? 100 : 0;
        weight.at[i] = 128;
    }
    int16_t features[5];
    struct tally tally = {.run = kernels_get()->sdpf2, .planes = planes, .features = features};
    const struct bins sectors = tally_circle(&tally, &angles, 4);
    tally_keep(&tally);
    tally_wheel(&tally, sectors, tally_line(&tally, &lengths, 0, 100, 2), (struct bins){&weight, 1}, 50);
    const double expected[] = {sqrt(0.25), 0, sqrt(0.75), 0, 0};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_near(features[i], expected[i] * SDPF2_ROOT_ONE / 2, 1.5);
    assert_ptr_equal(tally.features, features + 5);
    assert_int_equal(tally.used, 4);
}

/* If this changes, so must the descriptor's version. */
static void bytes_are_the_same_on_every_cpu(void **state)
{
    uint32_t checksum = 0;
    for (unsigned seed = 0; seed < 16; seed++) {
        struct image square = chequers(3 + 2 * seed, seed % 8, seed * 3 % 7);
        struct random random = {seed};
        for (size_t i = 0; i < 3 * PIXELS; i++)
            square.rgb[i] = square.rgb[i] / (2 + seed % 3) + i / 3 / SQUARE_SIDE / 2 +
                            random_below(&random, 1 + 4 * seed);
        const struct vector vector = describe(square);
        for (size_t i = 0; i < SDPF2_LENGTH; i++)
            checksum = checksum * 31 + (uint8_t)vector.values[i];
    }
    assert_int_equal(sdpf2_descriptor.version, 1);
    assert_int_equal(checksum, 0x8d4e183a);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quarter_turns_and_mirrors_change_almost_nothing),
        cmocka_unit_test(turned_and_cropped_copies_are_recognised),
        cmocka_unit_test(other_light_is_discounted),
        cmocka_unit_test(most_grey_copies_are_recognised),
        cmocka_unit_test(colour_tells_equal_shapes_apart),
        cmocka_unit_test(flat_pictures_have_unit_vectors_that_differ),
        cmocka_unit_test(extreme_pictures_fill_every_feature_at_every_level),
        cmocka_unit_test(luma_features_ignore_colour),
        cmocka_unit_test(salience_and_place_centre_on_the_object),
        cmocka_unit_test(a_wheel_has_one_bin_for_its_hub),
        cmocka_unit_test(bytes_are_the_same_on_every_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
