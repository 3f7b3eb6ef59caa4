/* Altered copies of pictures, which show training how an object looks when it is met again. */
#ifndef STIPPLE_CLASSIFY_EXAMPLES_AUGMENT_H
#define STIPPLE_CLASSIFY_EXAMPLES_AUGMENT_H

#include "image/image.h"

/*
 * Creates a copy that is lit otherwise, turned, framed otherwise or seen by a camera, already squeezed into
 * the descriptors' square. Consecutive seeds take turns at those kinds of edit.
 */
stipple_status edit_image(const struct image *image, uint64_t seed, struct image *edited,
                          stipple_error *error);

#endif
