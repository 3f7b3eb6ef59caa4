/* Finding and describing keypoints, and their stored form. */
#include "base/random.h"
#include "keypoints/verify.h"
#include "support/pictures.h"
#include "support/test.h"

#include <math.h>

#include <xxhash.h>

static struct keypoints find_in(const struct image *image, size_t most)
{
    struct scale_space space;
    struct keypoints keypoints;
    assert_ok(scale_space_build(&space, image, NULL));
    assert_ok(keypoints_find(&space, most, &keypoints, NULL));
    scale_space_release(&space);
    assert_true(keypoints.count <= most);
    for (size_t i = 0; i < keypoints.count; i++) {
        assert_true(keypoints.points[i].x < image->width * KEYPOINT_PIXEL);
        assert_true(keypoints.points[i].y < image->height * KEYPOINT_PIXEL);
    }
    return keypoints;
}

/* Overlapping rectangles, drawn in integers so that they are the same on every CPU. */
static struct image patchwork(uint64_t seed, uint32_t width, uint32_t height)
{
    struct image image = pictures_plain(128, 128, 128, width, height);
    struct random random = {seed};
    for (size_t i = 0; i < width * height / 100; i++) {
        const uint32_t left = random_below(&random, width), top = random_below(&random, height);
        const uint32_t right = left + 3 + random_below(&random, 20),
                       bottom = top + 3 + random_below(&random, 20);
        const uint64_t colour = random_next(&random);
        for (uint32_t y = top; y < bottom && y < height; y++)
            for (uint32_t x = left; x < right && x < width; x++)
                memcpy(image.rgb + 3 * (y * width + x), &colour, 3);
    }
    return image;
}

/* Raise KEYPOINTS_VERSION with any change to these. */
static void the_points_of_a_picture_never_change(void **state)
{
    struct image image = patchwork(1, 301, 203);
    struct keypoints keypoints = find_in(&image, 400);
    struct buffer blob = {0};
    assert_ok(keypoints_make_blob(&image, &blob, NULL));
    assert_int_equal(KEYPOINTS_VERSION, 1);
    assert_int_equal(XXH32(blob.bytes, blob.size, 0), 0x2f2e0c5);
    assert_int_equal(XXH32(keypoints.points, keypoints.count * sizeof *keypoints.points, 0), 0x5096edc2);
    assert_int_equal(XXH32(keypoints.margins, keypoints.count * sizeof *keypoints.margins, 0), 0xcee74da8);
    buffer_release(&blob);
    keypoints_release(&keypoints);
    image_release(&image);
}

/* Turning and scaling about the middle of a square. */
static struct homography similarity(float side, int angle, float size)
{
    const float cosine = size * angle_cosine(angle), sine = size * angle_sine(angle), half = side / 2;
    return (struct homography){
        {cosine, -sine, half * (1 - cosine + sine), sine, cosine, half * (1 - sine - cosine), 0, 0, 1}};
}

/* Each pixel is the mean of four samples. */
static struct image warp(const struct image *image, const struct homography *back)
{
    struct image warped = pictures_plain(0, 0, 0, image->width, image->height);
    const struct rectangle inside = {0, 0, (float)image->width - 0.01F, (float)image->height - 0.01F};
    for (uint32_t y = 0; y < 2 * image->height; y++)
        for (uint32_t x = 0; x < 2 * image->width; x++) {
            const struct point from =
                homography_apply(back, (struct point){((float)x + 0.5F) / 2, ((float)y + 0.5F) / 2});
            for (size_t c = 0; c < 3 && rectangle_holds(&inside, from); c++)
                warped.rgb[3 * (y / 2 * image->width + x / 2) + c] +=
                    image->rgb[3 * ((size_t)from.y * image->width + (size_t)from.x) + c] / 4;
        }
    return warped;
}

static void points_recur_after_turning_and_scaling(void **state)
{
    enum {
        SIDE = 160
    };
    struct random random = {2};
    for (uint64_t seed = 0; seed < 12; seed++) {
        const int angle = (int)random_below(&random, KEYPOINT_TURN),
                  scale = (int)random_below(&random, 41) - 20;
        const struct homography there = similarity(SIDE, angle, scale_size(scale));
        const struct homography back = similarity(SIDE, -angle, 1 / scale_size(scale));
        struct image image = patchwork(seed, SIDE, SIDE), warped = warp(&image, &back);
        struct keypoints first = find_in(&image, 200), second = find_in(&warped, 200);
        struct matches matches;
        matches_find(&first, &second, &matches);
        size_t right = 0;
        for (const struct match *match = matches.items; match < matches.items + matches.count; match++) {
            const struct keypoint *from = &first.points[match->from], *to = &second.points[match->to];
            right +=
                squared_distance(homography_apply(&there, keypoint_place(from)), keypoint_place(to)) < 4 &&
                abs((int8_t)(to->angle - from->angle - angle)) < 12 &&
                abs(to->scale - from->scale - scale) < 12;
        }
        assert_in_range(right, 40, 200);
        assert_true(2 * right > matches.count);
        keypoints_release(&first);
        keypoints_release(&second);
        image_release(&image);
        image_release(&warped);
    }
}

