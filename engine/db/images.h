/* Images, with their thumbnails and keypoints. */
#ifndef STIPPLE_DB_IMAGES_H
#define STIPPLE_DB_IMAGES_H

#include "base/memory.h"
#include "codec/codec.h"
#include "db/store.h"
#include "keypoints/keypoints.h"

struct image_row {
    uint8_t hash[CODEC_HASH_SIZE];
    const char *format; /* may be NULL */
    uint32_t width;     /* 0 where unknown */
    uint32_t height;
    int64_t capture_id; /* 0 for none */
    int64_t sharpness;
};

/* The id is 0 if no image has that hash. */
stipple_status store_find_image(struct store *store, const uint8_t hash[CODEC_HASH_SIZE], int64_t *image_id,
                                stipple_error *error);

stipple_status store_add_image(struct store *store, const struct image_row *image, int64_t *image_id,
                               stipple_error *error);

stipple_status store_put_thumbnail(struct store *store, int64_t image_id, const struct buffer *jpeg,
                                   stipple_error *error);

/* Replaces the contents of `jpeg`, which is left empty if the image has no thumbnail. */
stipple_status store_get_thumbnail(struct store *store, int64_t image_id, struct buffer *jpeg,
                                   stipple_error *error);

/* Takes a row of `keypoints`. It replaces only points of an older version, or a thumbnail's by an original's.
 */
#define SQL_PUT_KEYPOINTS                                                                                    \
    "INSERT OR REPLACE INTO keypoints SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (SELECT 1 FROM keypoints"       \
    " WHERE image_id = ?1 AND (version, source = 'original') >= (?2, ?3 = 'original'))"

/* The rows that another catalogue is given. Points of a newer version become outdated, to be made again
 * there. */
#define SQL_SELECT_KEYPOINTS                                                                                 \
    "SELECT image_id, iif(version > " SQL_NUMBER(                                                            \
        KEYPOINTS_VERSION) ", 0, version), source, points FROM keypoints"

stipple_status store_put_keypoints(struct store *store, int64_t image_id, const struct buffer *points,
                                   bool is_from_original, stipple_error *error);

/* Replaces the contents of `points`, which is left empty if the image has none of today's version. */
stipple_status store_get_keypoints(struct store *store, int64_t image_id, struct buffer *points,
                                   stipple_error *error);

/* The pictures that lack their sharpness or their keypoints, or whose keypoints are outdated. */
#define SQL_UNMEASURED                                                                                       \
    "SELECT id FROM images WHERE sharpness_source IS NULL AND width IS NOT NULL UNION SELECT image_id"       \
    " FROM keypoints INDEXED BY keypoint_versions WHERE version < " SQL_NUMBER(KEYPOINTS_VERSION)

stipple_status store_list_unmeasured(struct store *store, struct id_list *ids, stipple_error *error);

/* Appends those whose keypoints are a thumbnail's, and which have a file that is present. */
stipple_status store_list_provisional(struct store *store, struct id_list *ids, stipple_error *error);

/* A negative `sharpness` means none. A thumbnail's only fills a gap, until the original is back. */
stipple_status store_put_sharpness(struct store *store, int64_t image_id, int64_t sharpness,
                                   bool is_from_original, stipple_error *error);

/* The id that ends a slice of the images after `after`, or INT64_MAX for the last slice. */
stipple_status images_end_of_slice(struct store *store, int64_t after, int64_t *last, stipple_error *error);

/* These append image ids in rising order, and read in slices. A picture is an image with a thumbnail. */
stipple_status store_list_pictures(struct store *store, struct id_list *ids, stipple_error *error);
stipple_status store_list_undescribed(struct store *store, int64_t kind_id, struct id_list *ids,
                                      stipple_error *error);

stipple_status image_exists(struct store *store, int64_t image_id, bool *is_there, stipple_error *error);

/* Where an image's pixels can be had. */
struct image_source {
    uint8_t hash[CODEC_HASH_SIZE];
    char *path; /* of a file that was present at the last scan, as text; or NULL */
    struct buffer thumbnail;
};

/* Fills in the hash and the path, unless the image is gone. `source` is to be released even on failure. */
stipple_status image_source_find(struct store *store, int64_t image_id, struct image_source *source,
                                 stipple_error *error);
void image_source_release(struct image_source *source);

#endif
