/* Rehearsing, for training, what a camera and the cutting out of objects do to a picture. */
#ifndef STIPPLE_IMAGE_CAMERA_AUGMENT_H
#define STIPPLE_IMAGE_CAMERA_AUGMENT_H

#include "base/random.h"
#include "image/image.h"

/*
 * Creates one of the many squares that a camera might give of the object in a photo: smaller, noisier, and if
 * the photo's backdrop is plain, cut out of it, as roughly as real outlines are.
 */
stipple_status camera_augment(const struct image *photo, const uint8_t backdrop[3], struct random *random,
                              struct image *square, stipple_error *error);

#endif
