/* Copying whole catalogues, out of and into files that other programs may have open. */
#ifndef STIPPLE_EXCHANGE_BACKUP_SQL_H
#define STIPPLE_EXCHANGE_BACKUP_SQL_H

#include "db/store.h"

/* `report` may be NULL. */
struct copy_progress {
    stipple_progress *report;
    void *context;
};

/* Into an empty file, which messages call `name`, as the store was at one moment. Checks and syncs nothing.
 */
stipple_status store_copy_to(struct store *store, int file, const char *name, struct copy_progress progress,
                             stipple_error *error);

stipple_status store_check_pages(struct store *store, struct copy_progress progress, stipple_error *error);

/* These take an absolute path, and a store as store_open does, but upgrade nothing. */

/* Only for reading. Fails unless it is a catalogue of this format or an older one. */
stipple_status store_open_backup(struct store *store, const char *path, stipple_error *error);

/* Refuses a foreign or newer database. Gives STIPPLE_DAMAGED where SQLite cannot open it. */
stipple_status store_open_target(struct store *store, const char *path, stipple_error *error);

/* Keeps all other programs out until it is closed, which cannot be done while they share a write-ahead log.
 */
stipple_status store_seize(struct store *store, bool *is_seized, stipple_error *error);

/* Gives `store` the contents of `source`, in one transaction. */
stipple_status store_overwrite(struct store *store, struct store *source, struct copy_progress progress,
                               stipple_error *error);

#endif
