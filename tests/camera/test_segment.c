/* Background subtraction, masks and camera augmentation, on generated scenes. */
#include "support/test.h"

#include "base/memory.h"
#include "base/random.h"
#include "camera/segment/segment.h"
#include "image/image.h"
#include "support/pictures.h"

#include <string.h>

enum {
    WIDTH = 320,
    HEIGHT = 240
};

/* A place in other light and with noise, and a square of some other scene within `object`. */
static struct view view_of(uint64_t place, struct box object, struct random *random)
{
    struct image image = pictures_scene(place, WIDTH, HEIGHT), other = pictures_scene(~place, WIDTH, HEIGHT);
    const uint32_t percent = 75 + random_below(random, 30);
    for (size_t i = 0; i < (size_t)3 * WIDTH * HEIGHT; i++) {
        const size_t x = i / 3 % WIDTH, y = i / 3 / WIDTH;
        const bool is_object = x >= object.left && x < object.right && y >= object.top && y < object.bottom;
        image.rgb[i] =
            size_min((is_object ? other : image).rgb[i] * percent / 100 + random_below(random, 8), 255);
    }
    image_release(&other);
    struct view view;
    assert_ok(view_adopt(&view, &image, NULL));
    return view;
}

static struct box random_object(struct random *random)
{
    const uint32_t side = 30 + random_below(random, 150);
    const uint32_t left = random_below(random, WIDTH - side), top = random_below(random, HEIGHT - side);
    return (struct box){left, top, left + side, top + side};
}

/* One of its views has something in the way. */
static struct background background_of(uint64_t place, struct random *random)
{
    struct view views[5];
    for (size_t i = 0; i < COUNT_OF(views); i++)
        views[i] = view_of(place, i == 2 ? random_object(random) : (struct box){0}, random);
    struct background background;
    assert_ok(background_make(views, COUNT_OF(views), &background, NULL));
    for (size_t i = 0; i < COUNT_OF(views); i++)
        view_release(&views[i]);
    return background;
}

static void check_found(const struct background *background, struct view view, struct box object)
{
    struct lighting lighting;
    struct cutout cutout;
    assert_true(view_matches(&background->view, &view, view_all_cells(&view), &lighting));
    assert_ok(cutout_make(background, &view, &lighting, view_all_cells(&view), &cutout, NULL));
    assert_int_equal(cutout.square.rgb != NULL, box_width(object) > 0);
    assert_near(cutout.box.left, object.left, 4);
    assert_near(cutout.box.top, object.top, 4);
    assert_near(cutout.box.right, object.right, 4);
    assert_near(cutout.box.bottom, object.bottom, 4);
    image_release(&cutout.square);
    view_release(&view);
}

static void an_object_is_found_where_it_stands_and_only_in_its_own_place(void **state)
{
    for (uint64_t place = 1; place <= 12; place++) {
        struct random random = {place};
        struct background background = background_of(place, &random);
        for (int trial = 0; trial < 4; trial++) {
            const struct box object = trial ? random_object(&random) : (struct box){0};
            check_found(&background, view_of(place, object, &random), object);
        }
        struct view elsewhere = view_of(place + 100, (struct box){0}, &random);
        struct lighting lighting;
        assert_false(view_matches(&background.view, &elsewhere, view_all_cells(&elsewhere), &lighting));
        view_release(&elsewhere);
        background_release(&background);
    }
}

static void an_augmented_copy_is_a_square_whatever_the_photo(void **state)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct random random = {seed};
        const uint32_t width = 1 + random_below(&random, 200), height = seed % 3 ? width : 1 + seed;
        struct image photo = pictures_plain(255, 255, 255, width, height), square;
        for (size_t y = height / 4; y < 3 * height / 4; y++)
            memset(photo.rgb + 3 * (y * width + width / 4), 128, 3 * (size_t)(width / 2));
        assert_ok(camera_augment(&photo, photo.rgb, &random, &square, NULL));
        assert_int_equal(square.width, SQUARE_SIDE);
        assert_int_equal(square.height, SQUARE_SIDE);
        image_release(&photo);
        image_release(&square);
    }
}

static void holes_are_filled_and_far_specks_dropped(void **state)
{
    static const char before[] = "#..........."
                                 "......####.."
                                 "......#..#.#"
                                 "......####.."
                                 "............";
    static const char after[] = "............"
                                "......####.."
                                "......####.#"
                                "......####.."
                                "............";
    struct mask mask;
    assert_ok(mask_create(&mask, 12, 5, NULL));
    for (size_t i = 0; before[i]; i++)
        mask.marks[i] = before[i] == '#';
    assert_ok(mask_keep_largest(&mask, 10, NULL));
    assert_ok(mask_fill_holes(&mask, NULL));
    for (size_t i = 0; after[i]; i++)
        assert_int_equal(mask.marks[i], after[i] == '#');
    assert_ok(mask_keep_largest(&mask, 13, NULL));
    assert_int_equal(box_width(mask_bounds(&mask)), 0);
    mask_release(&mask);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_object_is_found_where_it_stands_and_only_in_its_own_place),
        cmocka_unit_test(an_augmented_copy_is_a_square_whatever_the_photo),
        cmocka_unit_test(holes_are_filled_and_far_specks_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
