/* Dates, cameras and keywords, as programs write them and as damage leaves them. */
#include "base/random.h"
#include "codec/metadata/metadata.h"
#include "decoding.h"

#define XMP_PACKET                                                                                           \
    "<?xpacket begin='\xef\xbb\xbf'?><x:xmpmeta xmlns:x='adobe:ns:meta/'>"                                   \
    "<r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"                                          \
    "<r:Description xmlns:any='http://purl.org/dc/elements/1.1/' xmlns:dc='urn:other'"                       \
    " xmlns:lr='http://ns.adobe.com/lightroom/1.0/' xmlns:dk='http://www.digikam.org/ns/1.0/'"               \
    " xmlns:ps='http://ns.adobe.com/photoshop/1.0/' ps:DateCreated='2021-03-04T05:06:07.8+01:00'>"           \
    "<any:title><r:Alt><r:li>a title</r:li></r:Alt></any:title>"                                             \
    "<dc:subject><r:Bag><r:li>another namespace</r:li></r:Bag></dc:subject>"                                 \
    "<any:subject><r:Bag>\n <r:li> fish &amp;\n chips "                                                      \
    "</r:li><r:li/><r:li>AC/DC</r:li></r:Bag></any:subject>"                                                 \
    "<lr:hierarchicalSubject><r:Bag><r:li>Places|Paris</r:li></r:Bag></lr:hierarchicalSubject>"              \
    "<dk:TagsList><r:Seq><r:li>Places/Paris</r:li><r:li>Zo\xc3\xab</r:li></r:Seq></dk:TagsList>"             \
    "</r:Description></r:RDF></x:xmpmeta>\0\0"
#define XMP_KEYWORDS "AC/DC;Paris;Places|Paris;Zo\xc3\xab;fish & chips;"

/* A resource with an odd size, and then keywords in Latin-1 and UTF-8 round a caption. */
#define IPTC_BLOCK                                                                                           \
    "Photoshop 3.0\0"                                                                                        \
    "8BIM\x03\xed\2ab\0\0\0\0\1x\0"                                                                          \
    "8BIM\4\4\0\0\0\0\0\x21"                                                                                 \
    "\x1c\2\x19\0\4caf\xe9"                                                                                  \
    "\x1c\2\x78\x80\2\0\2no"                                                                                 \
    "\x1c\2\x19\0\x0a\xe6\x97\xa5\xe6\x9c\xac\x01\xc2\x85x"
#define IPTC_KEYWORDS "caf\xc3\xa9;\xe6\x97\xa5\xe6\x9c\xac x;"

static void expect_keywords(const struct text_list *keywords, const char *expected)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < keywords->count; i++) {
        assert_ok(buffer_append(&joined, keywords->items[i], strlen(keywords->items[i]), NULL));
        assert_ok(buffer_append(&joined, ";", 1, NULL));
    }
    assert_ok(buffer_append(&joined, "", 1, NULL));
    assert_string_equal((const char *)joined.bytes, expected);
    buffer_release(&joined);
}

static struct buffer tagged_jpeg(void)
{
    static const char xmp[] = "http://ns.adobe.com/xap/1.0/\0" XMP_PACKET, iptc[] = IPTC_BLOCK;
    struct buffer jpeg = jpeg_of_scene(1, 16, 16, (struct jpeg_style){.orientation = ORIENTATION_UPRIGHT});
    pictures_add_segment(&jpeg, 0xe1, xmp, sizeof xmp);
    pictures_add_segment(&jpeg, 0xed, iptc, sizeof iptc);
    return jpeg;
}

static void embedded_keywords_keep_their_source(void **state)
{
    struct buffer jpeg = tagged_jpeg();
    struct metadata metadata;
    assert_ok(codec_read_metadata(jpeg.bytes, jpeg.size, &metadata, NULL));
    expect_keywords(&metadata.xmp_keywords, XMP_KEYWORDS);
    expect_keywords(&metadata.iptc_keywords, IPTC_KEYWORDS);
    assert_string_equal(metadata.taken_at, "2021-03-04T05:06:07");
    assert_string_equal(metadata.camera, "");
    assert_false(metadata.has_position);
    metadata_release(&metadata);
    buffer_release(&jpeg);
}

