/* The larger copy that a decoding gives for keypoints. */
#include "codec/format.h"
#include "decoding.h"

static struct picture decoded_with(struct buffer file, enum detail detail)
{
    struct picture picture, plain = decoded(file, SQUARE_SIDE);
    assert_ok(codec_decode_detail(file.bytes, file.size, SQUARE_SIDE, detail, &picture, NULL));
    assert_null(plain.detail.rgb);
    assert_true(picture.width == plain.width && picture.height == plain.height);
    assert_true(picture.image.width == plain.image.width && picture.image.height == plain.image.height);
    assert_memory_equal(picture.image.rgb, plain.image.rgb,
                        (size_t)plain.image.width * plain.image.height * 3);
    picture_release(&plain);
    return picture;
}

/* The detail shows what the image shows, in the same shape, and is never an enlargement. */
static void expect_detail(struct buffer file, enum detail detail, size_t least_pixels, size_t most_pixels)
{
    struct picture picture = decoded_with(file, detail);
    const struct image *larger = picture_detail(&picture);
    assert_in_range((size_t)larger->width * larger->height, least_pixels, most_pixels);
    assert_true(larger->width <= picture.width && larger->height <= picture.height);
    assert_near((double)larger->width / larger->height * picture.height / picture.width, 1, 0.03);
    struct image shrunk;
    assert_ok(image_resize(larger, picture.image.width, picture.image.height, &shrunk, NULL));
    assert_near(pictures_difference(&shrunk, &picture.image), 0, 4);
    image_release(&shrunk);
    picture_release(&picture);
}

static void expect_both_details(struct buffer file)
{
    expect_detail(file, DETAIL_TO_STORE, 36000, 250000);
    expect_detail(file, DETAIL_TO_SEARCH, 57000, 1000000);
    buffer_release(&file);
}

static void every_style_of_file_has_detail(void **state)
{
    const struct jpeg_style styles[] = {
        {.grey = true},
        {.progressive = true},
        {.scan_a_component = true},
        {.cmyk = true},
        {.progressive = true, .orientation = ORIENTATION_TURN_90},
    };
    const uint32_t sizes[][2] = {{401, 299}, {640, 480}, {1030, 1400}};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        struct image scene = pictures_scene(s, sizes[s][0], sizes[s][1]);
        for (size_t i = 0; i < COUNT_OF(styles); i++)
            expect_both_details(pictures_jpeg(&scene, styles[i]));
        expect_both_details(pictures_png(&scene));
        image_release(&scene);
    }
}

static void detail_is_upright(void **state)
{
    struct image scene = pictures_scene(4, 640, 400);
    for (enum orientation turn = ORIENTATION_UPRIGHT; turn <= ORIENTATION_TURN_270; turn++)
        expect_both_details(pictures_jpeg(&scene, (struct jpeg_style){.orientation = turn}));
    image_release(&scene);
}

static void a_small_picture_is_its_own_detail(void **state)
{
    for (uint32_t side = 1; side <= SQUARE_SIDE; side *= 2) {
        struct buffer file = jpeg_of_scene(1, side + side / 2, side, (struct jpeg_style){0});
        struct picture picture = decoded_with(file, DETAIL_TO_SEARCH);
        assert_ptr_equal(picture_detail(&picture), &picture.image);
        picture_release(&picture);
        buffer_release(&file);
    }
}

static void a_panorama_has_bounded_detail(void **state)
{
    const uint32_t sizes[][2] = {{6000, 300}, {300, 6000}, {20000, 9}, {1, 30000}};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        struct buffer file = jpeg_of_scene(s, sizes[s][0], sizes[s][1], (struct jpeg_style){0});
        for (enum detail detail = DETAIL_TO_STORE; detail <= DETAIL_TO_SEARCH; detail++) {
            struct picture picture = decoded_with(file, detail);
            const struct image *larger = picture_detail(&picture);
            assert_in_range((size_t)larger->width * larger->height, 4000, 1000000);
            assert_true((larger->width > larger->height) == (sizes[s][0] > sizes[s][1]));
            picture_release(&picture);
        }
        buffer_release(&file);
    }
}

static void a_damaged_file_leaves_no_detail(void **state)
{
    struct buffer file = jpeg_of_scene(1, 640, 480, (struct jpeg_style){0});
    struct picture picture;
    assert_int_equal(
        codec_decode_detail(file.bytes, file.size / 4, SQUARE_SIDE, DETAIL_TO_STORE, &picture, NULL),
        STIPPLE_DAMAGED);
    assert_true(!picture.image.rgb && !picture.detail.rgb);
    buffer_release(&file);
}

static uint64_t reserved_for(enum detail detail, uint64_t *held)
{
    struct sink sink = {.short_side = SQUARE_SIDE, .detail = detail};
    assert_ok(sink_set_size(&sink, 8000, 6000, NULL));
    assert_ok(sink_reserve(&sink, 0, NULL));
    assert_ok(sink_start(&sink, 8000, 6000, 1, NULL));
    *held = (uint64_t)sink.detail_resizer.image.width * sink.detail_resizer.image.height * 3;
    const uint64_t reserved = sink.reservation.bytes;
    sink_release(&sink);
    return reserved;
}

static void the_budget_counts_the_detail(void **state)
{
    uint64_t held;
    const uint64_t plain = reserved_for(DETAIL_NONE, &held);
    assert_int_equal(held, 0);
    for (enum detail detail = DETAIL_TO_STORE; detail <= DETAIL_TO_SEARCH; detail++) {
        const uint64_t reserved = reserved_for(detail, &held);
        assert_true(held > 0 && reserved - plain >= 2 * held);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_style_of_file_has_detail),    cmocka_unit_test(detail_is_upright),
        cmocka_unit_test(a_small_picture_is_its_own_detail), cmocka_unit_test(a_panorama_has_bounded_detail),
        cmocka_unit_test(a_damaged_file_leaves_no_detail),   cmocka_unit_test(the_budget_counts_the_detail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
