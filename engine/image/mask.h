/* Planes of 0 and 1 that mark part of a picture. */
#ifndef STIPPLE_IMAGE_MASK_H
#define STIPPLE_IMAGE_MASK_H

#include "image/image.h"

#include <stdbool.h>
#include <stddef.h>

/* `right` and `bottom` lie just outside it. */
struct box {
    uint32_t left, top, right, bottom;
};

static inline uint32_t box_width(struct box box)
{
    return box.right - box.left;
}

static inline uint32_t box_height(struct box box)
{
    return box.bottom - box.top;
}

/* The same part of a picture at another size, rounded outwards. */
struct box box_scale(struct box box, uint32_t width, uint32_t height, uint32_t new_width,
                     uint32_t new_height);

/* A zeroed struct is empty. */
struct mask {
    uint32_t width;
    uint32_t height;
    uint8_t *marks;
    uint8_t *scratch; /* working space, in the same block */
};

/* Nothing is marked at first. */
stipple_status mask_create(struct mask *mask, uint32_t width, uint32_t height, stipple_error *error);
void mask_release(struct mask *mask);

/* Puts in each place the number of marks in the 3x3 around it. The edges repeat outwards. */
void mask_count(struct mask *mask);

#define MASK_DILATE 1
#define MASK_MAJORITY 5
#define MASK_ERODE 9

/* Marks the places where at least `needed` of the 3x3 around are marked. */
void mask_vote(struct mask *mask, uint8_t needed);

/* Clears the border, so that erosion also works inwards from the edges of the picture. */
void mask_clear_edges(struct mask *mask);

/* Around all that is marked. Its width is 0 if nothing is. */
struct box mask_bounds(const struct mask *mask);

/* Keeps the largest component and those close to it, or nothing if that covers less than `least_area`. */
stipple_status mask_keep_largest(struct mask *mask, size_t least_area, stipple_error *error);

/* Marks whatever the marks cut off from the edges. */
stipple_status mask_fill_holes(struct mask *mask, stipple_error *error);

/*
 * Creates `square`, SQUARE_SIDE a side, from the marked pixels, of which there must be some. The outline lies
 * over the image from (left, top) on, and is overwritten.
 */
stipple_status mask_composite(const struct image *image, uint32_t left, uint32_t top, struct mask *outline,
                              struct image *square, stipple_error *error);

#endif
