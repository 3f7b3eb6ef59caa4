/* Telling formats by content. */
#include "codec/span.h"
#include "decoding.h"

static void expect_format(struct span head, const char *expected)
{
    const char *format;
    const stipple_status status = codec_identify(head.bytes, head.size, &format, NULL);
    assert_string_equal(format ? format : "none", expected);
    assert_int_equal(status == STIPPLE_NOT_IMAGE, format == NULL);
}

static void shared_containers_are_told_apart(void **state)
{
    expect_format(SPAN_OF("\0\0\0\x18"
                          "ftypmif1\0\0\0\0mif1heic"),
                  "heic");
    expect_format(SPAN_OF("\0\0\0\x18"
                          "ftypmif1\0\0\0\0mif1avif"),
                  "avif");
    expect_format(SPAN_OF("\0\0\0\x14"
                          "ftypcrx \0\0\0\1isom"),
                  "raw");
    expect_format(SPAN_OF("\0\0\0\x14"
                          "ftypisom\0\0\0\0mp41heic"),
                  "none");
    expect_format(SPAN_OF("\0\0\0\x14"
                          "ftypqt  \0\0\0\0qt  "),
                  "none");
    expect_format(SPAN_OF("RIFF\0\0\0\0WEBPVP8 "), "webp");
    expect_format(SPAN_OF("RIFF\0\0\0\0AVI LIST"), "none");
    expect_format(SPAN_OF("MM\0*\0\0\0\x08\0\1\1\x4a\0\4\0\0\0\1\0\0\0\0"), "raw");
    expect_format(SPAN_OF("II*\0\x08\0\0\0\1\0\6\1\3\0\1\0\0\0\x23\x80\0\0"), "raw");
    expect_format(SPAN_OF("II*\0\x08\0\0\0\1\0\6\1\3\0\1\0\0\0\2\0\0\0"), "tiff");
    expect_format(SPAN_OF("<?xml version='1.0'?>\n<!-- a drawing -->\n<svg/>"), "svg");
    expect_format(SPAN_OF("<!DOCTYPE html><html><svg/></html>"), "none");
}

static void documents_are_not_images(void **state)
{
    expect_format(SPAN_OF(""), "none");
    expect_format(SPAN_OF("%PDF-1.7\n"), "none");
    expect_format(SPAN_OF("BMW service history, 2019 to 2024"), "none");
    expect_format(SPAN_OF("P1\nCall the plumber"), "none");
    expect_format(SPAN_OF("SQLite format 3\0"), "none");
}

static void an_unsupported_format_is_named(void **state)
{
    expect_refusal((struct buffer){(uint8_t[]){"GIF89a"}, 6, 0}, STIPPLE_UNSUPPORTED, "gif");
    expect_refusal((struct buffer){(uint8_t[]){"\xff\x0a"}, 2, 0}, STIPPLE_UNSUPPORTED, "jpeg-xl");
    expect_refusal((struct buffer){0}, STIPPLE_NOT_IMAGE, "empty");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_containers_are_told_apart),
        cmocka_unit_test(documents_are_not_images),
        cmocka_unit_test(an_unsupported_format_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
