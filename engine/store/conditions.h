/* Writing conditions on the view `photos`. */
#ifndef STIPPLE_STORE_CONDITIONS_H
#define STIPPLE_STORE_CONDITIONS_H

#include "base/buffer.h"
#include "base/ids.h"

/* Appends, as a string, a condition for those images. `where`, unless NULL, must hold too, and be valid. */
stipple_status condition_for_images(const char *where, const struct id_list *images, struct buffer *condition,
                                    stipple_error *error);

#endif
