/* What models guessed about catalogued images. */
#ifndef STIPPLE_CLASSIFY_PREDICTIONS_SQL_H
#define STIPPLE_CLASSIFY_PREDICTIONS_SQL_H

#include "base/memory.h"
#include "db/store.h"

#include <stipple/classify.h>

/* Replaces any earlier prediction by that model. */
stipple_status store_put_prediction(struct store *store, const char *model, int64_t image_id,
                                    const stipple_answer *answer, stipple_error *error);

/* Drops those, in a range of ids, whose image was removed while they were computed. */
stipple_status store_drop_orphan_predictions(struct store *store, int64_t first_image, int64_t last_image,
                                             stipple_error *error);

/* The images whose predictions came with an older format, and so may be those of a model that was replaced.
 */
stipple_status store_list_unchecked(struct store *store, const char *model, struct id_list *images,
                                    stipple_error *error);

/* Keeps such a prediction only if it agrees with the present model's answer, which is NULL for none. */
stipple_status store_check_prediction(struct store *store, const char *model, int64_t image_id,
                                      const stipple_answer *answer, stipple_error *error);
stipple_status store_set_checked(struct store *store, const char *model, stipple_error *error);

/* The images whose prediction, or accepted label, an acceptance picks. Its filter plays no part. */
stipple_status store_list_acceptable(struct store *store, const stipple_acceptance *acceptance,
                                     struct id_list *images, stipple_error *error);
stipple_status store_list_accepted(struct store *store, const stipple_acceptance *acceptance,
                                   struct id_list *images, stipple_error *error);

/*
 * These are for such an image, and add to `count`. The first gives it its predicted label, unless it has it,
 * a person removed it, or no photo has it any more.
 */
stipple_status store_accept_prediction(struct store *store, const stipple_acceptance *acceptance,
                                       int64_t image_id, size_t *count, stipple_error *error);
stipple_status store_undo_acceptance(struct store *store, const stipple_acceptance *acceptance,
                                     int64_t image_id, size_t *count, stipple_error *error);

#endif
