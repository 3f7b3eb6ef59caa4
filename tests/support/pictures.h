/* Generated pictures, and files of them. Each function fails the test if it cannot do its job. */
#ifndef STIPPLE_TEST_PICTURES_H
#define STIPPLE_TEST_PICTURES_H

#include "codec/codec.h"

/* Overlapping shapes on a gradient. A seed gives the same scene at every size. Release with image_release. */
struct image pictures_scene(uint64_t seed, uint32_t width, uint32_t height);
struct image pictures_noise(uint64_t seed, uint32_t width, uint32_t height);
struct image pictures_plain(uint8_t red, uint8_t green, uint8_t blue, uint32_t width, uint32_t height);

/* A zeroed struct asks for a baseline colour JPEG of quality 90. */
struct jpeg_style {
    int quality;
    bool progressive;
    bool arithmetic;
    bool scan_a_component; /* sequential, but not interleaved */
    bool grey;
    bool cmyk;
    unsigned restart_rows;
    enum orientation orientation; /* written as EXIF, with the pixels left as they are */
};

/* The bytes of a file. Release with buffer_release. */
struct buffer pictures_jpeg(const struct image *image, struct jpeg_style style);
struct buffer pictures_png(const struct image *image);

/* Puts a segment, such as 0xe1 for APP1, straight after a JPEG's start marker. */
void pictures_add_segment(struct buffer *jpeg, uint8_t marker, const void *payload, size_t size);

/* Writes a scene as PNG if the path ends in ".png", and otherwise as JPEG. */
void pictures_save_scene(const char *path, uint64_t seed, uint32_t width, uint32_t height);

/* The mean difference in levels between two images of one size. */
double pictures_difference(const struct image *a, const struct image *b);

#endif
