/* What the catalogue keeps of a new image: worked out on any thread, then stored on the catalogue's. */
#ifndef STIPPLE_DESCRIPTORS_NEW_IMAGE_H
#define STIPPLE_DESCRIPTORS_NEW_IMAGE_H

#include "db/images.h"
#include "descriptors/describer.h"

/* Start from a zeroed struct, and set the row's hash. */
struct digest {
    struct image_row row;
    struct buffer vector;
    struct buffer thumbnail;
};

/* `describer` is of STANDARD_KINDS, and was made after kinds_prepare. */
stipple_status digest_picture(const stipple_describer *describer, const struct picture *picture,
                              struct digest *digest, stipple_error *error);

/* Adds the image, unless one with its hash is there already. `is_new` may be NULL. */
stipple_status digest_store(const stipple_describer *describer, const struct digest *digest,
                            int64_t *image_id, bool *is_new, stipple_error *error);

void digest_release(struct digest *digest);

#endif
