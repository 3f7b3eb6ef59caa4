/* Learning from, and describing, the images that a catalogue already has. */
#ifndef STIPPLE_DESCRIPTORS_REDESCRIBE_H
#define STIPPLE_DESCRIPTORS_REDESCRIBE_H

#include "codec/codec.h"
#include "descriptors/describer.h"

/* Lets a descriptor learn from a bounded sample of the thumbnails, of which there are `picture_count`. */
stipple_status redescribe_learn(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                                void *vocabulary, size_t *picture_count, stipple_error *error);

/* What becomes of an image whose original cannot be read. */
enum fallback {
    PASS_OVER,
    THUMBNAIL_OR_PASS_OVER,
    THUMBNAIL_OR_FAIL
};

/* Describes images from their originals, and stores the vectors in batches, or stages those of an upgrade. */
stipple_status redescribe_images(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                                 const struct id_list *ids, enum fallback fallback, stipple_error *error);

/*
 * Gives pictures the sharpness and keypoints that they lack, from one reading of each original, or else from
 * its thumbnail. What is stored stays if it is stopped. With none lacking, it writes nothing and takes
 * constant time.
 */
stipple_status redescribe_unmeasured(stipple_catalogue *catalogue, stipple_error *error);

/* Makes again those that came from a thumbnail, where the original can now be read. */
stipple_status redescribe_provisional(stipple_catalogue *catalogue, stipple_error *error);

/* False if there is none to be read, or if the file has changed since it was indexed. */
bool redescribe_read_original(const struct image_source *source, uint32_t short_side, enum detail detail,
                              struct picture *picture);

#endif
