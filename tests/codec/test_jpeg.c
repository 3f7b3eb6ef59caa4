/* Every kind of JPEG, whole and damaged, and the thumbnails. */
#include "base/random.h"
#include "codec/formats/chunks.h"
#include "decoding.h"

#include <stipple/limits.h>

static const struct jpeg_style styles[] = {
    {0},
    {.progressive = true},
    {.progressive = true, .quality = 50},
    {.progressive = true, .restart_rows = 1},
    {.restart_rows = 1},
    {.arithmetic = true},
    {.arithmetic = true, .progressive = true},
    {.scan_a_component = true},
    {.cmyk = true},
};

/* The first segment with this marker, in a file that may be edited through it. */
static struct span find_segment(struct buffer file, uint8_t marker)
{
    struct span rest = span_of_buffer(&file);
    struct segment segment;
    while ((segment = jpeg_take_segment(&rest)).marker != marker && segment.marker)
        continue;
    return segment.whole;
}

static void every_kind_and_size_gives_nearly_the_square_of_the_png(void **state)
{
    static const uint32_t sizes[][2] = {{1601, 1541}, {1100, 1030}, {700, 525}, {347, 260}, {200, 150}};
    struct image image = pictures_scene(1, 1400, 1050);
    struct buffer png = pictures_png(&image);
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        struct image copy;
        assert_ok(image_resize(&image, sizes[size][0], sizes[size][1], &copy, NULL));
        for (size_t style = 0; style < COUNT_OF(styles); style++) {
            struct buffer jpeg = pictures_jpeg(&copy, styles[style]);
            assert_near(square_difference(jpeg, png), 0, styles[style].quality ? 5 : 3.2);
            buffer_release(&jpeg);
        }
        image_release(&copy);
    }
    buffer_release(&png);
    image_release(&image);
}

static void grey_gives_equal_channels(void **state)
{
    struct image image = pictures_plain(255, 0, 0, 9, 9);
    struct buffer jpeg = pictures_jpeg(&image, (struct jpeg_style){.grey = true, .quality = 100});
    struct picture picture = decoded(jpeg, SQUARE_SIDE);
    assert_string_equal(picture.format, "jpeg");
    assert_memory_equal(picture.image.rgb, ((uint8_t[]){76, 76, 76}), 3);
    image_release(&picture.image);
    buffer_release(&jpeg);
    image_release(&image);
}

/* The sides fill no whole blocks, so a part block at the wrong edge would shift the picture. */
static void all_eight_orientations_show_the_same_picture(void **state)
{
    struct image image = pictures_scene(2, 1201, 1033);
    struct buffer upright = pictures_jpeg(&image, (struct jpeg_style){0});
    for (int orientation = 1; orientation <= 8; orientation++) {
        struct image stored;
        assert_ok(image_orient(&image,
                               orientation == 6   ? 8
                               : orientation == 8 ? 6
                                                  : orientation,
                               &stored, NULL));
        struct buffer jpeg = pictures_jpeg(&stored, (struct jpeg_style){.orientation = orientation});
        struct picture picture = decoded(jpeg, SQUARE_SIDE);
        assert_true(picture.width == 1201 && picture.height == 1033);
        assert_true(picture.image.width == 149 && picture.image.height == 128);
        assert_near(square_difference(jpeg, upright), 0, 1);
        image_release(&picture.image);
        buffer_release(&jpeg);
        image_release(&stored);
    }
    buffer_release(&upright);
    image_release(&image);
}

static void a_file_cut_anywhere_is_refused(void **state)
{
    struct random random = {3};
    for (size_t style = 0; style < COUNT_OF(styles); style++) {
        struct buffer jpeg = jpeg_of_scene(3, 1100, 1030, styles[style]);
        for (int round = 0; round < 4; round++)
            expect_refusal(start_of(jpeg, 3 + random_below(&random, jpeg.size - 8)), STIPPLE_DAMAGED,
                           "truncated");

        /* At the start of each segment, which falls between scans too. */
        for (struct span rest = {jpeg.bytes + 4, jpeg.size - 4};;) {
            const struct segment segment = jpeg_take_segment(&rest);
            if (segment.marker == MARKER_END_OF_IMAGE)
                break;
            expect_refusal(start_of(jpeg, segment.whole.bytes - jpeg.bytes), STIPPLE_DAMAGED, "truncated");
        }
        memset(jpeg.bytes + jpeg.size / 2, 0, jpeg.size - jpeg.size / 2);
        expect_refusal(jpeg, STIPPLE_DAMAGED, "truncated");
        buffer_release(&jpeg);
    }
}

