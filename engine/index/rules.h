/*
 * The roots, which are the paths that were indexed, and the rules that their options set for the paths under
 * them: what is excluded, and which labels are given. Paths here are catalogue text.
 */
#ifndef STIPPLE_INDEX_RULES_H
#define STIPPLE_INDEX_RULES_H

#include "base/text.h"
#include "db/files.h"

#include <regex.h>

/* An option that is NULL or STIPPLE_AS_BEFORE is left to the roots above. */
struct root_options {
    const char *path;
    bool is_named;
    const char *labels; /* one a line */
    stipple_switch label_from_folder;
    const char *label_pattern;
    const char *excludes; /* one a line */
};

/* Ends an INSERT into `roots`: options that the new row leaves NULL stay as they were. */
#define SQL_MERGE_ROOTS                                                                                      \
    " ON CONFLICT DO UPDATE SET is_named = max(is_named, excluded.is_named),"                                \
    " labels = coalesce(excluded.labels, labels),"                                                           \
    " label_from_folder = coalesce(excluded.label_from_folder, label_from_folder),"                          \
    " label_pattern = coalesce(excluded.label_pattern, label_pattern),"                                      \
    " excludes = coalesce(excluded.excludes, excludes)"

/* Adds the root, or changes the options that are set. */
stipple_status rules_store_root(struct store *store, const struct root_options *root, stipple_error *error);

struct root {
    char *path;
    const struct root *parent; /* the nearest root above, or NULL */
    bool is_named;             /* a person gave it, as opposed to a mount point that a scan found */
    bool is_forgotten;         /* scans skip it until it is named again */
    bool is_wanted;            /* by this scan */
    bool is_visited;
    struct text_list labels; /* these add to the parent's */
    struct text_list excludes;
    stipple_switch label_from_folder; /* these are the parent's unless set here */
    char *label_pattern;
    int64_t stamp; /* changes whenever the labels that it gives would */
};

struct rules {
    struct root *roots; /* in byte order of their paths, so a parent comes first */
    size_t count;
    size_t capacity;
    const char *compiled_pattern; /* the last one used */
    regex_t regex;
};

/* Release the rules even on failure. */
stipple_status rules_load(struct store *store, struct rules *rules, stipple_error *error);
void rules_release(struct rules *rules);

/* The root whose path is the first `size` bytes of `path`, or NULL. */
struct root *rules_find(const struct rules *rules, const char *path, size_t size);

/* The nearest root at or above the path, or NULL. */
const struct root *rules_governing(const struct rules *rules, const char *path);

/* Whether a root above this one is wanted by the scan. */
bool rules_is_under_wanted(const struct root *root);

/* A path that a person gave, as the absolute text that a root has. Free it. NULL if memory ran out. */
char *rules_absolute_text(const char *path);

/* Whether the path is left out, by default or by a glob of `root`, which may be NULL, or of those above. */
bool rules_exclude(const struct root *root, const char *path, bool is_folder);

/* Gives a file the labels that its roots call for, in place of those from before. */
stipple_status rules_label(struct rules *rules, struct store *store, const char *path, int64_t file_id,
                           int64_t image_id, bool is_new, stipple_error *error);

/* On success, release `regex` with regfree. */
stipple_status rules_compile_pattern(const char *pattern, regex_t *regex, stipple_error *error);

#endif