static void a_blob_is_found_at_its_place_and_size(void **state)
{
    for (int scale = 24; scale <= 96; scale += 2) {
        struct image image = pictures_plain(0, 0, 0, 120, 100);
        const struct point middle = {58.3F, 47.8F};
        const float size = scale_size(scale);
        for (uint32_t y = 0; y < image.height; y++)
            for (uint32_t x = 0; x < image.width; x++)
                memset(image.rgb + 3 * (y * image.width + x),
                       (int)(250 * expf(-squared_distance(middle,
                                                          (struct point){(float)x + 0.5F, (float)y + 0.5F}) /
                                        (2 * size * size))),
                       3);
        struct keypoints keypoints = find_in(&image, 1);
        assert_int_equal(keypoints.count, 1);
        assert_near(sqrtf(squared_distance(keypoint_place(keypoints.points), middle)), 0, 0.1 * size);
        assert_near(keypoints.points->scale, scale, 7);
        keypoints_release(&keypoints);
        image_release(&image);
    }
}

static void tiny_flat_and_long_images_give_what_they_can(void **state)
{
    static const struct {
        uint32_t width, height;
        bool has_points;
    } shapes[] = {{1, 1, false},   {11, 300, false}, {300, 11, false}, {4096, 14, false},
                  {12, 300, true}, {17, 33, true},   {4095, 14, true}, {13, 4095, true}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct image images[] = {pictures_noise(i, shapes[i].width, shapes[i].height),
                                 pictures_plain(255, 255, 255, shapes[i].width, shapes[i].height)};
        for (size_t is_flat = 0; is_flat < 2; is_flat++) {
            struct keypoints keypoints = find_in(&images[is_flat], 500);
            assert_int_equal(keypoints.count > 0, shapes[i].has_points && !is_flat);
            keypoints_release(&keypoints);
            image_release(&images[is_flat]);
        }
    }
}

static void any_number_of_points_can_be_asked_for(void **state)
{
    struct image image = patchwork(3, 90, 70);
    for (size_t most = 0; most < 40; most++) {
        struct keypoints keypoints = find_in(&image, most);
        assert_in_range(keypoints.count, most - most / 8, most);
        keypoints_release(&keypoints);
    }
    image_release(&image);
}

static void stored_points_come_back_nearly_as_they_were(void **state)
{
    struct image image = patchwork(4, 500, 120);
    struct keypoints found = find_in(&image, STORED_KEYPOINTS), stored;
    struct buffer blob = {0};
    assert_ok(keypoints_pack(&found, &blob, NULL));
    assert_int_equal(blob.size, keypoints_blob_size(found.count));
    assert_ok(keypoints_unpack(blob.bytes, blob.size, &stored, NULL));
    assert_true(stored.width == 500 && stored.height == 120 && stored.count == found.count &&
                found.count > 200);
    assert_memory_equal(stored.codes, found.codes, found.count * sizeof *found.codes);
    for (size_t i = 0; i < found.count; i++) {
        assert_near(squared_distance(keypoint_place(&stored.points[i]), keypoint_place(&found.points[i])), 0,
                    0.15);
        assert_near(stored.points[i].scale, found.points[i].scale, 2);
        assert_near(stored.points[i].angle, found.points[i].angle, 2);
    }
    keypoints_release(&stored);

    for (size_t size = 0; size < keypoints_blob_size(2); size++) {
        assert_ok(keypoints_unpack(blob.bytes, size, &stored, NULL));
        assert_int_equal(stored.count, size == keypoints_blob_size(1));
        keypoints_release(&stored);
    }
    for (int width = 0; width <= UINT8_MAX; width += UINT8_MAX) {
        memset(blob.bytes, width, 2);
        assert_ok(keypoints_unpack(blob.bytes, blob.size, &stored, NULL));
        assert_int_equal(stored.count, 0);
    }
    buffer_release(&blob);
    keypoints_release(&found);
    image_release(&image);
}

static void sines_and_sizes_are_close_to_the_true_ones(void **state)
{
    for (int step = -255; step <= 510; step++) {
        assert_near(angle_sine(step), sin(2 * M_PI * step / KEYPOINT_TURN), 1e-4);
        assert_near(scale_size(step) / exp2((double)step / OCTAVE_STEPS), 1, 3e-4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_points_of_a_picture_never_change),
        cmocka_unit_test(points_recur_after_turning_and_scaling),
        cmocka_unit_test(a_blob_is_found_at_its_place_and_size),
        cmocka_unit_test(tiny_flat_and_long_images_give_what_they_can),
        cmocka_unit_test(any_number_of_points_can_be_asked_for),
        cmocka_unit_test(stored_points_come_back_nearly_as_they_were),
        cmocka_unit_test(sines_and_sizes_are_close_to_the_true_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