static void a_small_file_cut_anywhere_is_refused(void **state)
{
    for (size_t style = 0; style < COUNT_OF(styles); style++) {
        struct buffer jpeg = jpeg_of_scene(3, 24, 24, styles[style]);
        for (size_t size = 3; size < jpeg.size - 3; size++)
            expect_refusal(start_of(jpeg, size), STIPPLE_DAMAGED, "truncated");
        buffer_release(&jpeg);
    }
}

static void half_a_scan_is_refused_even_with_an_end_marker(void **state)
{
    struct buffer jpeg = jpeg_of_scene(3, 300, 200, (struct jpeg_style){0});
    jpeg.size /= 2;
    assert_ok(buffer_append(&jpeg, "\xff\xd9", 2, NULL));
    expect_refusal(jpeg, STIPPLE_DAMAGED, "damaged JPEG");
    buffer_release(&jpeg);
}

static void a_file_with_all_its_pixels_needs_no_end_marker(void **state)
{
    for (size_t i = 0; i < 2 * COUNT_OF(styles); i++) {
        if (styles[i / 2].arithmetic)
            continue;
        struct buffer jpeg = jpeg_of_scene(4, i % 2 ? 1600 : 60, i % 2 ? 1540 : 40, styles[i / 2]);
        assert_near(square_difference(jpeg, start_of(jpeg, jpeg.size - 2)), 0, 0);
        assert_true(same_hash(jpeg, start_of(jpeg, jpeg.size - 2)));
        buffer_release(&jpeg);
    }
}

static void a_video_frame_needs_no_huffman_tables(void **state)
{
    struct buffer jpeg = jpeg_of_scene(5, 320, 240, (struct jpeg_style){0});
    struct buffer frame = jpeg_of_scene(5, 320, 240, (struct jpeg_style){0});
    for (size_t table = 0; table < 4; table++)
        ((uint8_t *)find_segment(frame, 0xc4).bytes)[1] = 0xfe; /* now a comment */
    assert_near(square_difference(jpeg, frame), 0, 0);
    buffer_release(&frame);
    buffer_release(&jpeg);
}

static void what_cannot_be_read_is_refused_with_its_cause(void **state)
{
    struct buffer jpeg = jpeg_of_scene(6, 16, 16, (struct jpeg_style){.progressive = true});
    uint8_t *frame = (uint8_t *)find_segment(jpeg, 0xc2).bytes;
    frame[4] = 12;
    expect_refusal(jpeg, STIPPLE_UNSUPPORTED, "precision 12");
    memcpy(frame + 4, (uint8_t[]){8, 0xea, 0x60, 0xea, 0x60}, 5);
    expect_refusal(jpeg, STIPPLE_TOO_LARGE, "60000x60000");
    buffer_release(&jpeg);

    /* The first scan, over and over. */
    jpeg = jpeg_of_scene(6, 16, 16, (struct jpeg_style){.progressive = true});
    const uint8_t *scan = find_segment(jpeg, MARKER_START_OF_SCAN).bytes;
    const uint8_t *end =
        jpeg_take_segment(&(struct span){scan + 2, jpeg.bytes + jpeg.size - scan - 2}).whole.bytes;
    struct buffer endless = {0};
    assert_ok(buffer_append(&endless, jpeg.bytes, scan - jpeg.bytes, NULL));
    for (int i = 0; i <= STIPPLE_MAX_JPEG_SCANS; i++)
        assert_ok(buffer_append(&endless, scan, end - scan, NULL));
    expect_refusal(endless, STIPPLE_TOO_LARGE, "scans");
    buffer_release(&endless);
    buffer_release(&jpeg);
}

