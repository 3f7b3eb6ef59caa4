#include "db/images.h"

#include "db/statement.h"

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

stipple_status store_list_unmeasured(struct store *store, struct id_list *ids, stipple_error *error)
{
    return store_ids(store, "SELECT id FROM images WHERE sharpness_source IS NULL AND width IS NOT NULL",
                     NO_ARGS, ids, error);
}

stipple_status store_put_sharpness(struct store *store, int64_t image_id, int64_t sharpness,
                                   bool is_from_original, stipple_error *error)
{
    return store_run(store, "UPDATE images SET sharpness = ?, sharpness_source = ? WHERE id = ?",
                     ARGS(sharpness < 0 ? NULL_VALUE : INTEGER(sharpness),
                          TEXT(is_from_original ? "original" : "thumbnail"), INTEGER(image_id)),
                     error);
}
