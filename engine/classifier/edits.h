/* Altered copies of pictures, which show training how an object looks when it is met again. */
#ifndef STIPPLE_CLASSIFIER_EDITS_H
#define STIPPLE_CLASSIFIER_EDITS_H

#include "image/image.h"

/* Creates a copy that is turned, lit otherwise or framed otherwise, as the seed decides. */
stipple_status edit_image(const struct image *image, uint64_t seed, struct image *edited,
                          stipple_error *error);

#endif
