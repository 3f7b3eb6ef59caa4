/*
 * Atomic output: a temporary file is written beside its target, and takes that name only once it is complete.
 * Where the file system allows, it has no name until then, so nothing is left however the program ends.
 * Functions that give false or NULL leave the cause in errno.
 */
#ifndef STIPPLE_BASE_ATOMIC_OUTPUT_H
#define STIPPLE_BASE_ATOMIC_OUTPUT_H

#include "common/error.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

struct atomic_output {
    int file;
    char *name; /* hidden; NULL if it has none */
};

#define NO_ATOMIC_OUTPUT ((struct atomic_output){.file = -1})

/* The absolute path that opening `name` would write; free it. Unlike realpath, it follows a broken link. */
char *atomic_output_target(const char *name);

/* `target` is absolute. Close the output even on failure. */
bool atomic_output_open(struct atomic_output *output, const char *target);

/* Copies the owner and permissions of the file that it will replace, as far as that is allowed. */
void atomic_output_inherit(const struct atomic_output *output, const struct stat *old);

/* A stream on a descriptor of its own, since a network share reports a failed write only on closing one. */
FILE *atomic_output_stream(const struct atomic_output *output);

/* Fails with EEXIST if the target is there, unless `may_replace`. Syncs nothing. */
bool atomic_output_commit(struct atomic_output *output, const char *target, bool may_replace);

/* Discards the file, unless it was committed. */
void atomic_output_close(struct atomic_output *output);

/* Renames any file, but fails with EEXIST if the target is there. */
bool atomic_output_rename(const char *name, const char *target);

/* Removes the temporary files that dead programs left in the target's folder. */
void atomic_output_clear_abandoned(const char *target);

/* Makes a change of names in the target's folder outlast a power cut. */
bool atomic_output_sync_folder(const char *target);

/* Turns errno into a failure to write the file that users know as `name`. */
stipple_status atomic_output_fail(const char *name, stipple_error *error);

/* Many outputs that are synced together, with one call for each file system. A zeroed struct is empty. */
struct atomic_batch {
    char *cleared; /* the folder that was last cleared of abandoned files */
    struct file_system *systems;
    size_t count;
    size_t capacity;
};

/* Call once for each output, when it is open. It also clears abandoned files. */
stipple_status atomic_batch_add(struct atomic_batch *batch, const struct atomic_output *output,
                                const char *target, stipple_error *error);

/* Syncs whatever was written, releases the batch, and gives the first failure. */
stipple_status atomic_batch_end(struct atomic_batch *batch, stipple_status status, stipple_error *error);

#endif
