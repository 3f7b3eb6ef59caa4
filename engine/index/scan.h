/*
 * One run of the indexer, and the files that do its steps, in order:
 *
 *   relocate.c    follows a root that has moved as a whole
 *   survey.c      compares folders with the catalogue, opening no file, and queues a work item for each
 * change pipeline.c    reads the files on all threads, and commits in batches through record.c overwrites.c
 * carries labels over to the photos that were edited in place moves.c       matches the files that vanished
 * with those that appeared
 *
 * The queue is a temporary table, so memory stays flat however many files there are, and filling it takes no
 * lock on the catalogue. Paths here are catalogue text.
 */
#ifndef STIPPLE_INDEX_SCAN_H
#define STIPPLE_INDEX_SCAN_H

#include "db/statement.h"
#include "descriptors/describer.h"
#include "index/disk.h"

struct scan {
    stipple_catalogue *catalogue;
    struct store *store;
    bool retry;
    bool reread;
    int64_t newest_image; /* before this scan */
    struct rules rules;
    struct volumes volumes;
    stipple_describer *describer;
    struct own_files own_files;    /* the catalogue and its journals, which a scan passes over */
    struct text_list scopes;       /* what to visit; none lies under another */
    struct text_list mount_points; /* found by the survey */
    struct id_list added_arrivals; /* new paths of known images, which may turn out to have moved */
    uint64_t surveyed;
    stipple_index_counts counts;
};

enum work_item_kind {
    ITEM_READ,    /* a new or changed file */
    ITEM_REFRESH, /* an unchanged file whose state, options or sidecars changed */
    ITEM_REPORT,  /* something that could not even be looked at */
    ITEM_FORGET,  /* a skipped file that is gone */
    ITEM_MISSING,
    ITEM_OFFLINE
};

struct work_item {
    enum work_item_kind kind;
    const char *path;
    int64_t file_id; /* 0 for a new file */
    struct file_stamp stamp;
    const char *sidecars; /* the names to read, with slashes between; NULL to leave their labels alone */
    const char *reason;   /* of a ITEM_REPORT */
};

/* A work item that was taken from the queue: it is read on any thread, and then recorded. */
struct job {
    struct work_item item; /* its text is held by `texts` */
    struct text_list texts;
    bool has_likely_hash; /* in the described image's row, until the file's own replaces it */
    bool is_read;

    stipple_status outcome; /* of an ITEM_READ; the item's `reason` explains a failure */
    bool lacks_decoder;     /* which may be installed before the next scan */
    const char *format;
    struct described_image described;
    struct metadata metadata;
    struct text_list sidecar_keywords;
    struct text_list sidecar_problems; /* one a sidecar, in order; empty where there was none */
};

/* The columns of a file stamp, in the order in which scan_read_stamp takes them. */
#define SQL_STAMP "bytes, modified, inode, changed, volume, rules_stamp, sidecar_stamp"
struct file_stamp scan_read_stamp(const struct rows *rows, int first_column);

/* Of the given paths, each folder that is new and holds the files of an offline root takes over that root. */
stipple_status scan_follow_roots(struct scan *scan, const stipple_index_options *options,
                                 stipple_error *error);

/* Fills the queue, and counts the files that need no work. */
stipple_status scan_survey(struct scan *scan, stipple_error *error);

stipple_status scan_run_pipeline(struct scan *scan, stipple_error *error);

/* The path of the job's next sidecar, as text to free, and `*names` moved past it. NULL if memory ran out. */
char *job_next_sidecar(const struct job *job, const char **names);

/* Writes the outcome to the catalogue, inside the caller's transaction. */
stipple_status job_record(const struct job *job, struct scan *scan, stipple_error *error);

/* Call it just before the row `file_id` is changed to `file`, which holds another image. */
stipple_status scan_note_overwrite(const struct scan *scan, int64_t file_id, const struct file_row *file,
                                   stipple_error *error);

/* For a file that moved before an upgrade could give it its new hash, so that its labels still follow it. */
stipple_status scan_note_rehashed(const struct scan *scan, const struct file_row *file, stipple_error *error);

stipple_status scan_resolve_overwrites(struct scan *scan, stipple_error *error);
stipple_status scan_resolve_moves(struct scan *scan, stipple_error *error);

#endif
