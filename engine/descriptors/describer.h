/* The inside of a describer, and what the catalogue keeps of a new image. */
#ifndef STIPPLE_DESCRIPTORS_DESCRIBER_H
#define STIPPLE_DESCRIPTORS_DESCRIBER_H

#include "db/images.h"
#include "descriptors/kinds.h"

struct stipple_describer {
    stipple_catalogue *catalogue; /* may be NULL */
    struct kind kind;
    void *learnt[KIND_MOST_PARTS]; /* for each part, or NULL */
};

/* Describes an image of any size. Safe on several threads at once. */
stipple_status describer_describe(const stipple_describer *describer, const struct image *image, void *vector,
                                  stipple_error *error);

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
