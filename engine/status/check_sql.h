/* Finding faults in a catalogue's pages and rows. */
#ifndef STIPPLE_STATUS_CHECK_SQL_H
#define STIPPLE_STATUS_CHECK_SQL_H

#include "db/store.h"

#include <stipple/upkeep.h>

/* A fault is visited, and is no failure. */
stipple_status store_check(struct store *store, stipple_fault_visitor *visit, void *context,
                           stipple_error *error);

typedef stipple_status thumbnail_visitor(void *context, int64_t image_id, const uint8_t *jpeg, size_t size,
                                         stipple_error *error);
stipple_status store_visit_thumbnails(struct store *store, thumbnail_visitor *visit, void *context,
                                      stipple_error *error);

#endif
