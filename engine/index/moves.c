/*
 * Following files that moved one by one. The pipeline records an *arrival* for each new path of a known
 * image. A *departure* is an older file of such an image that is gone; each is paired with an arrival, and
 * deleted.
 */
#include "base/file.h"
#include "index/scan.h"

#include <string.h>

struct departures {
    struct id_list files;
    struct text_list roots; /* one a file */
};

/* `row` is one of list_departures. */
static stipple_status add_if_gone(struct volumes *volumes, const struct rows *row, const char *folder,
                                  struct departures *departures, stipple_error *error)
{
    /* A file on an unplugged disk may only have been copied. It has moved if an arrival has its inode. */
    const stipple_state state = disk_state(volumes->rules, rows_text(row, 1), false);
    bool is_gone = state != STIPPLE_PRESENT && rows_integer(row, 2);
    if (state == STIPPLE_MISSING && !is_gone)
        TRY(volumes_is_here(volumes, folder, rows_integer(row, 3), &is_gone, error));
    if (!is_gone)
        return STIPPLE_OK;
    const char *root = volumes_root(volumes, folder);
    TRY(text_list_add(&departures->roots, root, strlen(root), error));
    return id_list_add(&departures->files, rows_integer(row, 0), error);
}

static stipple_status list_departures(struct scan *scan, struct departures *departures, stipple_error *error)
{
    static const char sql[] = "WITH arrived AS (SELECT f.image_id, inode, modified FROM arrivals CROSS JOIN "
                              "files AS f ON id = file_id)"
                              " SELECT id, path, (image_id, inode, modified) IN arrived, volume FROM files"
                              " WHERE image_id IN (SELECT image_id FROM arrived) AND origin = 'file'"
                              " AND (id NOT IN (SELECT file_id FROM arrivals) OR state <> 'present')";
    struct rows rows = store_select(scan->store, sql, NO_ARGS, error);
    while (rows_next(&rows)) {
        char *folder = path_folder(rows_text(&rows, 1));
        rows.status =
            folder ? add_if_gone(&scan->volumes, &rows, folder, departures, error) : FAIL_NO_MEMORY(error);
        free(folder);
    }
    return rows_finish(&rows);
}

/*
 * Deletes a file that moved from under `root`, and uses up an arrival of its image, whose id it gives; 0 if
 * none is left.
 */
static stipple_status complete_move(struct store *store, int64_t file_id, const char *root,
                                    int64_t new_volume, int64_t *arrival_id, stipple_error *error)
{
    TRY(store_integer(store,
                      "SELECT id FROM arrivals AS a CROSS JOIN files AS f ON id = file_id"
                      " WHERE a.image_id = (SELECT image_id FROM files WHERE id = ?1)"
                      " AND f.image_id = a.image_id AND id <> ?1 AND state = 'present' ORDER BY file_id DESC",
                      ARGS(INTEGER(file_id)), arrival_id, error));
    if (*arrival_id == 0)
        return STIPPLE_OK;
    /*
     * The very same file shows that its disk is here, even if all the others have moved too. Under another
     * root, its number could be another disk's.
     */
    static const char keep_volume[] =
        "UPDATE files SET volume = old.volume FROM (SELECT volume, inode FROM files WHERE id = ?1) AS old"
        " WHERE id = ?2 AND files.inode = old.inode AND files.volume <> old.volume AND files.volume = ?3"
        " AND " SQL_WITHIN("+path", "?4");
    TRY(store_run(store, keep_volume,
                  ARGS(INTEGER(file_id), INTEGER(*arrival_id), INTEGER(new_volume), TEXT(root)), error));
    const struct arguments ids = ARGS(INTEGER(file_id), INTEGER(*arrival_id));
    TRY(store_run(store, "UPDATE OR IGNORE copy_choices SET file_id = ?2 WHERE file_id = ?1", ids, error));
    TRY(store_run(store, "UPDATE copy_choices SET keeper_id = ?2 WHERE keeper_id = ?1", ids, error));
    TRY(store_run(store, "DELETE FROM arrivals WHERE file_id = ?", ARGS(INTEGER(*arrival_id)), error));
    return store_delete_file(store, file_id, error);
}

static stipple_status complete_moves(struct scan *scan, const struct departures *departures,
                                     stipple_error *error)
{
    for (size_t i = 0; i < departures->files.count; i++) {
        int64_t arrival = 0;
        TRY(complete_move(scan->store, departures->files.items[i], departures->roots.items[i],
                          scan->volumes.new_volume, &arrival, error));
        scan->counts.moved += arrival != 0;
        scan->counts.added -= id_list_has(&scan->added_arrivals, arrival);
    }
    /* A decided overwrite is kept only while its old image has labels and no file. */
    TRY(store_run(scan->store,
                  "DELETE FROM overwrites WHERE is_carried NOT NULL"
                  " AND (EXISTS (SELECT 1 FROM files WHERE image_id = overwrites.image_id)"
                  " OR NOT EXISTS (SELECT 1 FROM image_labels WHERE image_id = overwrites.image_id))",
                  NO_ARGS, error));
    return store_run(scan->store, "DELETE FROM arrivals WHERE file_id > 0", NO_ARGS, error);
}

stipple_status scan_resolve_moves(struct scan *scan, stipple_error *error)
{
    struct departures departures = {0};
    stipple_status status = list_departures(scan, &departures, error);
    if (status == STIPPLE_OK && (status = store_begin(scan->store, error)) == STIPPLE_OK)
        status = store_end(scan->store, complete_moves(scan, &departures, error), error);
    id_list_release(&departures.files);
    text_list_release(&departures.roots);
    return status;
}
