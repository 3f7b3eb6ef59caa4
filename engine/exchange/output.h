/* The inside of an output, and writing a whole catalogue into one. */
#ifndef STIPPLE_EXCHANGE_OUTPUT_H
#define STIPPLE_EXCHANGE_OUTPUT_H

#include "base/atomic_output.h"
#include "base/buffer.h"
#include "db/store.h"

#include <stipple/export.h>

#include <sys/stat.h>

struct stipple_output {
    stipple_catalogue *catalogue;
    stipple_output_batch *batch; /* may be NULL */
    stipple_replace replace;
    bool replaces;                  /* a file was there when it was opened */
    char *name;                     /* as it was given */
    char *target;                   /* with links resolved; NULL where the stream is the target itself */
    struct atomic_output temporary; /* beside the target */
    FILE *stream;
    uint64_t rows;
};

/* Discards whatever was not put in place. */
void output_free(stipple_output *output);

bool output_is_standard(const char *path);

/* Up to `size` bytes, with a NUL after them. */
stipple_status output_read_head(const char *path, size_t size, struct buffer *head, stipple_error *error);
bool output_is_database(const struct buffer *head);

/* Gives a new file the owner and permissions of the one that it stands for, as far as it may. */
void output_inherit(int file, const struct stat *old);

/* Failures that name the file. The first takes its cause from errno. */
stipple_status output_fail(const char *name, stipple_error *error);
stipple_status output_refuse_existing(const char *name, stipple_error *error);

/* What it may take the place of. That is never a picture, a video, or a foreign or newer database. */
enum replaceable {
    OVER_NOTHING,
    OVER_A_CATALOGUE, /* however damaged */
    OVER_ANY_FILE
};

/* The new catalogue is to be written into the output's draft. `source` lends its callbacks. */
stipple_status replace_begin(stipple_catalogue *source, const char *path, enum replaceable replaceable,
                             stipple_output **output, stipple_error *error);

/*
 * Puts the draft in place if `status` is STIPPLE_OK, frees the output, and gives the first failure. Unless
 * `kept` is NULL, what was there stays beside it, under a name that the caller frees.
 */
stipple_status replace_end(stipple_output *output, stipple_status status, char **kept, stipple_error *error);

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

/*
 * Nobody else may use the file, which stays the caller's to sync and close. Messages call it `name`. Its
 * format is not looked at. Close the store even on failure.
 */
stipple_status store_open_unnamed(struct store *store, int file, const char *name, stipple_error *error);

#endif
