/* Lessons from a camera. */
#ifndef STIPPLE_CAMERA_CAPTURES_SQL_H
#define STIPPLE_CAMERA_CAPTURES_SQL_H

#include "db/store.h"

stipple_status store_add_capture(struct store *store, const char *label, int64_t *capture_id,
                                 stipple_error *error);

stipple_status store_has_captures(struct store *store, bool *has_captures, stipple_error *error);

stipple_status store_image_has_file(struct store *store, int64_t image_id, bool *has_file,
                                    stipple_error *error);

#endif
