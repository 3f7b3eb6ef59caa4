/*
 * Decides whether a person's labels follow a file that holds a new picture. They do if that is an edit of the
 * old one. It waits for the end of a scan, when it is known which photos were only renamed.
 */
#include "align/warp.h"
#include "base/file.h"
#include "db/images.h"
#include "index/scan.h"
#include "labels/labels.h"

#include <ctype.h>
#include <string.h>

enum {
    BATCH = 256
};

/* A row of `overwrites` (schema/009_identity.sql), while it is being decided. */
struct overwrite {
    int64_t id;
    int64_t images[2]; /* the old and the new; 0 if the row is gone */
    bool has_labels;   /* or removals, on the old */
    bool may_be_edit;
    bool is_edit;
    struct text_list paths;      /* the file's, and then any at which the old picture has lately arrived */
    struct buffer thumbnails[2]; /* empty unless they are to be compared */
};

stipple_status scan_note_overwrite(const struct scan *scan, int64_t file_id, const struct file_row *file,
                                   stipple_error *error)
{
    static const char sql[] =
        "INSERT INTO overwrites (image_id, path, new_image_id, is_edit) SELECT image_id, path, ?2, CASE"
        /* The file is as it was, and only the way of hashing it is new. */
        " WHEN changed = -1 AND (bytes, modified, inode) = (?6, ?7, ?8) THEN 1"
        /* Another catalogued photo was moved over it, which is no edit however alike the two look. */
        " WHEN ?2 <= ?3 AND (EXISTS (SELECT 1 FROM files WHERE image_id = ?2)"
        "  OR EXISTS (SELECT 1 FROM overwrites WHERE image_id = ?2 AND is_carried IS NOT 1)) THEN 0"
        /* Editors keep the time of the exposure. A round hour proves nothing: scanned prints share them. */
        " WHEN substr(taken_at, 1, 19) <> substr(nullif(?4, ''), 1, 19) THEN 0"
        " WHEN taken_at = ?4 AND camera = ?5 AND substr(taken_at, 15, 5) <> '00:00' THEN 1"
        " END FROM files WHERE id = ?1";
    return store_run(scan->store, sql,
                     ARGS(INTEGER(file_id), INTEGER(file->image_id), INTEGER(scan->newest_image),
                          TEXT(file->metadata->taken_at), TEXT(file->metadata->camera),
                          INTEGER(file->stamp.bytes), INTEGER(file->stamp.modified),
                          INTEGER(file->stamp.inode)),
                     error);
}

stipple_status scan_note_rehashed(const struct scan *scan, const struct file_row *file, stipple_error *error)
{
    return store_run(
        scan->store,
        "INSERT INTO overwrites (image_id, path, new_image_id, is_edit) SELECT image_id, ?1, ?2, 1"
        " FROM files WHERE bytes = ?3 AND modified = ?4 AND inode = ?5 AND changed = -1"
        " AND path <> ?1 AND image_id <> ?2",
        ARGS(TEXT(file->path), INTEGER(file->image_id), INTEGER(file->stamp.bytes),
             INTEGER(file->stamp.modified), INTEGER(file->stamp.inode)),
        error);
}

static stipple_status read_overwrite(struct store *store, int64_t id, struct overwrite *overwrite,
                                     stipple_error *error)
{
    static const char sql[] =
        "SELECT path, image_id, new_image_id, is_edit IS NOT 0, is_edit IS 1,"
        " EXISTS (SELECT 1 FROM image_labels WHERE image_id = o.image_id)"
        "  OR EXISTS (SELECT 1 FROM removed_labels WHERE image_id = o.image_id)"
        " FROM overwrites AS o WHERE id = ?1"
        " UNION ALL SELECT f.path, 0, 0, 0, 0, 0 FROM overwrites AS o CROSS JOIN arrivals USING (image_id)"
        " CROSS JOIN files AS f ON f.id = file_id WHERE o.id = ?1";
    *overwrite = (struct overwrite){.id = id};
    struct rows rows = store_select(store, sql, ARGS(INTEGER(id)), error);
    while (rows_next(&rows)) {
        if (overwrite->paths.count == 0)
            *overwrite = (struct overwrite){.id = id,
                                            .images = {rows_integer(&rows, 1), rows_integer(&rows, 2)},
                                            .may_be_edit = rows_integer(&rows, 3),
                                            .is_edit = rows_integer(&rows, 4),
                                            .has_labels = rows_integer(&rows, 5)};
        const char *path = rows_text(&rows, 0);
        rows.status = text_list_add(&overwrite->paths, path, strlen(path), error);
    }
    return rows_finish(&rows);
}

/* Editors keep an original as a.jpg~, a_original.jpg or Originals/a.jpg. Any other name is a renumbering. */
static bool was_renamed(const struct text_list *paths)
{
    const char *name = path_name(paths->items[0]), *dot = strrchr(name, '.');
    const size_t stem = dot ? (size_t)(dot - name) : strlen(name);
    for (size_t i = 1; i < paths->count; i++) {
        const char *other = path_name(paths->items[i]);
        if (strncmp(other, name, stem) == 0 && !isalnum((unsigned char)other[stem]))
            return false;
    }
    return paths->count > 1;
}

