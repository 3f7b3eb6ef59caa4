/* What one file holds that another lacks, in generated files. */
#include "base/random.h"
#include "codec/metadata_diff/inventory.h"
#include "codec/span.h"
#include "decoding.h"

#include <lcms2.h>
#include <zlib.h>

enum {
    BYTE = 1,
    ASCII = 2,
    SHORT = 3,
    LONG = 4,
    RATIONAL = 5,
    UNDEFINED = 7
};

/* Its value is `text` if there is any, and otherwise `numbers`, two to a rational. */
struct tag {
    uint32_t tag, type, count;
    const char *text;
    uint32_t numbers[6];
};

#define TEXT(number, words)                                                                                  \
    {                                                                                                        \
        number, ASCII, sizeof(words), words,                                                                 \
        {                                                                                                    \
            0                                                                                                \
        }                                                                                                    \
    }
#define NUMBERS(number, type, count, ...)                                                                    \
    {                                                                                                        \
        number, type, count, NULL,                                                                           \
        {                                                                                                    \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }
#define TAGS(...) ((const struct tag[]){__VA_ARGS__, {0}})
#define TAKEN(time) TEXT(0x9003, "2021:03:04 " time)

static void put(struct buffer *file, struct span bytes)
{
    assert_ok(buffer_append(file, bytes.bytes, bytes.size, NULL));
}

static void put_number(struct buffer *file, uint32_t number, size_t size, bool is_little)
{
    for (size_t i = 0; i < size; i++)
        put(file, (struct span){&(uint8_t){number >> 8 * (is_little ? i : size - 1 - i)}, 1});
}

/* Offsets count from `origin` bytes before the start of `tiff`. */
static void put_directory(struct buffer *tiff, const struct tag *tags, size_t origin, bool is_little)
{
    size_t count = 0;
    while (tags[count].tag)
        count++;
    const size_t end = origin + tiff->size + 2 + 12 * count + 4;
    struct buffer values = {0};
    put_number(tiff, count, 2, is_little);
    for (const struct tag *tag = tags; tag->tag; tag++) {
        const size_t start = values.size;
        if (tag->text)
            put(&values, (struct span){(const uint8_t *)tag->text, tag->count});
        for (size_t i = 0; !tag->text && i < (size_t)tag->count * (tag->type == RATIONAL ? 2 : 1); i++)
            put_number(&values, tag->numbers[i], tag->type == SHORT ? 2 : 4, is_little);
        put_number(tiff, tag->tag, 2, is_little);
        put_number(tiff, tag->type, 2, is_little);
        put_number(tiff, tag->count, 4, is_little);
        if (values.size - start > 4) {
            put_number(tiff, end + start, 4, is_little);
            continue;
        }
        put_number(&values, 0, 4, is_little);
        put(tiff, (struct span){values.bytes + start, 4});
        values.size = start;
    }
    put_number(tiff, 0, 4, is_little);
    put(tiff, span_of_buffer(&values));
    buffer_release(&values);
}

static struct buffer bare(void)
{
    return jpeg_of_scene(1, 16, 16, (struct jpeg_style){0});
}

static struct buffer with_segment(struct buffer jpeg, uint8_t marker, struct span payload)
{
    pictures_add_segment(&jpeg, marker, payload.bytes, payload.size);
    return jpeg;
}

static struct buffer followed_by(struct buffer file, struct span bytes)
{
    put(&file, bytes);
    return file;
}

/* Where `pointer` is not 0, the tags are in the directory that it names. */
static struct buffer with_exif_in(uint32_t pointer, bool is_little, const struct tag *tags)
{
    struct buffer tiff = {0}, payload = {0};
    put(&tiff, is_little ? SPAN_OF("II*\0\x08\0\0\0") : SPAN_OF("MM\0*\0\0\0\x08"));
    if (pointer)
        put_directory(&tiff, TAGS(NUMBERS(pointer, LONG, 1, 26)), 0, is_little);
    put_directory(&tiff, tags, 0, is_little);
    put(&payload, SPAN_OF("Exif\0\0"));
    put(&payload, span_of_buffer(&tiff));
    const struct buffer jpeg = with_segment(bare(), 0xe1, span_of_buffer(&payload));
    buffer_release(&tiff);
    buffer_release(&payload);
    return jpeg;
}

#define EXIF(...) with_exif_in(0x8769, false, TAGS(__VA_ARGS__))
#define GPS(is_little, ...) with_exif_in(0x8825, is_little, TAGS(__VA_ARGS__))
#define COMMENT(text) with_segment(bare(), 0xfe, SPAN_OF(text))
#define IPTC(records) with_segment(bare(), 0xed, SPAN_OF("Photoshop 3.0\0" records))
#define PACKET(properties)                                                                                   \
    "<x:xmpmeta xmlns:x='adobe:ns:meta/' x:xmptk='any'>"                                                     \
    "<r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#'><r:Description r:about=''"                 \
    " xmlns:dc='http://purl.org/dc/elements/1.1/' xmlns:lr='http://ns.adobe.com/lightroom/1.0/'"             \
    " xmlns:xmp='http://ns.adobe.com/xap/1.0/' xmlns:mm='http://ns.adobe.com/xap/1.0/mm/'"                   \
    " xmlns:exif='http://ns.adobe.com/exif/1.0/' xmlns:o='urn:other'>" properties                            \
    "</r:Description></r:RDF></x:xmpmeta>"
#define XMP(properties)                                                                                      \
    with_segment(bare(), 0xe1, SPAN_OF("http://ns.adobe.com/xap/1.0/\0" PACKET(properties)))
#define BAG(name, item) "<" name "><r:Bag><r:li>" item "</r:li></r:Bag></" name ">"

/* Releases the file. */
static struct inventory inventory_of(struct buffer file)
{
    struct inventory inventory;
    assert_ok(codec_read_inventory(file.bytes, file.size, &inventory, NULL));
    buffer_release(&file);
    return inventory;
}

enum {
    OTHER_EXPOSURE = 1 << 8
};

/* What the first lacks, then what the second lacks in the next four bits, then OTHER_EXPOSURE. */
static unsigned compare(struct buffer first, struct buffer second)
{
    struct inventory a = inventory_of(first), b = inventory_of(second);
    assert_int_equal(inventory_is_other_exposure(&a, &b), inventory_is_other_exposure(&b, &a));
    const unsigned result = inventory_lacks(&a, &b) | inventory_lacks(&b, &a) << 4 |
                            (inventory_is_other_exposure(&a, &b) ? OTHER_EXPOSURE : 0);
    inventory_release(&a);
    inventory_release(&b);
    return result;
}

#define assert_alike(a, b) assert_int_equal(compare(a, b), 0)
#define assert_poorer(a, b, kind) assert_int_equal(compare(a, b), kind)
#define assert_unlike(a, b, kind) assert_int_equal(compare(a, b), (kind) | (kind) << 4)
#define assert_other_exposure(a, b) assert_true(compare(a, b) & OTHER_EXPOSURE)
#define assert_same_exposure(a, b) assert_false(compare(a, b) & OTHER_EXPOSURE)

static void traces_of_saving_do_not_count(void **state)
{
    assert_alike(bare(), COMMENT("CREATOR: gd-jpeg v1.0 (using IJG JPEG v62), quality = 90\n"));
    assert_alike(bare(), COMMENT("Lavc59.37.100\0"));
    assert_alike(bare(), COMMENT("Created with GIMP"));
    assert_alike(bare(),
                 EXIF(TEXT(0x131, "An editor"), NUMBERS(0x112, SHORT, 1, 1), NUMBERS(0xa002, LONG, 1, 9)));
    assert_alike(bare(), XMP("<xmp:ModifyDate>2024-01-01</xmp:ModifyDate><xmp:Rating>0</xmp:Rating>" BAG(
                             "mm:History", "<r:Description o:action='saved'/>")));
    assert_alike(bare(), followed_by(bare(), SPAN_OF("\0\0\0\0\xff\xff")));
    assert_alike(EXIF(TAKEN("05:06:07")), EXIF(TAKEN("05:06:07"), TEXT(0x132, "2024:01:01 00:00:00")));
}

static void all_else_counts(void **state)
{
    const struct buffer files[] = {
        COMMENT("Created with GIMP for Ann"), EXIF(TEXT(0x132, "2024:01:01 00:00:00")),
        EXIF(NUMBERS(0xbeef, SHORT, 1, 1)),   XMP("<xmp:Rating>3</xmp:Rating>"),
        XMP("<xmp:Label>Red</xmp:Label>"),    XMP("<o:Orientation>north</o:Orientation>"),
        IPTC("\x1c\2\x5a\0\4Oslo"),           with_segment(bare(), 0xe5, SPAN_OF("a maker's own"))};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_poorer(bare(), files[i], LACKS_METADATA);
}

static void a_tag_is_held_in_any_place_and_spelling(void **state)
{
    assert_alike(IPTC("\x1c\2\x19\0\4caf\xe9"), XMP(BAG("dc:subject", "caf\xc3\xa9")));
    assert_alike(IPTC("\x1c\2\x19\0\1b\x1c\2\x19\0\1\xe9"), EXIF({0x9c9e, BYTE, 8, "\xe9\0;\0b\0\0", {0}}));
    assert_alike(COMMENT("At  sea\n"), EXIF({0x9286, UNDEFINED, 14, "ASCII\0\0\0At sea", {0}}));
    assert_alike(EXIF(TAKEN("05:06:07"), TEXT(0x9291, "250"), TEXT(0x9011, "+01:00")),
                 XMP("<exif:DateTimeOriginal>2021-03-04T05:06:07.25+01:00</exif:DateTimeOriginal>"));
    assert_alike(EXIF(TAKEN("05:06:07"), TEXT(0x9011, "+01:00")),
                 IPTC("\x1c\2\x37\0\01020210304\x1c\2\x3c\0\013050607+0100"));
    assert_alike(EXIF(NUMBERS(0x829d, RATIONAL, 1, 28, 10)), XMP("<exif:FNumber>14/5</exif:FNumber>"));
    assert_alike(EXIF(NUMBERS(0x9209, SHORT, 1, 17)), XMP("<exif:Flash exif:Fired='True' exif:Mode='2'/>"));
    assert_poorer(XMP(BAG("dc:subject", "Paris")), XMP(BAG("lr:hierarchicalSubject", "Places|Paris")),
                  LACKS_METADATA);
    assert_poorer(IPTC("\x1c\2\x37\0\01020210304"), EXIF(TAKEN("05:06:07")), LACKS_METADATA);
    assert_poorer(EXIF(TAKEN("05:06:07")), EXIF(TAKEN("05:06:07"), TEXT(0x9291, "25")), LACKS_METADATA);
    assert_poorer(EXIF(TAKEN("05:06:07")), EXIF(TAKEN("05:06:07"), TEXT(0x9011, "-05:00")), LACKS_METADATA);
}

static struct buffer placed(void)
{
    return GPS(false, TEXT(1, "N"), NUMBERS(2, RATIONAL, 3, 48, 1, 51, 1, 30, 1));
}

static void positions_are_compared_as_numbers(void **state)
{
    assert_alike(placed(), GPS(true, TEXT(1, "N"), NUMBERS(2, RATIONAL, 3, 48, 1, 5150, 100, 0, 1)));
    assert_alike(placed(), XMP("<exif:GPSLatitude>48,51.5N</exif:GPSLatitude>"));
    assert_unlike(placed(), XMP("<exif:GPSLatitude>48,51.5S</exif:GPSLatitude>"), LACKS_METADATA);
    assert_unlike(placed(), XMP("<exif:GPSLatitude>48,51.51N</exif:GPSLatitude>"), LACKS_METADATA);
}

#define FACES(first, second)                                                                                 \
    XMP("<o:Faces><r:Bag><r:li o:name='" first "' o:x='1'/><r:li o:name='" second                            \
        "' o:x='2'/></r:Bag></o:Faces>")

static void structures_keep_their_fields_together(void **state)
{
    assert_unlike(FACES("Ann", "Bo"), FACES("Bo", "Ann"), LACKS_METADATA);
    assert_poorer(XMP(BAG("o:Faces", "<r:Description><o:x>2</o:x><o:name>Bo</o:name></r:Description>")),
                  FACES("Ann", "Bo"), LACKS_METADATA);
}

/* The note follows the maker's name, and its offsets suit a name of `assumed_size` bytes. */
static struct buffer noted(const char *make, size_t assumed_size, const char *owner, uint32_t number)
{
    struct buffer note = {0};
    put_directory(&note, TAGS(NUMBERS(8, LONG, 1, number), {9, ASCII, strlen(owner), owner, {0}}),
                  8 + 30 + assumed_size, false);
    const struct buffer jpeg = with_exif_in(0, false,
                                            TAGS({0x10f, ASCII, strlen(make), make, {0}},
                                                 {0x927c, UNDEFINED, note.size, (char *)note.bytes, {0}}));
    buffer_release(&note);
    return jpeg;
}

static void a_maker_note_may_move(void **state)
{
    const char *padded = "Canon               ";
    assert_alike(noted("Canon", 5, "Ann Lee", 1), noted(padded, strlen(padded), "Ann Lee", 1));
    assert_alike(noted("Canon", 5, "Ann Lee", 1), noted(padded, 5, "Ann Lee", 1));
    assert_unlike(noted("Canon", 5, "Ann Lee", 1), noted("Canon", 5, "Bo Chan", 1), LACKS_METADATA);
    assert_other_exposure(noted("Canon", 5, "Ann Lee", 1), noted("Canon", 5, "Ann Lee", 2));
}

static void what_is_broken_is_held_by_the_same_bytes(void **state)
{
    assert_alike(XMP("<a>one"), XMP("<a>one"));
    assert_unlike(XMP("<a>one"), XMP("<a>two"), LACKS_METADATA);
    assert_poorer(bare(), with_segment(bare(), 0xe1, SPAN_OF("Exif\0\0MM\0*\0\0\1\0words")), LACKS_METADATA);
    assert_poorer(bare(), IPTC("\x1c\2\x19\0\x40short"), LACKS_METADATA);
}

static void exposures_are_told_apart(void **state)
{
    assert_other_exposure(EXIF(TAKEN("05:06:07")), EXIF(TAKEN("05:06:08")));
    assert_other_exposure(EXIF(TAKEN("05:06:07"), TEXT(0x9291, "00")),
                          EXIF(TAKEN("05:06:07"), TEXT(0x9291, "10")));
    assert_same_exposure(EXIF(TAKEN("05:06:07")), EXIF(TAKEN("05:06:07"), TEXT(0x9291, "10")));
    assert_same_exposure(EXIF(TAKEN("05:06:07")), bare());
    assert_same_exposure(EXIF(TAKEN("05:06:07"), TEXT(0x9011, "+01:00")),
                         EXIF(TAKEN("04:06:07"), TEXT(0x9011, "+00:00")));
    assert_other_exposure(EXIF(TEXT(0x132, "2024:01:01 01:00:00")), EXIF(TEXT(0x132, "2024:01:01 02:00:00")));
    assert_other_exposure(EXIF(TEXT(0xa431, "A1")), EXIF(TEXT(0xa431, "A2")));
    assert_other_exposure(EXIF(NUMBERS(0x9211, LONG, 1, 7)), EXIF(NUMBERS(0x9211, LONG, 1, 8)));
#define ID(digit) TEXT(0xa420, "0123456789abcdef0123456789abcde" digit)
    assert_other_exposure(EXIF(ID("1")), EXIF(ID("2")));
    assert_same_exposure(EXIF(ID("1")), EXIF(ID("2"), TEXT(0x131, "Picasa")));
    assert_same_exposure(EXIF(ID("1")), EXIF(TEXT(0xa420, "F12QSJA00SM")));
}

static struct buffer with_second_picture(uint8_t kind, uint64_t seed)
{
    struct buffer second = jpeg_of_scene(seed, 8, 8, (struct jpeg_style){0}), index = {0};
    put(&index, SPAN_OF("MPF\0MM\0*\0\0\0\x08\0\1\xb0\2\0\7\0\0\0\x10\0\0\0\x1a\0\0\0\0"));
    put_number(&index, (uint32_t)kind << 16 | 1, 4, false);
    put_number(&index, second.size, 4, false);
    put(&index, SPAN_OF("\0\0\0\0\0\0\0\0"));
    const struct buffer jpeg =
        followed_by(with_segment(bare(), 0xe2, span_of_buffer(&index)), span_of_buffer(&second));
    buffer_release(&second);
    buffer_release(&index);
    return jpeg;
}

static void what_follows_a_jpeg_counts_unless_it_is_a_preview(void **state)
{
    assert_poorer(bare(),
                  followed_by(bare(), SPAN_OF("\0\0\0\x10"
                                              "ftypmp42 a video")),
                  LACKS_MEDIA);
    assert_alike(bare(), with_second_picture(1, 2));
    assert_poorer(bare(), with_second_picture(2, 2), LACKS_MEDIA);
    assert_unlike(with_second_picture(0, 2), with_second_picture(0, 3), LACKS_MEDIA);
}

/* Only the header's depth and colour type, and one more chunk, since no pixels are read. */
static struct buffer png(uint8_t depth, uint8_t colour, const char *type, struct span data)
{
    struct buffer file = {0};
    put(&file, SPAN_OF("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1"));
    put(&file, (struct span){(uint8_t[9]){depth, colour}, 9});
    put_number(&file, data.size, 4, false);
    put(&file, span_of_text(type));
    put(&file, data);
    return followed_by(file, SPAN_OF("\0\0\0\0\0\0\0\0IEND\xae\x42\x60\x82"));
}

#define PNG(type, data) png(8, 2, type, SPAN_OF(data))
#define WEBP(size, chunks) followed_by((struct buffer){0}, SPAN_OF("RIFF" size "\0\0\0WEBP" chunks))

static void chunks_are_read(void **state)
{
    uint8_t packed[64] = "Comment";
    uLongf size = sizeof packed - 9;
    assert_int_equal(compress(packed + 9, &size, (const uint8_t *)"At sea", 6), Z_OK);
    assert_alike(COMMENT("At sea"), png(8, 2, "zTXt", (struct span){packed, 9 + size}));
    assert_alike(bare(), PNG("tEXt", "date:create\0002024-01-01"));
    assert_alike(EXIF(TEXT(0x110, "A camera")), PNG("tEXt", "exif:Model\0A camera"));
    assert_poorer(bare(), PNG("tEXt", "parameters\0a prompt"), LACKS_METADATA);
    assert_poorer(bare(), PNG("fdAT", "a frame"), LACKS_MEDIA);
#ifdef STIPPLE_WEBP_LIBRARY
    assert_alike(bare(), WEBP("\x0e", "ANMF\2\0\0\0ab"));
    assert_poorer(bare(), WEBP("\x18", "ANMF\2\0\0\0abANMF\2\0\0\0cd"), LACKS_MEDIA);
#endif
}

static struct buffer with_profile(cmsHPROFILE profile)
{
    uint8_t payload[2048] = "ICC_PROFILE\0\1\1";
    cmsUInt32Number size = sizeof payload - 14;
    assert_true(cmsSaveProfileToMem(profile, payload + 14, &size));
    cmsCloseProfile(profile);
    return with_segment(bare(), 0xe2, (struct span){payload, 14 + size});
}

static struct buffer in_display_p3(void)
{
    cmsToneCurve *curve = cmsBuildGamma(NULL, 2.2);
    const cmsCIExyYTRIPLE primaries = {{0.68, 0.32, 1}, {0.265, 0.69, 1}, {0.15, 0.06, 1}};
    const struct buffer jpeg = with_profile(cmsCreateRGBProfile(&(cmsCIExyY){0.3127, 0.329, 1}, &primaries,
                                                                (cmsToneCurve *[]){curve, curve, curve}));
    cmsFreeToneCurve(curve);
    return jpeg;
}

static void depth_is_bits_inks_transparency_and_gamut(void **state)
{
    assert_poorer(bare(), png(16, 2, "IDAT", SPAN_OF("")), LACKS_DEPTH);
    assert_poorer(bare(), png(8, 6, "IDAT", SPAN_OF("")), LACKS_DEPTH);
    assert_poorer(bare(), jpeg_of_scene(1, 16, 16, (struct jpeg_style){.cmyk = true}), LACKS_DEPTH);
    assert_alike(bare(), png(1, 0, "IDAT", SPAN_OF("")));
    assert_alike(bare(), with_profile(cmsCreate_sRGBProfile()));
    assert_poorer(bare(), in_display_p3(), LACKS_DEPTH);
    assert_alike(in_display_p3(), PNG("cICP", "\x0c\x0d\0\1"));
    assert_unlike(in_display_p3(), PNG("cICP", "\x09\x0d\0\1"), LACKS_DEPTH);
}

#ifdef STIPPLE_HEIF_LIBRARY
/* Two pictures, of which the second refers to the first as `reference`, and the first has `bits` a sample. */
#define HEIF(reference, bits)                                                                                \
    followed_by((struct buffer){0},                                                                          \
                SPAN_OF("\0\0\0\014ftypheic\0\0\0\0meta\0\0\0\0\0\0\0\016pitm\0\0\0\0\0\1"                   \
                        "\0\0\0\066iinf\0\0\0\0\0\2\0\0\0\024infe\2\0\0\0\0\1\0\0hvc1"                       \
                        "\0\0\0\024infe\2\0\0\0\0\2\0\0hvc1"                                                 \
                        "\0\0\0\032iref\0\0\0\0\0\0\0\016" reference "\0\2\0\1\0\1"                          \
                        "\0\0\0\062iprp\0\0\0\026ipco\0\0\0\016pixi\0\0\0\0\1" bits                          \
                        "\0\0\0\024ipma\0\0\0\0\0\0\0\1\0\1\1\1"                                             \
                        "\0\0\0\036iloc\0\0\0\0\x44\0\0\1\0\2\0\0\0\1\0\0\0\4\0\0\0\4"))

static void heif_items_count_unless_they_are_thumbnails(void **state)
{
    assert_alike(bare(), HEIF("thmb", "\10"));
    assert_poorer(bare(), HEIF("thmb", "\12"), LACKS_DEPTH);
    assert_poorer(bare(), HEIF("auxl", "\10"), LACKS_MEDIA);
    assert_poorer(bare(), HEIF("none", "\10"), LACKS_MEDIA);
}
#endif

static void a_damaged_file_holds_itself(void **state)
{
    struct buffer files[] = {
        placed(),        noted("Canon", 5, "Ann Lee", 1), FACES("Ann", "Bo"),
        in_display_p3(), with_second_picture(2, 2),       PNG("tEXt", "exif:FNumber\00028/10")};
    struct random random = {1};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        for (int round = 0; round < 500; round++) {
            struct buffer damaged = followed_by((struct buffer){0}, span_of_buffer(&files[i]));
            for (int change = 0; change < 3; change++)
                damaged.bytes[4 + random_below(&random, size_min(damaged.size, 600) - 4)] =
                    random_below(&random, 256);
            const struct buffer copy = followed_by((struct buffer){0}, span_of_buffer(&damaged));
            assert_alike(copy, damaged);
        }
        buffer_release(&files[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(traces_of_saving_do_not_count),
        cmocka_unit_test(all_else_counts),
        cmocka_unit_test(a_tag_is_held_in_any_place_and_spelling),
        cmocka_unit_test(positions_are_compared_as_numbers),
        cmocka_unit_test(structures_keep_their_fields_together),
        cmocka_unit_test(a_maker_note_may_move),
        cmocka_unit_test(what_is_broken_is_held_by_the_same_bytes),
        cmocka_unit_test(exposures_are_told_apart),
        cmocka_unit_test(what_follows_a_jpeg_counts_unless_it_is_a_preview),
        cmocka_unit_test(chunks_are_read),
        cmocka_unit_test(depth_is_bits_inks_transparency_and_gamut),
#ifdef STIPPLE_HEIF_LIBRARY
        cmocka_unit_test(heif_items_count_unless_they_are_thumbnails),
#endif
        cmocka_unit_test(a_damaged_file_holds_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
