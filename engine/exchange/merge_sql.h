/* Adding one catalogue's rows to another's. The sources have connections of their own, so there can be any
 * number. */
#ifndef STIPPLE_EXCHANGE_MERGE_SQL_H
#define STIPPLE_EXCHANGE_MERGE_SQL_H

#include "base/text.h"
#include "descriptors/kinds_sql.h"

#include <stipple/import.h>

/* A connection in the present format that cannot write, to be borrowed. Close it even on failure. */
stipple_status store_open_source(const char *path, sqlite3 **connection, stipple_error *error);
void store_close_source(sqlite3 *connection);

/* What a source's ids are in the target. */
struct id_map {
    struct id_list from; /* in rising order */
    struct id_list to;
};

/* One source. Set the first five, zero the rest, and release it after use. */
struct merging {
    struct store *target;
    struct store *source;
    stipple_merge_counts *counts;
    stipple_status (*report)(void *context, uint64_t rows, stipple_error *error);
    void *context;
    uint64_t rows;
    struct id_map captures;
    struct id_map images;
    struct id_map files;
};

/* These two go round all the sources, inside one transaction. */
stipple_status store_merge_begin(struct store *target, stipple_error *error);
stipple_status store_merge_end(struct store *target, stipple_error *error);

/* Everything but vectors and models. */
stipple_status store_merge_rows(struct merging *merging, stipple_error *error);

/* After the rows. The two kinds have one shape. */
stipple_status store_merge_vectors(struct merging *merging, const struct stored_kind *from,
                                   const struct stored_kind *to, stipple_error *error);

void merging_release(struct merging *merging);

#endif
