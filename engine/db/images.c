/* The queries on images and thumbnails that several features share. */
#include "db/images.h"

#include "db/statement.h"

#include <string.h>

stipple_status store_find_image(struct store *store, const uint8_t hash[CODEC_HASH_SIZE], int64_t *image_id,
                                stipple_error *error)
{
    return store_integer(store, "SELECT id FROM images WHERE hash = ?", ARGS(BLOB(hash, CODEC_HASH_SIZE)),
                         image_id, error);
}

stipple_status store_add_image(struct store *store, const struct image_row *image, int64_t *image_id,
                               stipple_error *error)
{
    TRY(store_run(store,
                  "INSERT INTO images (hash, format, width, height, capture_id, sharpness, sharpness_source)"
                  " VALUES (?, ?, nullif(?, 0), nullif(?, 0), nullif(?, 0), ?, 'original')",
                  ARGS(BLOB(image->hash, CODEC_HASH_SIZE), TEXT(image->format), INTEGER(image->width),
                       INTEGER(image->height), INTEGER(image->capture_id), INTEGER(image->sharpness)),
                  error));
    *image_id = store_last_id(store);
    return STIPPLE_OK;
}

stipple_status store_put_thumbnail(struct store *store, int64_t image_id, const struct buffer *jpeg,
                                   stipple_error *error)
{
    return store_run(store, "INSERT OR REPLACE INTO thumbnails VALUES (?, ?)",
                     ARGS(INTEGER(image_id), BLOB(jpeg->bytes, jpeg->size)), error);
}

stipple_status store_get_thumbnail(struct store *store, int64_t image_id, struct buffer *jpeg,
                                   stipple_error *error)
{
    return store_blob(store, "SELECT jpeg FROM thumbnails WHERE image_id = ?", ARGS(INTEGER(image_id)), jpeg,
                      error);
}

stipple_status store_put_keypoints(struct store *store, int64_t image_id, const struct buffer *points,
                                   bool is_from_original, stipple_error *error)
{
    return store_run(store, SQL_PUT_KEYPOINTS,
                     ARGS(INTEGER(image_id), INTEGER(KEYPOINTS_VERSION),
                          TEXT(is_from_original ? "original" : "thumbnail"),
                          BLOB(points->bytes, points->size)),
                     error);
}

stipple_status store_get_keypoints(struct store *store, int64_t image_id, struct buffer *points,
                                   stipple_error *error)
{
    return store_blob(store, "SELECT points FROM keypoints WHERE image_id = ? AND version = ?",
                      ARGS(INTEGER(image_id), INTEGER(KEYPOINTS_VERSION)), points, error);
}

stipple_status store_list_unmeasured(struct store *store, struct id_list *ids, stipple_error *error)
{
    return store_ids(store, SQL_UNMEASURED, NO_ARGS, ids, error);
}

stipple_status store_list_provisional(struct store *store, struct id_list *ids, stipple_error *error)
{
    return store_ids(store,
                     "SELECT image_id FROM keypoints AS k INDEXED BY provisional_keypoints"
                     " WHERE source = 'thumbnail' AND version = ?"
                     " AND EXISTS (SELECT 1 FROM files WHERE image_id = k.image_id AND state = 'present')",
                     ARGS(INTEGER(KEYPOINTS_VERSION)), ids, error);
}

stipple_status store_put_sharpness(struct store *store, int64_t image_id, int64_t sharpness,
                                   bool is_from_original, stipple_error *error)
{
    return store_run(store,
                     "UPDATE images SET sharpness = ?1, sharpness_source = ?2"
                     " WHERE id = ?3 AND (?2 = 'original' OR sharpness_source IS NULL)",
                     ARGS(sharpness < 0 ? NULL_VALUE : INTEGER(sharpness),
                          TEXT(is_from_original ? "original" : "thumbnail"), INTEGER(image_id)),
                     error);
}

stipple_status images_end_of_slice(struct store *store, int64_t after, int64_t *last, stipple_error *error)
{
    TRY(store_integer(store, "SELECT id FROM images WHERE id > ? ORDER BY id LIMIT 1 OFFSET 8191",
                      ARGS(INTEGER(after)), last, error));
    *last = *last ? *last : INT64_MAX;
    return STIPPLE_OK;
}

/* `sql` lists the ids above ?1 and up to ?2, and may use the kind ?3. No lock is held between its runs. */
static stipple_status list_in_slices(struct store *store, const char *sql, int64_t kind_id,
                                     struct id_list *ids, stipple_error *error)
{
    for (int64_t after = INT64_MIN, last = 0; after < INT64_MAX; after = last) {
        TRY(images_end_of_slice(store, after, &last, error));
        struct arguments slice = ARGS(INTEGER(after), INTEGER(last), INTEGER(kind_id));
        slice.count -= !kind_id;
        TRY(store_ids(store, sql, slice, ids, error));
    }
    return STIPPLE_OK;
}

stipple_status store_list_pictures(struct store *store, struct id_list *ids, stipple_error *error)
{
    return list_in_slices(store,
                          "SELECT image_id FROM thumbnails WHERE image_id > ?1 AND image_id <= ?2 ORDER BY 1",
                          0, ids, error);
}

/* Thumbnails are large, so they are looked at last. */
stipple_status store_list_undescribed(struct store *store, int64_t kind_id, struct id_list *ids,
                                      stipple_error *error)
{
    return list_in_slices(
        store,
        "SELECT id FROM (SELECT id FROM images WHERE id > ?1 AND id <= ?2 EXCEPT SELECT image_id"
        " FROM vectors WHERE kind_id = ?3 AND image_id > ?1 AND image_id <= ?2 ORDER BY 1)"
        " CROSS JOIN thumbnails ON image_id = id ORDER BY 1",
        kind_id, ids, error);
}

stipple_status image_exists(struct store *store, int64_t image_id, bool *is_there, stipple_error *error)
{
    int64_t found = 0;
    TRY(store_integer(store, "SELECT 1 FROM images WHERE id = ?", ARGS(INTEGER(image_id)), &found, error));
    *is_there = found;
    return STIPPLE_OK;
}

stipple_status image_source_find(struct store *store, int64_t image_id, struct image_source *source,
                                 stipple_error *error)
{
    struct rows rows = store_select(store,
                                    "SELECT hash, path FROM images AS i LEFT JOIN files ON image_id = i.id"
                                    " AND state = 'present' WHERE i.id = ? LIMIT 1",
                                    ARGS(INTEGER(image_id)), error);
    size_t size = 0;
    const void *hash = rows_next(&rows) ? rows_blob(&rows, 0, &size) : NULL;
    const char *path = hash && size == sizeof source->hash ? rows_text(&rows, 1) : NULL;
    if (hash)
        memcpy(source->hash, hash, size_min(size, sizeof source->hash));
    if (path) {
        source->path = strdup(path);
        if (!source->path)
            rows.status = FAIL_NO_MEMORY(error);
    }
    return rows_finish(&rows);
}

void image_source_release(struct image_source *source)
{
    free(source->path);
    source->path = NULL;
    buffer_release(&source->thumbnail);
}
