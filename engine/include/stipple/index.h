/* Adding files to a catalogue, and keeping it in step with them. Originals are only ever read. */
#ifndef STIPPLE_INDEX_H
#define STIPPLE_INDEX_H

#include <stipple/catalogue.h>

typedef enum stipple_switch {
    STIPPLE_AS_BEFORE,
    STIPPLE_ON,
    STIPPLE_OFF
} stipple_switch;

/*
 * Each path remembers its label and exclude options for later scans. One that is left zero stays as it was;
 * an empty list or pattern turns it off.
 */
typedef struct stipple_index_options {
    const char *const *paths; /* files and folders; with none, all that were indexed before */
    size_t path_count;
    const char *const *labels; /* given to every image */
    size_t label_count;
    stipple_switch label_from_folder; /* the name of each file's folder */
    const char *label_pattern;   /* a POSIX extended regular expression; its first group on the file name */
    const char *const *excludes; /* globs, on a name or on the end of a path */
    size_t exclude_count;
    const char *descriptor; /* a kind to compute as well as the standard ones */
    bool retry;             /* open files that were skipped before, even if they have not changed */
    bool reread;            /* open every file, even if it has not changed */
} stipple_index_options;

/* Files under the paths scanned. `missing` to `excluded` count all that are so, and not only the new ones. */
typedef struct stipple_index_counts {
    uint64_t added;
    uint64_t changed;
    uint64_t moved;
    uint64_t unchanged;
    uint64_t missing;
    uint64_t offline;
    uint64_t problems;     /* could not be read; the view `problems` says why */
    uint64_t ignored;      /* not pictures */
    uint64_t excluded;     /* files and folders that were left out by name */
    uint64_t new_problems; /* those of `problems` that no earlier scan met */
    uint64_t carried;      /* changed files that hold an edit of their picture, which was given its labels */
    uint64_t unplaced;     /* those that hold another picture, so that a person's labels have no photo */
} stipple_index_counts;

/*
 * A file that cannot be read is recorded, and is no failure. Work is committed in batches, so whatever stops
 * it, the next call goes on from there. `counts` is filled in either way.
 */
STIPPLE_API stipple_status stipple_index(stipple_catalogue *catalogue, const stipple_index_options *options,
                                         stipple_index_counts *counts, stipple_error *error);

/* Checks what can be checked of the options without a catalogue. */
STIPPLE_API stipple_status stipple_index_check_options(const stipple_index_options *options,
                                                       stipple_error *error);

/* Tells the catalogue that a folder has moved. Ids and labels stay; `files` counts those moved. */
STIPPLE_API stipple_status stipple_relocate(stipple_catalogue *catalogue, const char *old_folder,
                                            const char *new_folder, uint64_t *files, stipple_error *error);

#endif
