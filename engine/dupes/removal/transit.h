/* Moving files so that each is whole in at least one place at every moment. Paths are absolute bytes. */
#ifndef STIPPLE_DUPES_REMOVAL_TRANSIT_H
#define STIPPLE_DUPES_REMOVAL_TRANSIT_H

#include "common/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct transit {
    const char *from; /* NULL for a file that is to stay */
    const char *to;
    struct stat status; /* of `from`; a copy is given its mode and times */
    int cause;          /* the errno for which it stayed, or 0 */
    bool is_copied;
};

/* Causes beside the system's. */
enum {
    TRANSIT_CHANGED = -1,
    TRANSIT_MISCOPIED = -2
};

const char *transit_strerror(int cause);

/* Never replaces a file. The moves outlast a power cut, unless it fails, which leaves them in doubt. */
stipple_status transit_move(struct transit *files, size_t count, stipple_error *error);

/* Syncs the disk of each file's `to`, once. */
stipple_status transit_sync(const struct transit *files, size_t count, stipple_error *error);

/* Whether the file is still as `status` saw it. */
bool transit_is_unchanged(const char *path, const struct stat *status);

/* These give 0 or a cause. The first reads `copy` from the disk itself, if it has been synced. */
int transit_compare(const char *original, const char *copy);
int transit_make_folders_for(const char *path, mode_t mode);

#endif
