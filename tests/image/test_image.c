/* Resizing, cropping and orienting, on cases worked out by hand and against a floating-point filter. */
#include "base/random.h"
#include "image/image.h"
#include "kernels/families/image.h"
#include "support/pictures.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

static double triangle(size_t input, size_t inputs, size_t output, size_t outputs)
{
    const double scale = (double)inputs / (double)outputs;
    return fmax(0, 1 - fabs((double)input + 0.5 - ((double)output + 0.5) * scale) / fmax(scale, 1));
}

static double filtered(const struct image *image, const struct image *resized, size_t at)
{
    double sum = 0, total = 0;
    for (size_t y = 0; y < image->height; y++) {
        const double down = triangle(y, image->height, at / 3 / resized->width, resized->height);
        for (size_t x = 0; down > 0 && x < image->width; x++) {
            const double weight = down * triangle(x, image->width, at / 3 % resized->width, resized->width);
            sum += weight * image->rgb[(y * image->width + x) * 3 + at % 3];
            total += weight;
        }
    }
    return sum / total;
}

static void resizing_is_a_triangle_filter_whole_or_by_rows(void **state)
{
    struct random random = {1};
    for (int round = 0; round < 200; round++) {
        uint32_t sides[4];
        for (size_t i = 0; i < 4; i++)
            sides[i] = 1 + random_below(&random, round % 2 ? 40 : 5);
        struct image image = pictures_noise(round, sides[0], sides[1]), resized;
        assert_ok(image_resize(&image, sides[2], sides[3], &resized, NULL));
        for (size_t at = 0; at < (size_t)sides[2] * sides[3] * 3; at++)
            assert_near(resized.rgb[at], filtered(&image, &resized, at), 1.05);

        struct resizer resizer;
        assert_ok(resizer_start(&resizer, sides[0], sides[1], 1, sides[2], sides[3], NULL));
        for (size_t y = 0; y < image.height; y++) {
            memcpy(resizer_next_row(&resizer), image.rgb + y * image.width * 3, (size_t)image.width * 3);
            resizer_push_row(&resizer);
        }
        assert_near(pictures_difference(&resizer.image, &resized), 0, 0);
        resizer_release(&resizer);
        image_release(&resized);
        image_release(&image);
    }
}

static void expect_resized(struct image image, struct image expected)
{
    struct image resized;
    assert_ok(image_resize(&image, expected.width, expected.height, &resized, NULL));
    assert_near(pictures_difference(&resized, &expected), 0, 0);
    image_release(&resized);
    image_release(&expected);
    image_release(&image);
}

static void resizing_keeps_a_square_and_a_flat_colour_exactly(void **state)
{
    expect_resized(pictures_noise(1, 128, 128), pictures_noise(1, 128, 128));
    expect_resized(pictures_plain(255, 1, 77, 50000, 3), pictures_plain(255, 1, 77, 1, 1));
    expect_resized(pictures_plain(255, 1, 77, 1, 5000), pictures_plain(255, 1, 77, 128, 128));
}

static void every_level_gives_the_scalar_bytes(void **state)
{
    enum {
        MOST = 100,
        MOST_TAPS = 12
    };
    struct random random = {2};
    for (int round = 0; round < 300; round++) {
        uint8_t pixels[MOST_TAPS][4 * MOST], out[2][3][3 * MOST + 1];
        const uint8_t *rows[MOST_TAPS];
        int16_t weights[MOST * MOST_TAPS];
        uint32_t firsts[MOST];
        const size_t count = 1 + random_below(&random, MOST), taps = 1 + random_below(&random, MOST_TAPS);
        const size_t padded = (taps + BLEND_TAP_STEP - 1) / BLEND_TAP_STEP * BLEND_TAP_STEP;
        random_fill(&random, pixels, sizeof pixels);
        for (size_t t = 0; t < MOST_TAPS; t++)
            rows[t] = pixels[t] + t;
        for (size_t x = 0; x < MOST; x++) {
            firsts[x] = random_below(&random, MOST);
            for (size_t t = 0, left = 1 << BLEND_BITS; t < padded; left -= weights[x * padded + t++])
                weights[x * padded + t] = (int16_t)(t + 1 >= taps ? left : random_below(&random, left + 1));
        }
        for (size_t level = 0; kernels_at(level); level++) {
            const struct image_kernels *kernels = kernels_at(level)->image;
            memset(out[level > 0], 0xa5, sizeof out[0]);
            kernels->blend_rows(rows, weights, taps, count, out[level > 0][0]);
            kernels->blend_columns(pixels[0], firsts, weights, padded, count, out[level > 0][1]);
            kernels->flatten(pixels[0], count, (uint8_t)round, out[level > 0][2]);
            assert_memory_equal(out[level > 0], out[0], sizeof out[0]);
        }
    }
}

/* Each pixel is one letter three times. */
static void expect_letters(struct image image, uint32_t width, const char *letters)
{
    assert_int_equal(image.width, width);
    assert_int_equal(image.width * image.height, strlen(letters));
    for (size_t i = 0; i < 3 * strlen(letters); i++)
        assert_int_equal(image.rgb[i], letters[i / 3]);
    image_release(&image);
}

static void orients_and_crops(void **state)
{
    static const char *const shown[] = {"abcdef", "cbafed", "fedcba", "defabc",
                                        "adbecf", "daebfc", "fcebda", "cfbead"};
    const struct image image = {3, 2, (uint8_t[]){"aaabbbcccdddeeefff"}};
    struct image result;
    for (int orientation = 1; orientation <= 8; orientation++) {
        assert_ok(image_orient(&image, orientation, &result, NULL));
        expect_letters(result, orientation < 5 ? 3 : 2, shown[orientation - 1]);
    }
    assert_ok(image_crop(&image, 1, 0, 2, 2, &result, NULL));
    expect_letters(result, 2, "bcef");
    assert_int_equal(image_crop(&image, 2, 0, 2, 1, &result, NULL), STIPPLE_INVALID);
    assert_int_equal(image_crop(&image, 0, UINT32_MAX, 1, 2, &result, NULL), STIPPLE_INVALID);
    assert_int_equal(image_crop(&image, 0, 0, 0, 1, &result, NULL), STIPPLE_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resizing_is_a_triangle_filter_whole_or_by_rows),
        cmocka_unit_test(resizing_keeps_a_square_and_a_flat_colour_exactly),
        cmocka_unit_test(every_level_gives_the_scalar_bytes),
        cmocka_unit_test(orients_and_crops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
