/* Pixels in memory: creating, cropping, orienting, resizing and augmenting them. */
#ifndef STIPPLE_IMAGE_H
#define STIPPLE_IMAGE_H

#include "common/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Descriptors see every picture squeezed into a square of this side. */
#define SQUARE_SIDE 128

/* 8-bit sRGB, three bytes a pixel, rows packed from the top. Owns its pixels; a zeroed struct is empty. */
struct image {
    uint32_t width;
    uint32_t height;
    uint8_t *rgb;
};

/* The pixels are left unset. */
stipple_status image_create(struct image *image, uint32_t width, uint32_t height, stipple_error *error);
void image_release(struct image *image);

/* Creates `resized`, larger or smaller, with the same bytes on every CPU. */
stipple_status image_resize(const struct image *image, uint32_t width, uint32_t height, struct image *resized,
                            stipple_error *error);

/* Creates `cropped` from a rectangle, which must lie inside the image and hold a pixel. */
stipple_status image_crop(const struct image *image, uint32_t left, uint32_t top, uint32_t width,
                          uint32_t height, struct image *cropped, stipple_error *error);

/* What is to be done to stored pixels to show them. The values are EXIF's, and turns are clockwise. */
enum orientation {
    ORIENTATION_UPRIGHT = 1,
    ORIENTATION_MIRROR,
    ORIENTATION_TURN_180,
    ORIENTATION_FLIP,
    ORIENTATION_TRANSPOSE, /* this and those after it swap width and height */
    ORIENTATION_TURN_90,
    ORIENTATION_TRANSVERSE,
    ORIENTATION_TURN_270
};

/* Creates `oriented`. */
stipple_status image_orient(const struct image *image, enum orientation orientation, struct image *oriented,
                            stipple_error *error);

/* Output i is made from counts[i] inputs from firsts[i] on, with the weights at i * taps. */
struct resize_filter {
    size_t taps;
    uint32_t *firsts;
    uint32_t *counts;
    int16_t *weights;
    bool is_copy;
};

/*
 * Resizes an image that arrives row by row, holding only the rows that one output row needs. A zeroed struct
 * is empty.
 */
struct resizer {
    struct image image; /* complete once every row is in */
    struct resize_filter across;
    struct resize_filter down;
    size_t row_size;
    const uint8_t *source; /* row y is at y % source_rows */
    size_t source_rows;
    size_t source_stride;
    uint8_t *ring;
    const uint8_t **tapped_rows;
    uint8_t *blended_row;
    uint32_t rows_in;
    uint32_t rows_out;
};

/*
 * The rows will show an original that has already been shrunk by the whole number `reduction`, with its sides
 * rounded up, so that their last pixels may lie partly outside it. Release the resizer even after a failure.
 */
stipple_status resizer_start(struct resizer *resizer, uint32_t original_width, uint32_t original_height,
                             uint32_t reduction, uint32_t width, uint32_t height, stipple_error *error);

/* Where the next row of RGB pixels is to be written, before a call to resizer_push_row. */
uint8_t *resizer_next_row(struct resizer *resizer);
void resizer_push_row(struct resizer *resizer);

struct image resizer_take_image(struct resizer *resizer);
void resizer_release(struct resizer *resizer);

struct random;

/*
 * Augmentation: creates a random square as a camera might give of the object in a photo. It is smaller and
 * noisier, and if the photo's backdrop is plain, the object is cut out of it as roughly as segmentation does.
 */
stipple_status camera_augment(const struct image *photo, const uint8_t backdrop[3], struct random *random,
                              struct image *square, stipple_error *error);

#endif
