/* Every kind of PNG, with transparency, metadata and damage. */
#include "base/memory.h"
#include "decoding.h"

#include <png.h>
#include <zlib.h>

struct png_kind {
    int colour;
    int depth;
    bool interlaced;
};

static void collect(png_structp png, png_bytep bytes, size_t size)
{
    assert_ok(buffer_append(png_get_io_ptr(png), bytes, size, NULL));
}

/* Each sample of a row is a level from 0 to 255, and the palette runs through the greys. */
static struct buffer write_png(struct png_kind kind, uint32_t width, uint32_t height, const uint8_t *levels,
                               size_t stride)
{
    struct buffer file = {0};
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, &file, collect, NULL);
    png_set_filter(png, 0, PNG_FILTER_NONE);
    png_set_compression_level(png, 1);
    png_set_IHDR(png, info, width, height, kind.depth, kind.colour, kind.interlaced, 0, 0);
    png_set_gAMA(png, info, 1.0); /* which is to be ignored */
    const int most = (1 << (kind.depth < 8 ? kind.depth : 8)) - 1;
    png_color palette[256];
    for (int i = 0; i <= most; i++)
        memset(&palette[i], i * 255 / most, sizeof palette[i]);
    if (kind.colour == PNG_COLOR_TYPE_PALETTE)
        png_set_PLTE(png, info, palette, most + 1);
    png_write_info(png, info);
    png_set_packing(png);

    const size_t bytes = kind.depth == 16 ? 2 : 1, size = bytes * width * png_get_channels(png, info);
    uint8_t *row = malloc(size);
    assert_non_null(row);
    for (size_t y = 0, rows = (size_t)png_set_interlace_handling(png) * height; y < rows; y++) {
        for (size_t i = 0; (y == 0 || stride) && i < size; i++)
            row[i] = levels[y % height * stride + i / bytes] * most / 255;
        png_write_row(png, row);
    }
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    free(row);
    return file;
}

static void expect_pixels(struct png_kind kind)
{
    enum {
        WIDTH = 11,
        HEIGHT = 9
    };
    const size_t colours = kind.colour == PNG_COLOR_TYPE_RGB || kind.colour == PNG_COLOR_TYPE_RGBA ? 3 : 1;
    const size_t channels = colours + (kind.colour & PNG_COLOR_MASK_ALPHA ? 1 : 0);
    const int most = (1 << (kind.depth < 8 ? kind.depth : 8)) - 1;
    struct image noise = pictures_noise(kind.depth, 2 * WIDTH, HEIGHT);
    for (size_t i = 0; i < (size_t)2 * WIDTH * HEIGHT * 3; i++)
        noise.rgb[i] = (noise.rgb[i] & most) * 255 / most;
    struct buffer file = write_png(kind, WIDTH, HEIGHT, noise.rgb, WIDTH * channels);
    struct picture picture = decoded(file, SQUARE_SIDE);
    assert_true(picture.image.width == WIDTH && picture.image.height == HEIGHT);
    for (size_t i = 0; i < (size_t)WIDTH * HEIGHT * 3; i++) {
        const uint8_t *pixel = noise.rgb + i / 3 * channels;
        const double cover = channels > colours ? pixel[colours] / 255.0 : 1;
        assert_near(picture.image.rgb[i], pixel[i % colours] * cover + 255 * (1 - cover), 0.5);
    }
    image_release(&picture.image);
    buffer_release(&file);
    image_release(&noise);
}

static void every_colour_type_and_depth_keeps_its_levels(void **state)
{
    for (int interlaced = 0; interlaced < 2; interlaced++)
        for (int depth = 1; depth <= 16; depth *= 2) {
            expect_pixels((struct png_kind){PNG_COLOR_TYPE_GRAY, depth, interlaced});
            if (depth <= 8)
                expect_pixels((struct png_kind){PNG_COLOR_TYPE_PALETTE, depth, interlaced});
            for (int colour = PNG_COLOR_TYPE_RGB; depth >= 8 && colour <= PNG_COLOR_TYPE_RGBA; colour += 2)
                expect_pixels((struct png_kind){colour, depth, interlaced});
        }
}

/* Four pixels of `ink`, of which those in `drawn` are opaque and the others hide the colour `hidden`. */
static struct buffer drawing(uint8_t ink, unsigned drawn, uint8_t hidden)
{
    uint8_t levels[8];
    for (size_t i = 0; i < 4; i++) {
        levels[2 * i] = drawn >> i & 1 ? ink : hidden;
        levels[2 * i + 1] = drawn >> i & 1 ? 255 : 0;
    }
    return write_png((struct png_kind){PNG_COLOR_TYPE_GRAY_ALPHA, 8, false}, 2, 2, levels, 4);
}

static void drawings_on_transparency_show_in_black_or_white(void **state)
{
    for (int ink = 0; ink <= 255; ink += 255) {
        struct buffer files[] = {drawing(ink, 3, ink), drawing(ink, 3, 99), drawing(ink, 5, ink)};
        assert_near(square_difference(files[0], files[1]), 0, 0);
        assert_true(square_difference(files[0], files[2]) > 100);
        for (size_t i = 0; i < COUNT_OF(files); i++)
            buffer_release(&files[i]);
    }
}

