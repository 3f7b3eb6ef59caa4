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
struct described_image {
    struct image_row row;
    struct buffer vector;
    struct buffer thumbnail;
};

/* `describer` is of STANDARD_KINDS, and was made after kinds_prepare. */
stipple_status described_image_make(const stipple_describer *describer, const struct picture *picture,
                                    struct described_image *described, stipple_error *error);

/* Adds the image, unless one with its hash is there already. `is_new` may be NULL. */
stipple_status described_image_store(const stipple_describer *describer,
                                     const struct described_image *described, int64_t *image_id, bool *is_new,
                                     stipple_error *error);

void described_image_release(struct described_image *described);

#endif
