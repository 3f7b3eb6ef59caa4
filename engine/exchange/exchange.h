/* What the files that import, export and merge rows share. */
#ifndef STIPPLE_EXCHANGE_EXCHANGE_H
#define STIPPLE_EXCHANGE_EXCHANGE_H

#include "base/text.h"
#include "db/statement.h"
#include "descriptors/kinds.h"

#include <stipple/import.h>

/* matcher.c */

/* Set the first two, zero the rest, and release it after use. It reads the paths once, when it needs them. */
struct matcher {
    struct store *store;
    const char *folder; /* may be NULL */
    bool is_loaded;
    struct text_list paths;
    struct suffix *suffixes;
    size_t count;
    size_t capacity;
};

struct match {
    int64_t file_id; /* 0 if no photo fits */
    int64_t image_id;
};

/* Gives STIPPLE_NOT_FOUND only if several images fit, or if the name leads to a file that is not indexed. */
stipple_status matcher_find(struct matcher *matcher, const char *name, bool allows_stems, struct match *match,
                            stipple_error *error);
void matcher_release(struct matcher *matcher);

/* import.c */

/* For vectors that were made elsewhere. Fails if a kind of that name has another shape. */
stipple_status import_find_or_add_kind(struct store *store, const stipple_kind *shape,
                                       struct stored_kind *kind, stipple_error *error);

/* merge_sql.c */

/* Copies rows between two connections: the columns of `select` become the values of `insert`. */
struct transfer {
    const char *select;
    const char *insert;
};

/* Runs each transfer in turn, with the same values for each `select`. */
stipple_status transfer_all(struct store *from, struct store *to, const struct transfer *transfers,
                            size_t count, struct arguments arguments, stipple_error *error);

struct merge {
    stipple_catalogue *target;
    stipple_merge_counts counts;
    struct text_list computed_kinds; /* that some source has */
    bool lacks_vectors;              /* some were left behind */
    uint64_t rows;                   /* of the sources so far */
};

/* In one transaction: begin, merge the rows of each source, and end. Models are left out. */
stipple_status merge_rows_begin(struct store *target, stipple_error *error);
stipple_status merge_rows(struct merge *merge, stipple_catalogue *source, stipple_error *error);
stipple_status merge_rows_end(struct store *target, stipple_error *error);

#endif
