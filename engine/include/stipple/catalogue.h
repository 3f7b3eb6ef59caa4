/*
 * A catalogue: one SQLite file of images, descriptors, labels and models.
 *
 * A handle is for one thread at a time, but any number of handles and programs can share a file. All text
 * that comes out is UTF-8, paths included; stipple_path_bytes gives a path as the file system spells it.
 */
#ifndef STIPPLE_CATALOGUE_H
#define STIPPLE_CATALOGUE_H

#include <stipple/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct stipple_catalogue stipple_catalogue;

typedef enum stipple_access {
    STIPPLE_READ,  /* works on read-only storage */
    STIPPLE_WRITE, /* the catalogue must exist */
    STIPPLE_CREATE /* as STIPPLE_WRITE, making the catalogue if there is none */
} stipple_access;

/* The library's version, such as "1.2.0". */
STIPPLE_API const char *stipple_version(void);

/* A file that is not a catalogue, or that a newer version made, is refused untouched. */
STIPPLE_API stipple_status stipple_catalogue_open(const char *path, stipple_access access,
                                                  stipple_catalogue **catalogue, stipple_error *error);

/*
 * A call waits up to 30 seconds for another program's lock. After the first moment, the notice is called
 * again and again, on any thread that the call uses. Returning false gives up, with STIPPLE_CANCELLED.
 */
typedef bool stipple_lock_notice(void *context, const char *path);
STIPPLE_API stipple_status stipple_catalogue_open_with_notice(const char *path, stipple_access access,
                                                              stipple_lock_notice *notice, void *context,
                                                              stipple_catalogue **catalogue,
                                                              stipple_error *error);

/* Accepts NULL. Destroy whatever was made from the catalogue first. */
STIPPLE_API void stipple_catalogue_close(stipple_catalogue *catalogue);

/* Closes after a failure, and removes the file if this handle made it and it is still empty. */
STIPPLE_API void stipple_catalogue_abandon(stipple_catalogue *catalogue);

/* The file's absolute path, valid until the catalogue is closed. */
STIPPLE_API const char *stipple_catalogue_path(const stipple_catalogue *catalogue);

/*
 * A number that changes when a backup is restored into the file, or its tables are redefined or compacted.
 * Ids that were read before may then come to mean other things.
 */
STIPPLE_API stipple_status stipple_catalogue_schema_version(stipple_catalogue *catalogue, int64_t *version,
                                                            stipple_error *error);

/* Work that cannot pause, such as a camera's, turns this off. A read then gives STIPPLE_BUSY at once. */
STIPPLE_API void stipple_catalogue_set_waiting(stipple_catalogue *catalogue, bool waits_for_writers);

/* The threads that work on this catalogue may use. The default, 0, is one a core. */
STIPPLE_API void stipple_catalogue_set_threads(stipple_catalogue *catalogue, unsigned threads);

/*
 * Told how long work is going, on the thread that began it. `total` is 0 while it is unknown. Returning
 * false stops the work, which then gives STIPPLE_CANCELLED.
 */
typedef bool stipple_progress(void *context, const char *stage, uint64_t done, uint64_t total);
STIPPLE_API void stipple_catalogue_set_progress(stipple_catalogue *catalogue, stipple_progress *progress,
                                                void *context);

/*
 * Makes several calls apply whole or not at all. stipple_catalogue_end commits if `status` is STIPPLE_OK and
 * otherwise rolls back, and gives the first failure. Pairs nest. Other programs wait meanwhile, readers too.
 */
STIPPLE_API stipple_status stipple_catalogue_begin(stipple_catalogue *catalogue, stipple_error *error);
STIPPLE_API stipple_status stipple_catalogue_end(stipple_catalogue *catalogue, stipple_status status,
                                                 stipple_error *error);

/* Whether other programs may be waiting for this handle, so that a visitor must not wait for them in turn. */
STIPPLE_API bool stipple_catalogue_holds_lock(const stipple_catalogue *catalogue);

/*
 * A path as UTF-8 and back, without loss: a byte that is not UTF-8 becomes U+EF00 plus its value. Release
 * the result with free; it is NULL if memory ran out.
 */
STIPPLE_API char *stipple_path_text(const char *path);
STIPPLE_API char *stipple_path_bytes(const char *text);

#endif
