/* Data augmentation: altered copies of pictures, which show training how an object looks when it is met
 * again. */
#ifndef STIPPLE_CLASSIFY_EXAMPLES_AUGMENT_H
#define STIPPLE_CLASSIFY_EXAMPLES_AUGMENT_H

#include "image/image.h"

/*
 * Creates a copy that is relit, rotated, reframed or made to look like a camera frame, already squeezed into
 * the descriptors' square. Consecutive seeds take turns at those kinds of change.
 */
stipple_status augment_image(const struct image *image, uint64_t seed, struct image *augmented,
                             stipple_error *error);

#endif
