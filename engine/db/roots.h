/* The paths that were indexed, with their options. Paths here are catalogue text. */
#ifndef STIPPLE_DB_ROOTS_H
#define STIPPLE_DB_ROOTS_H

#include "db/files.h"

#include <stipple/index.h>

/* An option that is NULL or STIPPLE_AS_BEFORE is left to the roots above. */
struct root_row {
    const char *path;
    bool is_named;
    const char *labels; /* one a line */
    stipple_switch label_from_folder;
    const char *label_pattern;
    const char *excludes; /* one a line */
    bool is_forgotten;    /* scans pass it over until it is named again; only ever read */
};

/* Ends an INSERT into `roots`: options that the new row leaves NULL stay as they were. */
#define SQL_MERGE_ROOTS                                                                                      \
    " ON CONFLICT DO UPDATE SET is_named = max(is_named, excluded.is_named),"                                \
    " labels = coalesce(excluded.labels, labels),"                                                           \
    " label_from_folder = coalesce(excluded.label_from_folder, label_from_folder),"                          \
    " label_pattern = coalesce(excluded.label_pattern, label_pattern),"                                      \
    " excludes = coalesce(excluded.excludes, excludes)"

typedef stipple_status root_visitor(void *context, const struct root_row *root, stipple_error *error);

/* In byte order of their paths. */
stipple_status store_visit_roots(struct store *store, root_visitor *visit, void *context,
                                 stipple_error *error);

/* Adds the root, or changes the options that are set. */
stipple_status store_put_root(struct store *store, const struct root_row *root, stipple_error *error);

/* Whether any root or file lies at or under the path. */
stipple_status store_knows_path(struct store *store, const char *path, bool *is_known, stipple_error *error);

struct placed_file {
    int64_t id;
    const char *path;
    stipple_state state;
    struct file_stamp stamp; /* all but `rules_stamp` and `sidecar_stamp` */
    uint8_t hash[CODEC_HASH_SIZE];
};

/* Setting `is_last` ends the visit. */
typedef stipple_status placed_file_visitor(void *context, const struct placed_file *file, bool *is_last,
                                           stipple_error *error);

#define ANY_VOLUME (-1)

/* Visits the files under a folder, of one volume or of any. It takes no lock that the visitor would hold. */
stipple_status store_visit_files_under(struct store *store, const char *folder, int64_t volume,
                                       placed_file_visitor *visit, void *context, stipple_error *error);

/* Gives `to`, and the folders under it, the options of the roots at the same places under `from`. */
stipple_status store_copy_roots(struct store *store, const char *from, const char *to, stipple_error *error);

/* Rewrites every path at or under `old_folder`, inside the caller's transaction. */
stipple_status store_relocate(struct store *store, const char *old_folder, const char *new_folder,
                              uint64_t *files, stipple_error *error);

#endif
