/* Vectors that are made again: those that an upgrade stages, and provisional ones. */
#ifndef STIPPLE_DESCRIPTORS_UPGRADE_H
#define STIPPLE_DESCRIPTORS_UPGRADE_H

#include "descriptors/kinds.h"

/* Keeps a vector aside until the upgrade in progress ends. */
stipple_status store_stage_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                  const uint8_t hash[CODEC_HASH_SIZE], const void *vector,
                                  bool is_provisional, stipple_error *error);

/* Stores a vector, unless its image is gone. One that was made from a thumbnail is provisional. */
stipple_status store_put_remade(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                const void *vector, bool is_provisional, stipple_error *error);

stipple_status provisional_mark(struct store *store, int64_t kind_id, int64_t image_id, stipple_error *error);

/* Marks the images that lack a kind as owed a vector, so that if this run stops, a scan makes it. */
stipple_status store_owe_vectors(struct store *store, int64_t kind_id, stipple_error *error);

#endif
