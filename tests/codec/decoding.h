/* What the codec's tests share. */
#ifndef STIPPLE_TEST_DECODING_H
#define STIPPLE_TEST_DECODING_H

#include "support/pictures.h"
#include "support/test.h"

#include <string.h>

static inline struct picture decoded(struct buffer file, uint32_t short_side)
{
    struct picture picture;
    stipple_error error;
    if (codec_decode(file.bytes, file.size, short_side, &picture, &error) != STIPPLE_OK)
        fail_msg("%s", error.message);
    return picture;
}

/* The mean difference in levels between the squares that descriptors see. */
static inline double square_difference(struct buffer a, struct buffer b)
{
    struct image squares[2];
    for (size_t i = 0; i < 2; i++) {
        struct picture picture = decoded(i ? b : a, SQUARE_SIDE);
        assert_ok(image_resize(&picture.image, SQUARE_SIDE, SQUARE_SIDE, &squares[i], NULL));
        image_release(&picture.image);
    }
    const double difference = pictures_difference(&squares[0], &squares[1]);
    image_release(&squares[0]);
    image_release(&squares[1]);
    return difference;
}

static inline void expect_refusal(struct buffer file, stipple_status status, const char *words)
{
    struct picture picture;
    stipple_error error;
    assert_int_equal(codec_decode(file.bytes, file.size, SQUARE_SIDE, &picture, &error), status);
    assert_null(picture.image.rgb);
    if (!strstr(error.message, words))
        fail_msg("'%s' does not say '%s'", error.message, words);
}

static inline bool same_hash(struct buffer a, struct buffer b)
{
    uint8_t hashes[2][CODEC_HASH_SIZE];
    assert_ok(codec_hash(a.bytes, a.size, hashes[0], NULL));
    assert_ok(codec_hash(b.bytes, b.size, hashes[1], NULL));
    return memcmp(hashes[0], hashes[1], CODEC_HASH_SIZE) == 0;
}

static inline struct buffer start_of(struct buffer file, size_t size)
{
    return (struct buffer){file.bytes, size, 0};
}

static inline struct buffer jpeg_of_scene(uint64_t seed, uint32_t width, uint32_t height,
                                          struct jpeg_style style)
{
    struct image image = pictures_scene(seed, width, height);
    const struct buffer file = pictures_jpeg(&image, style);
    image_release(&image);
    return file;
}

#endif
