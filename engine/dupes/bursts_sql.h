/* What the search for bursts reads and keeps (schema/013_bursts.sql). */
#ifndef STIPPLE_DUPES_BURSTS_SQL_H
#define STIPPLE_DUPES_BURSTS_SQL_H

#include "db/selection.h"

#include <stipple/bursts.h>

struct dated_file {
    stipple_shot shot; /* its sharpness is that of `photos`, or -1 */
    char *camera;      /* "" if unknown */
    int64_t seconds;
    bool is_raw;
    int64_t own_sharpness; /* as `index` found it, or -1 */
    int64_t stamp;         /* shared by images whose originals were compared with each other, or 0 */
};

/* A zeroed struct is empty. */
struct dated_files {
    struct dated_file *items;
    size_t count;
    size_t capacity;
};

/* Appends the selected files that have a time of day and are not missing. It reads in slices. */
stipple_status store_list_dated_files(struct store *store, const struct selection *selection,
                                      struct dated_files *files, stipple_error *error);
void dated_files_release(struct dated_files *files);

/* Call these in a transaction. */
stipple_status store_put_burst_sharpness(struct store *store, const struct dated_file *file,
                                         stipple_error *error);
stipple_status store_replace_bursts(struct store *store, const stipple_bursts *bursts, stipple_error *error);

#endif
