/* Filling an empty catalogue with one model and its examples. Images keep their ids, which the model holds.
 */
#ifndef STIPPLE_EXCHANGE_BOARD_SQL_H
#define STIPPLE_EXCHANGE_BOARD_SQL_H

#include "db/store.h"

/* The standard kinds and those of the model's descriptor, and the model itself, if it is stored, as the
 * default. */
stipple_status store_board_begin(struct store *from, struct store *board, const char *descriptor,
                                 int64_t model_id, stipple_error *error);

/* Takes the image with one of its paths, but not its dates or places. An image can come with several labels.
 */
stipple_status store_board_add_example(struct store *from, struct store *board, int64_t image_id,
                                       const char *label, stipple_error *error);

/* Records that the model agrees with the labels, so that opening it need not compare them. */
stipple_status store_board_settle_model(struct store *board, stipple_error *error);

/* Outside a transaction. Drops every unused page, and with them a model that was replaced. */
stipple_status store_board_compact(struct store *board, stipple_error *error);

#endif