static void expect_size(uint32_t width, uint32_t height, uint32_t small_width, uint32_t small_height,
                        bool interlaced)
{
    struct image grey = pictures_plain(77, 77, 77, width, 1);
    struct buffer file =
        write_png((struct png_kind){PNG_COLOR_TYPE_GRAY, 8, interlaced}, width, height, grey.rgb, 0);
    struct image expected = pictures_plain(77, 77, 77, small_width, small_height);
    struct picture picture = decoded(file, SQUARE_SIDE);
    assert_true(picture.width == width && picture.height == height);
    assert_near(pictures_difference(&picture.image, &expected), 0, 0);
    image_release(&picture.image);
    image_release(&expected);
    buffer_release(&file);
    image_release(&grey);
}

static void odd_sizes_decode(void **state)
{
    expect_size(1, 1, 1, 1, false);
    expect_size(1, 5000, 1, 5000, true);
    expect_size(100000, 2, SQUARE_SIDE * CODEC_LONGEST_SHAPE, 2, false);
    expect_size(5000, 5001, SQUARE_SIDE, SQUARE_SIDE, true); /* too large to hold whole */
}

static void put_big_endian(uint8_t *bytes, uint32_t value)
{
    memcpy(bytes, &(uint32_t){__builtin_bswap32(value)}, 4);
}

static void damage_and_huge_headers_are_refused(void **state)
{
    struct image image = pictures_scene(1, 20, 20);
    struct buffer file = pictures_png(&image);
    const size_t without_end = file.size - 12;
    for (size_t size = 4; size < without_end; size++)
        expect_refusal(start_of(file, size), STIPPLE_DAMAGED, "truncated");
    assert_near(square_difference(file, start_of(file, without_end)), 0, 0);
    for (size_t at = without_end - 100; at < without_end; at++) {
        file.bytes[at] ^= 4;
        expect_refusal(file, STIPPLE_DAMAGED, "damaged PNG");
        file.bytes[at] ^= 4;
    }

    put_big_endian(file.bytes + 16, 60000);
    put_big_endian(file.bytes + 20, 60000);
    put_big_endian(file.bytes + 29, crc32(0, file.bytes + 12, 17));
    expect_refusal(file, STIPPLE_TOO_LARGE, "500 megapixels");
    file.bytes[1] = 'Q';
    expect_refusal(file, STIPPLE_DAMAGED, "damaged PNG");
    buffer_release(&file);
    image_release(&image);
}

/* Puts a chunk after the pixels. `start` begins with its type, and `packed` is compressed after it. */
static void add_chunk(struct buffer *file, const char *start, size_t start_size, const char *packed)
{
    uint8_t chunk[1024], end[12];
    uLongf packed_size = packed ? sizeof chunk / 2 : 0;
    memcpy(chunk + 4, start, start_size);
    if (packed)
        assert_int_equal(
            compress(chunk + 4 + start_size, &packed_size, (const Bytef *)packed, strlen(packed)), Z_OK);
    const size_t size = start_size + packed_size;
    put_big_endian(chunk, size - 4);
    put_big_endian(chunk + 4 + size, crc32(0, chunk + 4, size));
    file->size -= sizeof end;
    memcpy(end, file->bytes + file->size, sizeof end);
    assert_ok(buffer_append(file, chunk, size + 8, NULL));
    assert_ok(buffer_append(file, end, sizeof end, NULL));
}

#define ADD_CHUNK(file, start, packed) add_chunk(file, start, sizeof(start) - 1, packed)

static void metadata_after_the_pixels_is_found(void **state)
{
    struct image image = pictures_scene(1, 30, 20);
    struct buffer plain = pictures_png(&image), file = pictures_png(&image);
    ADD_CHUNK(&file, "iTXtXML:com.adobe.xmp\0\1\0en\0\0",
              "<subject xmlns='http://purl.org/dc/elements/1.1/'>boat</subject>");
    ADD_CHUNK(&file, "zTXtRaw profile type iptc\0\0", "\niptc\n       8\n1c021900\n03736561\n");
    assert_true(same_hash(plain, file));
    struct metadata metadata;
    assert_ok(codec_read_metadata(file.bytes, file.size, &metadata, NULL));
    assert_true(metadata.xmp_keywords.count == 1 && metadata.iptc_keywords.count == 1);
    assert_string_equal(metadata.xmp_keywords.items[0], "boat");
    assert_string_equal(metadata.iptc_keywords.items[0], "sea");

    ADD_CHUNK(&file, "eXIfII*\0\x08\0\0\0\1\0\x12\x01\3\0\1\0\0\0\6\0\0\0\0\0\0\0", NULL);
    struct picture picture = decoded(file, SQUARE_SIDE);
    assert_true(picture.width == 20 && picture.height == 30);
    assert_false(same_hash(plain, file));
    image_release(&picture.image);
    metadata_release(&metadata);
    buffer_release(&file);
    buffer_release(&plain);
    image_release(&image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_colour_type_and_depth_keeps_its_levels),
        cmocka_unit_test(drawings_on_transparency_show_in_black_or_white),
        cmocka_unit_test(odd_sizes_decode),
        cmocka_unit_test(damage_and_huge_headers_are_refused),
        cmocka_unit_test(metadata_after_the_pixels_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