static stipple_status prepare_decision(struct store *store, int64_t id, struct overwrite *overwrite,
                                       stipple_error *error)
{
    TRY(read_overwrite(store, id, overwrite, error));
    if (!overwrite->has_labels || !overwrite->may_be_edit || was_renamed(&overwrite->paths)) {
        overwrite->is_edit = false;
        return STIPPLE_OK;
    }
    for (size_t i = 0; i < 2 && !overwrite->is_edit; i++)
        TRY(store_get_thumbnail(store, overwrite->images[i], &overwrite->thumbnails[i], error));
    return STIPPLE_OK;
}

static stipple_status compare(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct overwrite *overwrite = (struct overwrite *)context + index;
    bool *is_edit = &overwrite->is_edit;
    struct image images[2] = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < 2 && status == STIPPLE_OK; i++)
        status = codec_read_thumbnail(&overwrite->thumbnails[i], &images[i], error);
    const bool can_compare = images[0].rgb && images[1].rgb;
    if (status == STIPPLE_OK && can_compare)
        status = same_picture(&images[0], &images[1], is_edit, error);
    if (status == STIPPLE_OK && can_compare && !*is_edit)
        status = resembles_edit(&images[0], &images[1], is_edit, error);
    image_release(&images[0]);
    image_release(&images[1]);
    return status;
}

/* A batch ends before a picture that an earlier row of it may give labels to. */
static stipple_status read_batch(struct store *store, const int64_t *ids, size_t most,
                                 struct overwrite *batch, size_t *count, stipple_error *error)
{
    for (*count = 0; *count < most; ++*count) {
        struct overwrite *overwrite = &batch[*count];
        TRY(prepare_decision(store, ids[*count], overwrite, error));
        for (const struct overwrite *earlier = batch; earlier < overwrite; earlier++)
            if (earlier->may_be_edit && earlier->images[1] == overwrite->images[0])
                return STIPPLE_OK;
    }
    return STIPPLE_OK;
}

/* Carries the labels over if it is an edit, and counts what became of them. */
static stipple_status record_decision(struct scan *scan, int64_t id, bool is_edit, stipple_error *error)
{
    struct store *store = scan->store;
    static const char sql[] =
        "SELECT o.image_id, new_image_id, EXISTS (SELECT 1 FROM files WHERE image_id = o.image_id),"
        " EXISTS (SELECT label FROM image_labels WHERE image_id = o.image_id"
        "  EXCEPT SELECT label FROM image_labels WHERE image_id = new_image_id),"
        " new_image_id IN (SELECT id FROM images) FROM overwrites AS o WHERE id = ? AND is_carried IS NULL";
    struct rows rows = store_select(store, sql, ARGS(INTEGER(id)), error);
    if (!rows_next(&rows))
        return rows_finish(&rows);
    const int64_t old_image = rows_integer(&rows, 0), new_image = rows_integer(&rows, 1);
    const bool has_file = rows_integer(&rows, 2), has_other_labels = rows_integer(&rows, 3);
    is_edit = is_edit && rows_integer(&rows, 4);
    TRY(rows_finish(&rows));

    if (is_edit) {
        TRY(labels_repeat_removals(store, old_image, new_image, error));
        TRY(labels_copy(store, old_image, new_image, error));
    }
    scan->counts.carried += is_edit && has_other_labels;
    scan->counts.unplaced += !is_edit && has_other_labels && !has_file;
    return store_run(store, "UPDATE overwrites SET is_carried = ? WHERE id = ?",
                     ARGS(INTEGER(is_edit || !has_other_labels), INTEGER(id)), error);
}

static stipple_status record_batch(struct scan *scan, const struct overwrite *batch, size_t count,
                                   stipple_error *error)
{
    for (size_t i = 0; i < count; i++)
        TRY(record_decision(scan, batch[i].id, batch[i].is_edit, error));
    return STIPPLE_OK;
}

static stipple_status decide_batch(struct scan *scan, const int64_t *ids, size_t most,
                                   struct overwrite *batch, size_t *count, stipple_error *error)
{
    struct store *store = scan->store;
    TRY(store_begin_read(store, error));
    TRY(store_end(store, read_batch(store, ids, most, batch, count, error), error));
    TRY(parallel_for(scan->catalogue->work.threads, *count, compare, batch, error));
    TRY(store_begin(store, error));
    return store_end(store, record_batch(scan, batch, *count, error), error);
}

stipple_status scan_resolve_overwrites(struct scan *scan, stipple_error *error)
{
    struct id_list ids = {0};
    stipple_status status = store_ids(
        scan->store, "SELECT id FROM overwrites WHERE is_carried IS NULL ORDER BY id", NO_ARGS, &ids, error);
    for (size_t done = 0, count = 0; status == STIPPLE_OK && done < ids.count; done += count) {
        struct overwrite batch[BATCH] = {0};
        status = work_report(&scan->catalogue->work, "Comparing", done, ids.count, error);
        if (status == STIPPLE_OK)
            status =
                decide_batch(scan, ids.items + done, size_min(BATCH, ids.count - done), batch, &count, error);
        for (struct overwrite *overwrite = batch; overwrite < batch + BATCH; overwrite++) {
            text_list_release(&overwrite->paths);
            buffer_release(&overwrite->thumbnails[0]);
            buffer_release(&overwrite->thumbnails[1]);
        }
    }
    id_list_release(&ids);
    return status;
}
