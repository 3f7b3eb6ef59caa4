/* What models guessed about catalogued images. */
#ifndef STIPPLE_STORE_PREDICTIONS_H
#define STIPPLE_STORE_PREDICTIONS_H

#include "store/store.h"

#include <stipple/classify.h>

/* Replaces any earlier prediction by that model. */
stipple_status store_put_prediction(struct store *store, const char *model, int64_t image_id,
                                    const stipple_answer *answer, stipple_error *error);

stipple_status store_delete_predictions(struct store *store, const char *model, stipple_error *error);

/* Gives an image its predicted label, unless it has it, a person removed it, or no photo has it any more. */
stipple_status store_accept_prediction(struct store *store, const char *model, int64_t image_id,
                                       double least_confidence, bool *accepted, stipple_error *error);

#endif
