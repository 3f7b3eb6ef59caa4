/*
 * The working lists of one scan. They are temporary tables, so memory stays flat however many files there
 * are, and filling them takes no lock on the catalogue. Paths here are catalogue text.
 */
#ifndef STIPPLE_INDEX_SCAN_SQL_H
#define STIPPLE_INDEX_SCAN_SQL_H

#include "base/text.h"
#include "db/files.h"

#include <stipple/index.h>

/* Starts with empty lists. */
stipple_status scan_begin(struct store *store, stipple_error *error);

/* What the catalogue remembers of a path: a file, or a skipped file. A path can be both. */
struct known_file {
    const char *path;
    int64_t file_id; /* 0 for a skipped file */
    stipple_state state;
    struct file_stamp stamp; /* `bytes` is -1 for a skipped file that is to be tried again */
};

typedef stipple_status known_file_visitor(void *context, const struct known_file *file, stipple_error *error);

/* Visits the files directly in a folder, and notes that the folder was seen. */
stipple_status scan_visit_folder(struct store *store, const char *folder, known_file_visitor *visit,
                                 void *context, stipple_error *error);
stipple_status scan_visit_path(struct store *store, const char *path, known_file_visitor *visit,
                               void *context, stipple_error *error);

/* Adds the known folders at or under `scope` that were not seen. */
stipple_status scan_list_unseen_folders(struct store *store, const char *scope, struct text_list *folders,
                                        stipple_error *error);

/* Adds the files whose paths are `stem`, with or without an extension. */
stipple_status scan_list_files_of_stem(struct store *store, const char *stem, struct text_list *paths,
                                       stipple_error *error);

enum chore_kind {
    CHORE_READ,    /* a new or changed file */
    CHORE_REFRESH, /* an unchanged file whose state, options or sidecars changed */
    CHORE_REPORT,  /* something that could not even be looked at */
    CHORE_FORGET,  /* a skipped file that is gone */
    CHORE_MISSING,
    CHORE_OFFLINE
};

struct chore {
    enum chore_kind kind;
    const char *path;
    int64_t file_id; /* 0 for a new file */
    struct file_stamp stamp;
    const char *sidecars; /* the names to read, with slashes between; NULL to leave their labels alone */
    const char *reason;   /* of a CHORE_REPORT */
    const uint8_t *likely_hash; /* given back with a CHORE_READ whose image is probably known; else NULL */
};

stipple_status scan_add_chore(struct store *store, const struct chore *chore, stipple_error *error);
stipple_status scan_count_chores(struct store *store, uint64_t *count, stipple_error *error);

/* The chore is valid only during the call. Setting `is_last` ends the visit. */
typedef stipple_status chore_visitor(void *context, const struct chore *chore, bool *is_last,
                                     stipple_error *error);

/* Visits chores in the order of their adding, after the first `*taken`, and counts them into it. */
stipple_status scan_take_chores(struct store *store, uint64_t *taken, chore_visitor *visit, void *context,
                                stipple_error *error);

stipple_status scan_note_arrival(struct store *store, int64_t file_id, stipple_error *error);

/* An older file of an image that has lately arrived somewhere else. */
struct departure {
    int64_t file_id;
    const char *path;
    bool has_same_inode; /* as one of the arrivals */
    int64_t volume;
};

typedef stipple_status departure_visitor(void *context, const struct departure *departure,
                                         stipple_error *error);
stipple_status scan_visit_departures(struct store *store, departure_visitor *visit, void *context,
                                     stipple_error *error);

/*
 * Deletes a file that moved from under `root`, and uses up an arrival of its image, whose id it gives; 0 if
 * none is left.
 */
stipple_status scan_complete_move(struct store *store, int64_t file_id, const char *root, int64_t new_volume,
                                  int64_t *arrival_id, stipple_error *error);
stipple_status scan_clear_arrivals(struct store *store, stipple_error *error);

/* Adds to `missing`, `offline`, `problems` and `ignored` the files that are so at or under `scope`. */
stipple_status scan_count_unread(struct store *store, const char *scope, stipple_index_counts *counts,
                                 stipple_error *error);

#endif
