/* The format of a catalogue file: its version is the number of schema files applied to it. */
#ifndef STIPPLE_STORE_MIGRATE_H
#define STIPPLE_STORE_MIGRATE_H

#include "store/store.h"

/* Fails unless the file is a catalogue of the present format. Writes nothing. */
stipple_status migrate_verify(struct store *store, stipple_error *error);

/* Brings an older catalogue, or with `may_create` an empty file, to the present format, all or nothing. */
stipple_status migrate_apply(struct store *store, bool may_create, stipple_error *error);

#endif
