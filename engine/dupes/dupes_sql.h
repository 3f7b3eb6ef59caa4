/* What the search for copies reads, and the decisions that people make. */
#ifndef STIPPLE_DUPES_DUPES_SQL_H
#define STIPPLE_DUPES_DUPES_SQL_H

#include "base/memory.h"
#include "codec/codec.h"
#include "db/store.h"
#include "dupes/compare/candidates.h"

#include <stipple/dupes.h>

/* Appends the images that have several files, in rising order. */
stipple_status store_list_shared_images(struct store *store, struct id_list *ids, stipple_error *error);

/* From here on, missing files, camera frames and imported vectors are left out. */

typedef stipple_status described_visitor(void *context, const struct image_facts *facts, const int8_t *vector,
                                         stipple_error *error);

/* Visits the images that have a default descriptor of at least `length` values, in rising order. */
stipple_status store_visit_described(struct store *store, size_t length, described_visitor *visit,
                                     void *context, stipple_error *error);

struct copy_row {
    int64_t file_id;
    const char *path; /* borrowed */
    uint32_t width;
    uint32_t height;
    uint64_t bytes;
    int64_t modified;
    int64_t keeper_id; /* its own id if a person chose it, or that of the file it was given up for; else 0 */
    bool is_taken_out;
    const uint8_t *hash; /* its image's, borrowed; NULL if that is damaged */
    bool is_raw;
    bool is_beside_raw; /* a RAW's path is the same up to the last dot */
};

typedef stipple_status copy_visitor(void *context, const struct copy_row *row, stipple_error *error);
stipple_status store_visit_copies(struct store *store, int64_t image_id, copy_visitor *visit, void *context,
                                  stipple_error *error);

typedef stipple_status decision_visitor(void *context, int64_t decision, int64_t image_id,
                                        stipple_error *error);
stipple_status store_visit_decisions(struct store *store, decision_visitor *visit, void *context,
                                     stipple_error *error);

/* Call it in a transaction. STIPPLE_NOT_FOUND if there is no such image. */
stipple_status store_add_decision(struct store *store, const struct id_list *images, stipple_error *error);

/* With a `keeper_id` of 0, takes the file out of its group. */
stipple_status store_put_choice(struct store *store, int64_t file_id, int64_t keeper_id,
                                stipple_error *error);

/* Whether a person's decisions, as they are now, keep a file from being the spare of another. */
stipple_status store_is_ruled_out(struct store *store, int64_t spare_id, int64_t keeper_id, bool is_given_up,
                                  bool *is_ruled_out, stipple_error *error);

stipple_status store_list_decisions(struct store *store, stipple_decision_visitor *visit, void *context,
                                    stipple_error *error);

/* Appends a photo's labels, in order. */
stipple_status store_list_labels_of(struct store *store, int64_t file_id, struct text_list *labels,
                                    stipple_error *error);

/* Replaces those that are stored. Call it in a transaction. */
stipple_status store_put_groups(struct store *store, const stipple_dupes *dupes, stipple_error *error);

stipple_status store_drop_decisions(struct store *store, int64_t image_id, stipple_error *error);

#endif
