/* Images and their thumbnails. */
#ifndef STIPPLE_STORE_IMAGES_H
#define STIPPLE_STORE_IMAGES_H

#include "codec/codec.h"
#include "store/store.h"

struct image_row {
    uint8_t hash[CODEC_HASH_SIZE];
    const char *format; /* may be NULL */
    uint32_t width;     /* 0 where unknown */
    uint32_t height;
    int64_t capture_id; /* 0 for none */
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

#endif
