/*
 * One run of the indexer, in three steps. The survey compares folders with the catalogue and lists chores,
 * opening no file. The chores are then done on all threads and committed in batches. Last, files that
 * vanished are matched with those that appeared, and labels follow the photos that were edited.
 */
#ifndef STIPPLE_INDEX_SCAN_H
#define STIPPLE_INDEX_SCAN_H

#include "base/memory.h"
#include "descriptors/describer.h"
#include "index/disk.h"
#include "index/scan_sql.h"

#include <sys/stat.h>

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

/*
 * The first few names in each offline root, which spare trying every new folder against every root. A clue is
 * a name followed by its root's path, and they are sorted.
 */
stipple_status scan_list_clues(struct scan *scan, struct text_list *clues, stipple_error *error);

/* If a folder that is new to the catalogue holds the files of a root that is offline, follows that root. */
stipple_status scan_follow_root(struct scan *scan, const struct text_list *clues, const char *folder,
                                stipple_error *error);

/* Lists the chores for scopes, or roots under them. */
stipple_status scan_survey(struct scan *scan, const struct text_list *paths, stipple_error *error);

/* Lists the chores for the scopes' known folders that the survey did not come upon. */
stipple_status scan_survey_unseen(struct scan *scan, stipple_error *error);

stipple_status scan_do_chores(struct scan *scan, stipple_error *error);
stipple_status scan_settle_overwrites(struct scan *scan, stipple_error *error);
stipple_status scan_settle_moves(struct scan *scan, stipple_error *error);

#endif
