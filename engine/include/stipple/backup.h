/* Backing up and restoring a catalogue. A kill at any moment leaves the old file or the new, whole. */
#ifndef STIPPLE_BACKUP_H
#define STIPPLE_BACKUP_H

#include <stipple/catalogue.h>

/* Writes a consistent copy, even while others write. Refuses damage, so that it replaces no good copy. */
STIPPLE_API stipple_status stipple_backup(stipple_catalogue *catalogue, const char *path, bool may_replace,
                                          stipple_error *error);

/* Either may be NULL. */
typedef struct stipple_restore_callbacks {
    stipple_progress *progress;
    stipple_lock_notice *notice;
    void *context;
} stipple_restore_callbacks;

/*
 * Checks a backup, and puts a copy of it in the place of the catalogue at `path`, which may be damaged,
 * absent, or open in other programs. `kept` is where the old one now is, to be released with free, or NULL if
 * there was none. `callbacks` may be NULL.
 */
STIPPLE_API stipple_status stipple_restore(const char *path, const char *backup,
                                           const stipple_restore_callbacks *callbacks, char **kept,
                                           stipple_error *error);

#endif
