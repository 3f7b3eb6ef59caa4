/* Learning from, and describing, the images that a catalogue already has. */
#ifndef STIPPLE_CATALOGUE_REDESCRIBE_H
#define STIPPLE_CATALOGUE_REDESCRIBE_H

#include "catalogue/describer.h"

/* Lets a descriptor learn from a bounded sample of the thumbnails. */
stipple_status redescribe_learn(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                                void *learnt, stipple_error *error);

/*
 * Describes each image from its original, or else its thumbnail, and stores the vectors in batches. An image
 * with neither is passed over, unless `needs_all`.
 */
stipple_status redescribe_images(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                                 const struct id_list *ids, bool needs_all, stipple_error *error);

#endif
