/* The inside of a describer, and what the catalogue keeps of a new image. */
#ifndef STIPPLE_DESCRIPTORS_DESCRIBER_H
#define STIPPLE_DESCRIPTORS_DESCRIBER_H

#include "db/images.h"
#include "descriptors/kinds.h"

struct stipple_describer {
    stipple_catalogue *catalogue; /* may be NULL */
    struct kind kind;             /* for a describer of new images, only its size and is_computed are set */
    struct descriptor_input input;
    size_t batch_size, scratch_size;
    struct catalogue_cache registry; /* holds the descriptors open if there is no catalogue to do so */

    /* None unless the kind is computed. */
    struct open_part {
        struct kind_part part;
        void *state;
    } * parts;
    size_t part_count;
};

/*
 * Whether the descriptor takes a picture as a scan decodes it. Any other needs a decoding of its own, so
 * kinds_complete makes its vectors afterwards.
 */
static inline bool takes_scanned_pictures(const struct descriptor *descriptor)
{
    return descriptor->input.side == SQUARE_SIDE && descriptor->input.fit == FIT_STRETCH;
}

/*
 * Makes the kinds that an image is given as it is added: of those that take scanned pictures, the ones that
 * are always stored, and the learnt ones that will not be learnt again. Call kinds_prepare first.
 */
stipple_status describer_for_new_images(stipple_catalogue *catalogue, stipple_describer **describer,
                                        stipple_error *error);

/* Creates `square`. */
stipple_status describer_fit(struct descriptor_input input, const struct image *image, struct image *square,
                             stipple_error *error);

/* These take images of any size, up to batch_size in a batch. Safe on several threads at once. */
stipple_status describer_describe(const stipple_describer *describer, const struct image *image, void *vector,
                                  stipple_error *error);
stipple_status describer_describe_batch(const stipple_describer *describer, const struct image *images,
                                        size_t count, void *vectors, stipple_error *error);

/* Start from a zeroed struct, and set the row's hash and `is_frame`. */
struct described_image {
    bool is_frame; /* of a camera that was shown something */
    struct image_row row;
    struct buffer vector;
    struct buffer thumbnail;
    struct buffer keypoints;
};

/* `describer` is from describer_for_new_images, and the picture has DETAIL_TO_STORE. */
stipple_status described_image_make(const stipple_describer *describer, const struct picture *picture,
                                    struct described_image *described, stipple_error *error);

/* Adds the image, unless one with its hash is there already. `is_new` may be NULL. */
stipple_status described_image_store(const stipple_describer *describer,
                                     const struct described_image *described, int64_t *image_id, bool *is_new,
                                     stipple_error *error);

void described_image_release(struct described_image *described);

#endif
