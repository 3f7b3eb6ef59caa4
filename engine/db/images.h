/* Images, with their thumbnails and keypoints. */
#ifndef STIPPLE_DB_IMAGES_H
#define STIPPLE_DB_IMAGES_H

#include "base/memory.h"
#include "codec/codec.h"
#include "db/store.h"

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

stipple_status store_put_keypoints(struct store *store, int64_t image_id, const struct buffer *points,
                                   bool is_from_original, stipple_error *error);

/* Replaces the contents of `points`, which is left empty if the image has none of today's version. */
stipple_status store_get_keypoints(struct store *store, int64_t image_id, struct buffer *points,
                                   stipple_error *error);

/* Appends the pictures whose sharpness is yet to be measured. */
stipple_status store_list_unmeasured(struct store *store, struct id_list *ids, stipple_error *error);

/* A negative `sharpness` means none. A thumbnail's is measured again once the original is back. */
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
