#ifndef STIPPLE_STORE_BACKUP_H
#define STIPPLE_STORE_BACKUP_H

#include "store/store.h"

/* Into the empty file at `path`, which messages call `name`. Refuses damage, so that it replaces no good
 * copy. */
stipple_status store_copy_to(struct store *store, const char *path, const char *name, stipple_error *error);

#endif
