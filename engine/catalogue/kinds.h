/* Which descriptors a name stands for, and keeping a catalogue's kinds complete. */
#ifndef STIPPLE_CATALOGUE_KINDS_H
#define STIPPLE_CATALOGUE_KINDS_H

#include "catalogue/catalogue.h"
#include "descriptors/descriptor.h"
#include "store/kinds.h"

#define KIND_MOST_PARTS 4

/* The kinds that every image is given as it is added. */
#define STANDARD_KINDS "sdpf2+sdpf"

/* One kind, or several whose vectors are joined end to end. */
struct kind {
    stipple_kind shape;
    size_t part_count;
    struct kind_part {
        struct stored_kind stored;           /* its id is 0 where there is no catalogue, or no row yet */
        const struct descriptor *descriptor; /* NULL for vectors made elsewhere */
        size_t offset;                       /* bytes into the joined vector */
    } parts[KIND_MOST_PARTS];
};

/* `name` NULL is the default kind. `catalogue` may be NULL. */
stipple_status kind_resolve(stipple_catalogue *catalogue, const char *name, struct kind *kind,
                            stipple_error *error);

/* An image's stored vector. STIPPLE_NOT_FOUND if it lacks any part. */
stipple_status kind_get_vector(stipple_catalogue *catalogue, const struct kind *kind, int64_t image_id,
                               void *vector, stipple_error *error);
stipple_status kind_put_vector(stipple_catalogue *catalogue, const struct kind *kind, int64_t image_id,
                               const void *vector, stipple_error *error);

/* Call before adding images: gives the catalogue the standard kinds. */
stipple_status kinds_prepare(stipple_catalogue *catalogue, stipple_error *error);

/* Call after adding images. `wanted`, which may be NULL, names a kind that every image is to have. */
stipple_status kinds_complete(stipple_catalogue *catalogue, const char *wanted, stipple_error *error);

#endif