static void the_hash_follows_the_displayed_picture_alone(void **state)
{
    static const char profile[] = "ICC_PROFILE\0\1\1any";
    struct buffer plain = jpeg_of_scene(7, 64, 48, (struct jpeg_style){0});
    struct buffer tagged = jpeg_of_scene(7, 64, 48, (struct jpeg_style){.orientation = ORIENTATION_UPRIGHT});
    struct buffer turned = jpeg_of_scene(7, 64, 48, (struct jpeg_style){.orientation = ORIENTATION_TURN_90});
    pictures_add_segment(&tagged, 0xfe, "\xff\xd9 is no end here", 17);
    pictures_add_segment(&tagged, 0xed, "Photoshop 3.0\0", 14);
    assert_ok(buffer_append(&tagged, turned.bytes, turned.size, NULL));
    assert_true(same_hash(plain, tagged));
    assert_false(same_hash(plain, turned));

    pictures_add_segment(&tagged, 0xe2, profile, sizeof profile);
    assert_false(same_hash(plain, tagged));
    pictures_add_segment(&plain, 0xe2, profile, sizeof profile);
    assert_true(same_hash(plain, tagged));
    plain.bytes[plain.size - 3] ^= 1;
    assert_false(same_hash(plain, tagged));
    buffer_release(&turned);
    buffer_release(&tagged);
    buffer_release(&plain);
}

static void expect_thumbnail(struct image image, uint32_t width, uint32_t height, double tolerance)
{
    struct buffer thumbnail = {0}, png = pictures_png(&image);
    assert_ok(codec_make_thumbnail(&image, &thumbnail, NULL));
    struct picture picture = decoded(thumbnail, CODEC_FULL_SIZE);
    assert_true(picture.width == width && picture.height == height);
    assert_in_range(thumbnail.size, 1, 4800);
    assert_near(square_difference(thumbnail, png), 0, tolerance);
    image_release(&picture.image);
    buffer_release(&png);
    buffer_release(&thumbnail);
    image_release(&image);
}

static void thumbnails_show_the_whole_picture_within_their_budget(void **state)
{
    expect_thumbnail(pictures_scene(8, 600, 400), 192, 128, 4);
    expect_thumbnail(pictures_scene(8, 90, 70), 90, 70, 8);
    expect_thumbnail(pictures_scene(8, 200, 2000), 128, 384, 4);
    expect_thumbnail(pictures_plain(9, 9, 9, 1, 5000), 1, 384, 1);
    expect_thumbnail(pictures_noise(8, 384, 128), 384, 128, 50);
}

static void a_thumbnail_decodes_small_and_grey(void **state)
{
    struct image red = pictures_plain(200, 0, 0, 170, 128);
    struct buffer jpeg = {0}, large = jpeg_of_scene(1, 385, 128, (struct jpeg_style){0});
    struct grey_thumbnail grey = {0};
    assert_ok(codec_make_thumbnail(&red, &jpeg, NULL));
    assert_ok(codec_decode_grey(&jpeg, 32, &grey, NULL));
    assert_int_equal(grey.levels.size, 43 * 32);
    assert_near(grey.width, 42.5, 0.001);
    for (size_t i = 0; i < grey.levels.size; i++)
        assert_near(grey.levels.bytes[i], 60, 2);
    assert_int_equal(codec_decode_grey(&large, 32, &grey, NULL), STIPPLE_DAMAGED);
    for (jpeg.size -= 20; jpeg.size > 0; jpeg.size--)
        assert_int_equal(codec_decode_grey(&jpeg, 32, &grey, NULL), STIPPLE_DAMAGED);
    buffer_release(&grey.levels);
    buffer_release(&large);
    buffer_release(&jpeg);
    image_release(&red);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_and_size_gives_nearly_the_square_of_the_png),
        cmocka_unit_test(grey_gives_equal_channels),
        cmocka_unit_test(all_eight_orientations_show_the_same_picture),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(a_small_file_cut_anywhere_is_refused),
        cmocka_unit_test(half_a_scan_is_refused_even_with_an_end_marker),
        cmocka_unit_test(a_file_with_all_its_pixels_needs_no_end_marker),
        cmocka_unit_test(a_video_frame_needs_no_huffman_tables),
        cmocka_unit_test(what_cannot_be_read_is_refused_with_its_cause),
        cmocka_unit_test(the_hash_follows_the_displayed_picture_alone),
        cmocka_unit_test(thumbnails_show_the_whole_picture_within_their_budget),
        cmocka_unit_test(a_thumbnail_decodes_small_and_grey),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
