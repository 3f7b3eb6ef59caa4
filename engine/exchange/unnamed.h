/* A database in a file that is already open, and may have no name. */
#ifndef STIPPLE_EXCHANGE_UNNAMED_H
#define STIPPLE_EXCHANGE_UNNAMED_H

#include "db/store.h"

/*
 * Nobody else may use the file, which stays the caller's to sync and close. Messages call it `name`. Its
 * format is not looked at. Close the store even on failure.
 */
stipple_status store_open_unnamed(struct store *store, int file, const char *name, stipple_error *error);

#endif
