/* A looser test than same_picture, for a picture that has taken another's place in the same file. */
#ifndef STIPPLE_ALIGN_RESEMBLANCE_H
#define STIPPLE_ALIGN_RESEMBLANCE_H

#include "image/image.h"

#include <stdbool.h>

/* Whether most of two thumbnails' detail coincides, once one is straightened, trimmed and toned as the other.
 */
stipple_status resembles_edit(const struct image *a, const struct image *b, bool *resembles,
                              stipple_error *error);

#endif
