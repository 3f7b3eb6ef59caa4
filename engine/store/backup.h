#ifndef STIPPLE_STORE_BACKUP_H
#define STIPPLE_STORE_BACKUP_H

#include "store/store.h"

/* Copies the catalogue, as it is at one moment, into the empty file at the absolute `path`. */
stipple_status store_copy_to(struct store *store, const char *path, stipple_error *error);

#endif
