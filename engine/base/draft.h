/*
 * A file that is written beside its target, and takes that name only once it is complete. Where the file
 * system allows, it has no name until then, so that nothing is left however the program ends.
 * These give false on failure, with the cause in errno.
 */
#ifndef STIPPLE_BASE_DRAFT_H
#define STIPPLE_BASE_DRAFT_H

#include <stdbool.h>

struct draft {
    int file;
    char *name; /* hidden; NULL if it has none */
};

#define NO_DRAFT ((struct draft){.file = -1})

/* `target` is absolute. Close the draft even on failure. */
bool draft_open(struct draft *draft, const char *target);

/* Fails with EEXIST if the target is there, unless `may_replace`. Syncs nothing. */
bool draft_publish(struct draft *draft, const char *target, bool may_replace);

/* Renames any file, but fails with EEXIST if the target is there. */
bool draft_rename(const char *name, const char *target);

/* Discards it, unless it was published. */
void draft_close(struct draft *draft);

/* Removes the named drafts that dead programs left in the target's folder. */
void draft_clear_abandoned(const char *target);

/* Makes a change of names in the target's folder outlast a power cut. */
bool draft_sync_folder(const char *target);

#endif
