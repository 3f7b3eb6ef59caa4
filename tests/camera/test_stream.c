/* Splitting MJPEG into frames, detecting a live source, and converting raw frames. */
#include "support/test.h"

#include "base/random.h"
#include "camera/frames/frames.h"
#include "support/pictures.h"

static struct buffer make_frame(uint64_t seed, bool has_thumbnail)
{
    struct image image = pictures_noise(seed, 24, 16);
    struct buffer jpeg =
        pictures_jpeg(&image, (struct jpeg_style){.progressive = seed % 3 == 0, .restart_rows = seed % 2});
    if (has_thumbnail) {
        struct buffer thumbnail = pictures_jpeg(&image, (struct jpeg_style){.quality = 10});
        pictures_add_segment(&jpeg, 0xe1, thumbnail.bytes, thumbnail.size);
        buffer_release(&thumbnail);
    }
    image_release(&image);
    return jpeg;
}

/* Feeds the stream in random pieces, and counts the frames that equal `wanted` and those that do not. */
static void count_frames(const struct buffer *stream, const struct buffer *wanted, struct random *random,
                         size_t counts[2])
{
    struct mjpeg_splitter splitter = {0};
    struct span pending = {stream->bytes, 0};
    counts[0] = counts[1] = 0;
    for (size_t left = stream->size, more = 1; more > 0; left -= more) {
        more = size_min(1 + random_below(random, 40), left);
        pending.size += more;
        for (struct span frame; (frame = mjpeg_split(&splitter, &pending, more == 0)).size > 0;)
            counts[frame.size != wanted->size || memcmp(frame.bytes, wanted->bytes, frame.size) != 0]++;
    }
}

static void frames_are_found_among_other_bytes_in_pieces_of_any_size(void **state)
{
    static const char between[] = "\0\0\xff\r\n--frame\r\n\xff\xd9\xff";
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct random random = {seed};
        struct buffer frame = make_frame(seed, seed % 5 < 2), stream = {0};
        for (int i = 0; i < 4; i++) {
            assert_ok(buffer_append(&stream, between, random_below(&random, sizeof between), NULL));
            assert_ok(buffer_append(&stream, frame.bytes, frame.size, NULL));
        }
        size_t counts[2];
        count_frames(&stream, &frame, &random, counts);
        assert_int_equal(counts[0], 4);
        assert_int_equal(counts[1], 0);
        buffer_release(&frame);
        buffer_release(&stream);
    }
}

/* Only a cut inside a segment that then ends exactly on a marker of the next frame can cost that one too. */
static void a_frame_cut_anywhere_leaves_the_next_whole(void **state)
{
    struct random random = {1};
    struct buffer frame = make_frame(1, false), stream = {0};
    size_t lost = 0;
    for (size_t cut = 3; cut < frame.size; cut++) {
        stream.size = 0;
        assert_ok(buffer_append(&stream, frame.bytes, cut, NULL));
        for (int i = 0; i < 2; i++)
            assert_ok(buffer_append(&stream, frame.bytes, frame.size, NULL));
        size_t counts[2];
        count_frames(&stream, &frame, &random, counts);
        assert_true(counts[0] >= 1);
        lost += counts[0] < 2;
    }
    assert_in_range(lost, 0, frame.size / 30);
    buffer_release(&frame);
    buffer_release(&stream);
}

static bool is_ever_steady(struct pace *pace, double gap, double jitter)
{
    struct random random = {1};
    bool was_steady = false;
    for (int i = 0; i < 300; i++) {
        pace_note(pace, pace->last_arrival + gap * (1 + jitter * (2 * random_unit(&random) - 1)));
        was_steady |= pace->is_steady;
    }
    return was_steady;
}

static void only_a_source_that_keeps_time_is_live(void **state)
{
    struct pace pace = {0};
    assert_false(is_ever_steady(&pace, 0.002, 0));
    assert_false(is_ever_steady(&pace, 0.03, 0.4));
    assert_true(is_ever_steady(&pace, 1.0 / 30, 0.05));
    assert_true(pace.is_steady);
    is_ever_steady(&pace, 0.0001, 0);
    assert_false(pace.is_steady);
}

static void raw_layouts_give_the_standard_colours(void **state)
{
    static const struct {
        stipple_layout layout;
        size_t size;
        uint8_t bytes[12], rgb[3];
    } cases[] = {
        {STIPPLE_YUV420, 6, {81, 81, 81, 81, 90, 240}, {255, 0, 0}},
        {STIPPLE_YUV420_FULL, 6, {150, 150, 150, 150, 44, 21}, {0, 255, 0}},
        {STIPPLE_NV12, 6, {41, 41, 41, 41, 240, 110}, {0, 0, 255}},
        {STIPPLE_YUYV, 8, {210, 16, 210, 146, 210, 16, 210, 146}, {255, 255, 0}},
        {STIPPLE_BGR24, 12, {10, 20, 30, 10, 20, 30, 10, 20, 30, 10, 20, 30}, {30, 20, 10}},
        {STIPPLE_GREY, 4, {7, 7, 7, 7}, {7, 7, 7}},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const uint8_t *expected = cases[i / 2].rgb;
        const stipple_frame frame = {cases[i / 2].bytes, cases[i / 2].size, cases[i / 2].layout, 2, 2};
        struct picture picture;
        assert_ok(frame_decode(&frame, 1 + i % 2, DETAIL_NONE, &picture, NULL));
        for (size_t channel = 0; channel < 3; channel++)
            assert_near(picture.image.rgb[channel], expected[channel], 1.5);
        image_release(&picture.image);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_found_among_other_bytes_in_pieces_of_any_size),
        cmocka_unit_test(a_frame_cut_anywhere_leaves_the_next_whole),
        cmocka_unit_test(only_a_source_that_keeps_time_is_live),
        cmocka_unit_test(raw_layouts_give_the_standard_colours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
