/* What is read of a HEIF file without libheif. */
#include "codec/formats/heif_items.h"
#include "support/test.h"

/* From x265 and from libaom, for pictures of 4000 by 3000. */
#define HEVC_SETTINGS                                                                                        \
    "\x01\x03\x70\x00\x00\x00\x00\x00\x00\x00\x00\x00\xb4\xf0\x00\xfc\xfd\xf8\xf8\x00\x00\x0f\x03\x20\x00"   \
    "\x01\x00\x18\x40\x01\x0c\x01\xff\xff\x03\x70\x00\x00\x03\x00\x90\x00\x00\x03\x00\x00\x03\x00\xb4\xba"   \
    "\x02\x40\x21\x00\x01\x00\x2e\x42\x01\x01\x03\x70\x00\x00\x03\x00\x90\x00\x00\x03\x00\x00\x03\x00\xb4"   \
    "\xa0\x01\xf4\x20\x02\xf0\x7c\xb9\x6e\x93\x92\x92\xe6\xe0\x40\x40\xc0\x80\x00\x00\x03\x00\x80\x00\x00"   \
    "\x03\x00\x84\x22\x00\x01\x00\x06\x44\x01\xc0\x71\x83\x12"
#define AV1_START "\x12\x00\x0a\x0b\x1c\x2e\xfe\x7e\xed\xf8\x20\x40\x40\xd0\x80\x32\xb6\x02\x18\x0d"

static void coded_sizes_are_read(void **state)
{
    assert_int_equal(coded_hevc_pixels(SPAN_OF(HEVC_SETTINGS)), 4000 * 3008);
    assert_int_equal(coded_av1_pixels(SPAN_OF(AV1_START)), 4000 * 3000);
    assert_int_equal(coded_hevc_pixels(SPAN_OF("")), 0);
    assert_int_equal(coded_av1_pixels(SPAN_OF("")), 0);
}

static void add_box(struct buffer *boxes, const char *type, struct span contents)
{
    assert_ok(buffer_append(boxes, &(uint32_t){__builtin_bswap32(contents.size + 8)}, 4, NULL));
    assert_ok(buffer_append(boxes, type, 4, NULL));
    assert_ok(buffer_append(boxes, contents.bytes, contents.size, NULL));
}

/* Item 1 is derived from item `source`. Item 2 is the HEVC picture, and both declare 64 by 64. */
static struct buffer derived_picture(uint8_t source)
{
    struct buffer ipco = {0}, iprp = {0}, meta = {0}, file = {0};
    add_box(&ipco, "hvcC", SPAN_OF(HEVC_SETTINGS));
    add_box(&ipco, "ispe", SPAN_OF("\0\0\0\0\0\0\0\x40\0\0\0\x40"));
    add_box(&iprp, "ipco", span_of_buffer(&ipco));
    add_box(&iprp, "ipma", SPAN_OF("\0\0\0\0\0\0\0\2\0\1\1\2\0\2\2\1\2"));
    assert_ok(buffer_append(&meta, "\0\0\0", 4, NULL));
    add_box(&meta, "pitm", SPAN_OF("\0\0\0\0\0\1"));
    add_box(&meta, "iinf",
            SPAN_OF("\0\0\0\0\0\2\0\0\0\x14infe\2\0\0\0\0\1\0\0iden\0\0\0\x14infe\2\0\0\0\0\2\0\0hvc1"));
    add_box(&meta, "iloc", SPAN_OF("\0\0\0\0\x44\0\0\1\0\2\0\0\0\1\0\0\0\1\0\0\0\1"));
    add_box(&meta, "iprp", span_of_buffer(&iprp));
    add_box(&meta, "iref", SPAN_OF("\0\0\0\0\0\0\0\016dimg\0\1\0\1\0\0"));
    meta.bytes[meta.size - 1] = source;
    add_box(&file, "meta", span_of_buffer(&meta));
    buffer_release(&ipco);
    buffer_release(&iprp);
    buffer_release(&meta);
    return file;
}

static stipple_status study(struct buffer file, struct decode_cost *cost)
{
    struct items items;
    assert_ok(items_read(span_of_buffer(&file), &items, NULL));
    items_are_plain(&items);
    stipple_status status = items_decode_cost(&items, items.primary, cost, NULL);
    if (status == STIPPLE_OK)
        status = items_add_pictures(&items, &(struct container){0}, NULL);
    items_release(&items);
    return status;
}

static void a_picture_counts_as_it_is_coded_and_a_loop_is_damage(void **state)
{
    struct buffer file = derived_picture(2), loop = derived_picture(1);
    struct decode_cost cost;
    assert_ok(study(file, &cost));
    assert_int_equal(cost.pixels, 4000 * 3008);
    assert_true(span_is(cost.coding, "hvc1"));
    assert_int_equal(study(loop, &cost), STIPPLE_DAMAGED);
    buffer_release(&file);
    buffer_release(&loop);
}

static void any_change_of_a_byte_is_survived(void **state)
{
    struct buffer file = derived_picture(2);
    for (size_t at = 0; at < file.size; at++)
        for (int step = 0; step < 256; step++) {
            file.bytes[at]++;
            const stipple_status status = study(file, &(struct decode_cost){0});
            assert_true(status == STIPPLE_OK || status == STIPPLE_DAMAGED);
        }
    buffer_release(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(coded_sizes_are_read),
        cmocka_unit_test(a_picture_counts_as_it_is_coded_and_a_loop_is_damage),
        cmocka_unit_test(any_change_of_a_byte_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
