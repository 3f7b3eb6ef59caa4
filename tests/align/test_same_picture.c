/* Telling an edit of a picture from another shot of its scene, on thumbnails. */
#include "align/same_picture.h"
#include "support/pictures.h"
#include "support/test.h"

#include <string.h>

enum {
    WIDTH = 400,
    HEIGHT = 300,
    SEEDS = 12
};

/* As the catalogue would store it. Releases the picture. */
static struct image thumbnail_of(struct image picture)
{
    struct buffer jpeg = {0};
    struct picture decoded;
    assert_ok(codec_make_thumbnail(&picture, &jpeg, NULL));
    assert_ok(codec_decode(jpeg.bytes, jpeg.size, SQUARE_SIDE, &decoded, NULL));
    buffer_release(&jpeg);
    image_release(&picture);
    return decoded.image;
}

/* Releases both. */
static bool are_same(struct image a, struct image b)
{
    struct image first = thumbnail_of(a), second = thumbnail_of(b);
    bool forward, backward;
    assert_ok(same_picture(&first, &second, &forward, NULL));
    assert_ok(same_picture(&second, &first, &backward, NULL));
    assert_int_equal(forward, backward);
    image_release(&first);
    image_release(&second);
    return forward;
}

static struct image scene(uint64_t seed)
{
    return pictures_scene(seed, WIDTH, HEIGHT);
}

static struct image part_of_scene(uint64_t seed, uint32_t left, uint32_t top, uint32_t width, uint32_t height)
{
    struct image whole = scene(seed), part;
    assert_ok(image_crop(&whole, left, top, width, height, &part, NULL));
    image_release(&whole);
    return part;
}

static struct image painted(struct image image, size_t left, size_t top, size_t width, size_t height)
{
    for (size_t y = top; y < top + height; y++)
        memset(image.rgb + (y * image.width + left) * 3, 255, width * 3);
    return image;
}

static void every_orientation_is_the_same(void **state)
{
    for (int orientation = ORIENTATION_UPRIGHT; orientation <= ORIENTATION_TURN_270; orientation++) {
        struct image upright = scene(orientation), oriented;
        assert_ok(image_orient(&upright, orientation, &oriented, NULL));
        assert_true(are_same(upright, oriented));
    }
}

static void edits_are_the_same(void **state)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        assert_true(are_same(scene(seed), pictures_scene(seed, WIDTH / 2, HEIGHT / 2)));
        assert_true(are_same(scene(seed), part_of_scene(seed, 5 * seed, 30, 330 - 4 * seed, 250)));
        assert_true(are_same(scene(seed), painted(scene(seed), 0, 265, 250, 35)));
        struct image flatter = scene(seed);
        for (size_t i = 0; i < (size_t)WIDTH * HEIGHT * 3; i++)
            flatter.rgb[i] = 60 + flatter.rgb[i] * 2 / 3;
        assert_true(are_same(scene(seed), flatter));
    }
}

static void other_shots_are_not(void **state)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        assert_false(are_same(scene(seed), scene(seed + 100)));
        assert_false(are_same(part_of_scene(seed, 0, 0, 380, 285), part_of_scene(seed, 8, 5, 380, 285)));
        assert_false(
            are_same(painted(scene(seed), 120, 100, 40, 90), painted(scene(seed), 220, 100, 40, 90)));
    }
}

static void pictures_without_detail_are_not(void **state)
{
    const uint32_t sizes[][2] = {{1, 1}, {1, 5000}, {5000, 2}, {WIDTH, HEIGHT}};
    for (size_t i = 0; i < 4; i++)
        assert_false(are_same(pictures_plain(0, 0, 0, sizes[i][0], sizes[i][1]),
                              pictures_plain(0, 0, 255, sizes[i][0], sizes[i][1])));
}

/* One prepared thumbnail serves for both, as in a search. Releases the pictures. */
static float uncropped_score(struct image a, struct image b)
{
    static struct overlay overlay;
    struct image thumbnails[] = {thumbnail_of(a), thumbnail_of(b)};
    struct prepared_thumbnail prepared = {0};
    struct prepared_sketch sketches[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(thumbnail_prepare(&thumbnails[i], &prepared, NULL));
        sketch_prepare(&prepared.sketch, &sketches[i]);
        image_release(&thumbnails[i]);
    }
    prepared_thumbnail_release(&prepared);
    return sketches_score_uncropped(&sketches[0], &sketches[1], 0, &overlay);
}

static void sketches_of_one_size_allow_a_caption_but_no_shift(void **state)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        assert_true(uncropped_score(scene(seed), painted(scene(seed), 0, 265, 250, 35)) > 0);
        assert_true(
            uncropped_score(part_of_scene(seed, 0, 0, 360, 270), part_of_scene(seed, 40, 30, 360, 270)) <= 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_orientation_is_the_same),
        cmocka_unit_test(edits_are_the_same),
        cmocka_unit_test(other_shots_are_not),
        cmocka_unit_test(pictures_without_detail_are_not),
        cmocka_unit_test(sketches_of_one_size_allow_a_caption_but_no_shift),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
