/* Images and their thumbnails. */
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

/* Appends the pictures whose sharpness is yet to be measured. */
stipple_status store_list_unmeasured(struct store *store, struct id_list *ids, stipple_error *error);

/* A negative `sharpness` stands for none. One from a thumbnail is asked for again when an original is back.
 */
stipple_status store_put_sharpness(struct store *store, int64_t image_id, int64_t sharpness,
                                   bool is_from_original, stipple_error *error);

#endif