static stipple_status read_sidecar(struct span text, struct text_list *keywords)
{
    return codec_read_sidecar(text.bytes, text.size, keywords, NULL);
}

static void sidecars_add_up_and_must_be_xml(void **state)
{
    struct text_list keywords = {0};
    assert_ok(read_sidecar(SPAN_OF(XMP_PACKET), &keywords));
    assert_ok(read_sidecar(SPAN_OF("\xef\xbb\xbf" XMP_PACKET), &keywords));
    assert_ok(read_sidecar(SPAN_OF("\r\n<?xml version='1.0'?>" XMP_PACKET), &keywords));
    expect_keywords(&keywords, XMP_KEYWORDS);
    assert_int_equal(read_sidecar(SPAN_OF(""), &keywords), STIPPLE_DAMAGED);
    assert_int_equal(read_sidecar(SPAN_OF("<a><b></a>"), &keywords), STIPPLE_DAMAGED);
    assert_int_equal(read_sidecar(SPAN_OF("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>"), &keywords),
                     STIPPLE_DAMAGED);
    text_list_release(&keywords);
}

static void expect_clean(const struct text_list *keywords)
{
    for (size_t i = 0; i < keywords->count; i++) {
        assert_true(text_is_utf8(keywords->items[i]) && keywords->items[i][0]);
        for (const char *at = keywords->items[i]; *at; at++)
            assert_true((uint8_t)*at >= ' ');
    }
}

static void broken_metadata_gives_clean_text_and_the_same_picture(void **state)
{
    struct random random = {1};
    struct buffer whole = tagged_jpeg();
    for (int round = 0; round < 500; round++) {
        struct buffer jpeg = tagged_jpeg();
        for (int change = 0; change < 3; change++) {
            random_fill(&random, jpeg.bytes + 6 + random_below(&random, sizeof IPTC_BLOCK), 1);
            random_fill(&random,
                        jpeg.bytes + 40 + sizeof IPTC_BLOCK + random_below(&random, sizeof XMP_PACKET - 2),
                        1);
        }
        struct metadata metadata;
        assert_ok(codec_read_metadata(jpeg.bytes, jpeg.size, &metadata, NULL));
        expect_clean(&metadata.xmp_keywords);
        expect_clean(&metadata.iptc_keywords);
        assert_true(same_hash(jpeg, whole));
        metadata_release(&metadata);
        buffer_release(&jpeg);
    }
    buffer_release(&whole);
}

static void dates_become_iso_8601_or_nothing(void **state)
{
    static const char *const dates[][2] = {
        {"2024:02:29 23:59:58", "2024-02-29T23:59:58"},
        {"1969/07/20 20:17", "1969-07-20T20:17:00"},
        {"20240229", "2024-02-29"},
        {"2024:02:29   :  :  ", "2024-02-29"},
        {"2024:02:29 25:00:00", "2024-02-29"},
        {"2023:02:29 00:00:00", ""},
        {"2023:13:01 00:00:00", ""},
        {"0000:00:00 00:00:00", ""},
        {"    :  :     :  :  ", ""},
        {"2024-02", ""},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        struct metadata metadata = {0};
        fields_set_date(&metadata, span_of_text(dates[i][0]));
        assert_string_equal(metadata.taken_at, dates[i][1]);
    }
}

static void a_camera_names_its_maker_once(void **state)
{
    static const char *const cameras[][3] = {{"NIKON CORPORATION", "NIKON D90", "NIKON D90"},
                                             {"Apple  ", "iPhone\n13", "Apple iPhone 13"},
                                             {"", "X1", "X1"},
                                             {"Caf\xe9", "", "Caf\xc3\xa9"}};
    for (size_t i = 0; i < COUNT_OF(cameras); i++) {
        struct metadata metadata = {0};
        fields_set_camera(&metadata, span_of_text(cameras[i][0]), span_of_text(cameras[i][1]));
        assert_string_equal(metadata.camera, cameras[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(embedded_keywords_keep_their_source),
        cmocka_unit_test(sidecars_add_up_and_must_be_xml),
        cmocka_unit_test(broken_metadata_gives_clean_text_and_the_same_picture),
        cmocka_unit_test(dates_become_iso_8601_or_nothing),
        cmocka_unit_test(a_camera_names_its_maker_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
