/* Drawing seeded pictures and encoding them as files, for tests and benchmarks. */
#include "support/pictures.h"

#include "base/random.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

enum {
    SHAPES = 14
};

static size_t size_of(const struct image *image)
{
    return (size_t)image->width * image->height * 3;
}

struct image pictures_plain(uint8_t red, uint8_t green, uint8_t blue, uint32_t width, uint32_t height)
{
    struct image image;
    assert_ok(image_create(&image, width, height, NULL));
    for (size_t i = 0; i < size_of(&image); i += 3)
        memcpy(image.rgb + i, (uint8_t[]){red, green, blue}, 3);
    return image;
}

struct image pictures_noise(uint64_t seed, uint32_t width, uint32_t height)
{
    struct image image;
    assert_ok(image_create(&image, width, height, NULL));
    random_fill(&(struct random){seed}, image.rgb, size_of(&image));
    return image;
}

static void paint_shape(struct image *image, struct random *random)
{
    const double centre_x = random_unit(random) * image->width;
    const double centre_y = random_unit(random) * image->height;
    const double radius_x = (0.04 + 0.2 * random_unit(random)) * image->width;
    const double radius_y = (0.04 + 0.2 * random_unit(random)) * image->height;
    const bool is_round = random_below(random, 2);
    uint8_t colour[3];
    random_fill(random, colour, sizeof colour);
    for (size_t y = 0; y < image->height; y++) {
        const double down = ((double)y + 0.5 - centre_y) / radius_y;
        if (fabs(down) >= 1)
            continue;
        const double reach = radius_x * (is_round ? sqrt(1 - down * down) : 1);
        const long end = lround(fmin(centre_x + reach, image->width));
        for (long x = lround(fmax(centre_x - reach, 0)); x < end; x++)
            memcpy(image->rgb + (y * image->width + x) * 3, colour, 3);
    }
}

struct image pictures_scene(uint64_t seed, uint32_t width, uint32_t height)
{
    struct random random = {seed};
    struct image corners = pictures_noise(random_next(&random), 2, 2), image;
    assert_ok(image_resize(&corners, width, height, &image, NULL));
    image_release(&corners);
    for (int shape = 0; shape < SHAPES; shape++)
        paint_shape(&image, &random);
    return image;
}

static void apply_style(j_compress_ptr jpeg, struct jpeg_style style)
{
    static const jpeg_scan_info one_each[] = {
        {1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}};
    jpeg->input_components = style.cmyk ? 4 : 3;
    jpeg->in_color_space = style.cmyk ? JCS_CMYK : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, style.quality ? style.quality : 90, TRUE);
    jpeg->arith_code = style.arithmetic;
    jpeg->restart_in_rows = (int)style.restart_rows;
    if (style.grey)
        jpeg_set_colorspace(jpeg, JCS_GRAYSCALE);
    if (style.progressive)
        jpeg_simple_progression(jpeg);
    if (style.scan_a_component) {
        jpeg->scan_info = one_each;
        jpeg->num_scans = 3;
    }
}

struct buffer pictures_jpeg(const struct image *image, struct jpeg_style style)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    uint8_t *bytes = NULL, *inks = malloc((size_t)image->width * 4);
    unsigned long size = 0;
    assert_non_null(inks);
    memset(inks, 255, (size_t)image->width * 4); /* no black, in Adobe's inverted levels */
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &bytes, &size);
    jpeg.image_width = image->width;
    jpeg.image_height = image->height;
    apply_style(&jpeg, style);
    jpeg_start_compress(&jpeg, TRUE);
    for (size_t y = 0; y < image->height; y++) {
        uint8_t *row = image->rgb + y * image->width * 3;
        for (size_t x = 0; style.cmyk && x < image->width; x++)
            memcpy(inks + 4 * x, row + 3 * x, 3);
        jpeg_write_scanlines(&jpeg, style.cmyk ? &inks : &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    free(inks);

    struct buffer file = {bytes, size, size};
    if (style.orientation) {
        uint8_t exif[] = "Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0?\0\0\0\0\0";
        *(uint8_t *)memchr(exif, '?', sizeof exif) = style.orientation;
        pictures_add_segment(&file, 0xe1, exif, sizeof exif);
    }
    return file;
}

struct buffer pictures_png(const struct image *image)
{
    struct buffer file = {0};
    assert_ok(codec_encode_png(image, &file, NULL));
    return file;
}

void pictures_add_segment(struct buffer *jpeg, uint8_t marker, const void *payload, size_t size)
{
    const uint8_t header[] = {0xff, marker, (size + 2) >> 8, (size + 2) & 0xff};
    assert_ok(buffer_reserve(jpeg, sizeof header + size, NULL));
    memmove(jpeg->bytes + 2 + sizeof header + size, jpeg->bytes + 2, jpeg->size - 2);
    memcpy(jpeg->bytes + 2, header, sizeof header);
    memcpy(jpeg->bytes + 2 + sizeof header, payload, size);
    jpeg->size += sizeof header + size;
}

void pictures_save_scene(const char *path, uint64_t seed, uint32_t width, uint32_t height)
{
    struct image image = pictures_scene(seed, width, height);
    const char *suffix = strrchr(path, '.');
    struct buffer bytes = suffix && strcmp(suffix, ".png") == 0
                              ? pictures_png(&image)
                              : pictures_jpeg(&image, (struct jpeg_style){0});
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes.bytes, 1, bytes.size, file), bytes.size);
    assert_int_equal(fclose(file), 0);
    buffer_release(&bytes);
    image_release(&image);
}

double pictures_difference(const struct image *a, const struct image *b)
{
    assert_int_equal(a->width, b->width);
    assert_int_equal(a->height, b->height);
    double total = 0;
    for (size_t i = 0; i < size_of(a); i++)
        total += abs(a->rgb[i] - b->rgb[i]);
    return total / (double)size_of(a);
}
