/* Saving and putting back every row about one label on one image. */
#ifndef STIPPLE_LABELS_UNDO_SQL_H
#define STIPPLE_LABELS_UNDO_SQL_H

#include "base/text.h"
#include "db/store.h"

/* Adds one item to `states`, in a form that only store_restore_label_state reads. */
stipple_status store_save_label_state(struct store *store, int64_t image_id, const char *label,
                                      struct text_list *states, stipple_error *error);

/* Rows of files and images that have gone since are left out. */
stipple_status store_restore_label_state(struct store *store, int64_t image_id, const char *label,
                                         const char *state, stipple_error *error);

#endif
