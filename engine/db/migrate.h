/* The format of a catalogue file: its version is the number of schema files applied to it. */
#ifndef STIPPLE_DB_MIGRATE_H
#define STIPPLE_DB_MIGRATE_H

#include "db/store.h"

/*
 * Fails unless the file is a catalogue of the present format or an older one. Writes nothing. The extension
 * cannot upgrade its host's file, so its functions read only what every released format has.
 */
stipple_status migrate_verify(struct store *store, stipple_error *error);

/*
 * Brings an older catalogue, or with `may_create` an empty file, to the present format, all or nothing. Sets
 * `is_older` if it found the first, whether or not it then failed.
 */
stipple_status migrate_apply(struct store *store, bool may_create, bool *is_older, stipple_error *error);

stipple_status migrate_is_older(struct store *store, bool *is_older, stipple_error *error);

/* A read-only connection to a temporary copy in the present format, for a file that must not be written. */
stipple_status migrate_copy(struct store *store, sqlite3 **connection, stipple_error *error);

#endif
