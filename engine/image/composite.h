/* Setting an object on a dark square, so that it looks the same wherever it stood. */
#ifndef STIPPLE_IMAGE_COMPOSITE_H
#define STIPPLE_IMAGE_COMPOSITE_H

#include "image/mask.h"

/*
 * Creates `square`, SQUARE_SIDE a side, from the marked pixels, of which there must be some. The outline lies
 * over the image from (left, top) on, and is spoilt.
 */
stipple_status mount_object(const struct image *image, uint32_t left, uint32_t top, struct mask *outline,
                            struct image *square, stipple_error *error);

#endif
