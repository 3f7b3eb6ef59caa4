/* How sharp a picture is, by itself or beside another shot of its scene. The same on every CPU. */
#ifndef STIPPLE_IMAGE_SHARPNESS_H
#define STIPPLE_IMAGE_SHARPNESS_H

#include "image/motion.h"

#include <stddef.h>

enum {
    SHARPNESS_EQUAL = 65536,
    SHARPNESS_LEVELS = 6
};

/* 0 for a blank picture, and some thousands for a sharp one. Pictures must be of like size to be compared. */
int64_t sharpness_measure(const struct image *image);

/* Grey levels, each half the size of the one before. A zeroed struct is empty. */
struct pyramid {
    size_t count;
    struct shrunk_plane {
        int width;
        int height;
        int16_t *levels;
    } planes[SHARPNESS_LEVELS];
};

/* Release the pyramid even after a failure. */
stipple_status pyramid_make(const struct image *image, struct pyramid *pyramid, stipple_error *error);
void pyramid_release(struct pyramid *pyramid);

/*
 * The sharpness of `other` over that of `reference`, in units of SHARPNESS_EQUAL, or 0 if they have no detail
 * in common. They must be of one size, and `movement` leads from the reference to the other.
 */
int64_t sharpness_compare(const struct pyramid *reference, const struct pyramid *other,
                          const struct motion *movement);

#endif
