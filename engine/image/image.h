/* Pixels in memory. */
#ifndef STIPPLE_IMAGE_H
#define STIPPLE_IMAGE_H

#include "common/error.h"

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

#endif
