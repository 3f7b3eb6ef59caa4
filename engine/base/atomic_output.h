/*
 * A file that is written beside its target, and takes that name only once it is complete. Where the file
 * system allows, it has no name until then, so that nothing is left however the program ends.
 * These give false on failure, with the cause in errno.
 */
#ifndef STIPPLE_BASE_ATOMIC_OUTPUT_H
#define STIPPLE_BASE_ATOMIC_OUTPUT_H

#include <stdbool.h>

struct atomic_output {
    int file;
    char *name; /* hidden; NULL if it has none */
};

#define NO_ATOMIC_OUTPUT ((struct atomic_output){.file = -1})

/* `target` is absolute. Close the draft even on failure. */
bool atomic_output_open(struct atomic_output *output, const char *target);

/* Fails with EEXIST if the target is there, unless `may_replace`. Syncs nothing. */
bool atomic_output_commit(struct atomic_output *output, const char *target, bool may_replace);

/* Renames any file, but fails with EEXIST if the target is there. */
bool atomic_output_rename(const char *name, const char *target);

/* Discards it, unless it was published. */
void atomic_output_close(struct atomic_output *output);

/* Removes the named drafts that dead programs left in the target's folder. */
void atomic_output_clear_abandoned(const char *target);

/* Makes a change of names in the target's folder outlast a power cut. */
bool atomic_output_sync_folder(const char *target);

#endif
