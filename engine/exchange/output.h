/* The inside of a stipple_output, and what it takes to write a whole catalogue into one. */
#ifndef STIPPLE_EXCHANGE_OUTPUT_H
#define STIPPLE_EXCHANGE_OUTPUT_H

#include "base/atomic_output.h"
#include "base/memory.h"
#include "db/catalogue.h"

#include <stipple/export.h>

/* output.c */

struct stipple_output {
    stipple_catalogue *catalogue;
    stipple_output_batch *batch; /* may be NULL */
    stipple_replace replace;
    bool replaces; /* a file was there when it was opened */
    char *name;    /* as it was given */
    char *target;  /* with links resolved; NULL where the stream is the target itself */
    struct atomic_output temporary;
    FILE *stream;
    uint64_t rows;
};

/* Discards whatever was not put in place. */
void output_free(stipple_output *output);

bool output_is_standard(const char *path);

/* Inline, so that static analysis sees that it fails. */
static inline stipple_status output_refuse_existing(const char *name, stipple_error *error)
{
    return FAIL_WITH(error, STIPPLE_INVALID, STIPPLE_REMEDY_OVERWRITE,
                     "%s: already exists; choose another name, or allow it to be replaced", name);
}

/* Reads up to `size` bytes of the target, and puts a NUL after them. */
stipple_status output_read_head(const stipple_output *output, size_t size, struct buffer *head,
                                stipple_error *error);
bool output_is_database(const struct buffer *head);

/* backup.c */

/* What a new catalogue may replace. That is never a picture, a video, or a foreign or newer database. */
enum replaceable {
    OVER_NOTHING,
    OVER_A_CATALOGUE, /* however damaged */
    OVER_ANY_FILE
};

/* The new catalogue is to be written into the output's temporary file. `source` lends its callbacks. */
stipple_status replace_begin(stipple_catalogue *source, const char *path, enum replaceable replaceable,
                             stipple_output **output, stipple_error *error);

/*
 * Puts the new catalogue in place if `status` is STIPPLE_OK, frees the output, and gives the first failure.
 * Unless `kept` is NULL, what was there stays beside it, under a name that the caller frees.
 */
stipple_status replace_end(stipple_output *output, stipple_status status, char **kept, stipple_error *error);

/* online_copy.c */

/* Copies the store as it was at one moment into an empty file, which messages call `name`. Syncs nothing. */
stipple_status online_copy_to_file(struct store *store, int file, const char *name, const struct work *work,
                                   stipple_error *error);

/* Gives `target` the contents of `source`, in one transaction. */
stipple_status online_copy_to_store(struct store *source, struct store *target, const struct work *work,
                                    stipple_error *error);

stipple_status online_copy_uses_wal(struct store *store, bool *uses_wal, stipple_error *error);

/* fd_vfs.c */

/*
 * Opens a database in a file that nobody else uses, and that may have no name. Messages call it `name`. The
 * file stays the caller's to sync and close, and its format is not checked. Close the store even on failure.
 */
stipple_status fd_vfs_open(struct store *store, int file, const char *name, stipple_error *error);

#endif
