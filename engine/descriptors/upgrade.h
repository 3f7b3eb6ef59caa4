/* Vectors that are made again: those that an upgrade stages, and provisional ones. */
#ifndef STIPPLE_DESCRIPTORS_UPGRADE_H
#define STIPPLE_DESCRIPTORS_UPGRADE_H

#include "descriptors/kinds.h"

/* Staged vectors are in a temporary table, so writing them keeps no other program waiting. */
stipple_status store_staging_begin(struct store *store, stipple_error *error);
void store_staging_end(struct store *store);

stipple_status store_stage_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                  const uint8_t hash[CODEC_HASH_SIZE], const void *vector,
                                  bool is_provisional, stipple_error *error);

/* Drops those whose id has come to be another image's, as it can when a backup is restored. */
stipple_status store_unstage_strangers(struct store *store, stipple_error *error);

/* Appends the images that have a vector of that kind in the catalogue, and none staged. */
stipple_status store_list_unstaged(struct store *store, int64_t kind_id, struct id_list *ids,
                                   stipple_error *error);

/* Gives the catalogue a kind's staged vectors, in place of its own. Needs a transaction. */
stipple_status store_swap_staged(struct store *store, int64_t kind_id, stipple_error *error);

/* Stores a vector, unless its image is gone. One that was made from a thumbnail is provisional. */
stipple_status store_put_remade(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                const void *vector, bool is_provisional, stipple_error *error);

stipple_status provisional_mark(struct store *store, int64_t kind_id, int64_t image_id, stipple_error *error);
stipple_status provisional_unmark(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                  stipple_error *error);

/* Records that the images which lack a kind are owed it, so that the debt outlasts an interruption. */
stipple_status store_owe_vectors(struct store *store, int64_t kind_id, stipple_error *error);

/* A vector is due if it is owed, or is provisional and its original may be back. The lists are of images. */
stipple_status store_has_due(struct store *store, int64_t kind_id, bool *has_any, stipple_error *error);
stipple_status store_list_due(struct store *store, int64_t kind_id, struct id_list *ids,
                              stipple_error *error);
stipple_status store_list_owed(struct store *store, int64_t kind_id, struct id_list *ids,
                               stipple_error *error);

/* Those that have no file present are not due again until they do. Needs a transaction. */
stipple_status store_defer_absent(struct store *store, int64_t kind_id, stipple_error *error);

#endif
