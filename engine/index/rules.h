/* The roots in memory: what their options mean for any path under them. Paths here are catalogue text. */
#ifndef STIPPLE_INDEX_RULES_H
#define STIPPLE_INDEX_RULES_H

#include "base/text.h"
#include "db/files.h"

#include <regex.h>

struct root {
    char *path;
    const struct root *parent; /* the nearest root above, or NULL */
    bool is_named;
    bool is_forgotten;
    bool is_wanted; /* by this scan */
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

/* Whether the path is left out, by default or by a glob of `root`, which may be NULL, or of those above. */
bool rules_exclude(const struct root *root, const char *path, bool is_folder);

/* Gives a file the labels that its roots call for, in place of those from before. */
stipple_status rules_label(struct rules *rules, struct store *store, const char *path, int64_t file_id,
                           int64_t image_id, bool is_new, stipple_error *error);

/* On success, release `regex` with regfree. */
stipple_status rules_compile_pattern(const char *pattern, regex_t *regex, stipple_error *error);

#endif
