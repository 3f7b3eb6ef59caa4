/* Decoding a part of a picture. */
#ifndef STIPPLE_CODEC_CROP_H
#define STIPPLE_CODEC_CROP_H

#include "codec/codec.h"
#include "image/mask.h"

#include <stipple/describe.h>

/* The crop in the pixels of a picture of that size. Fails if it does not fit. */
stipple_status crop_find(const stipple_crop *crop, uint32_t width, uint32_t height, struct box *box,
                         stipple_error *error);

struct crop_source {
    /* As codec_decode. */
    stipple_status (*decode)(const void *context, uint32_t short_side, struct picture *picture,
                             stipple_error *error);
    const void *context;
    uint32_t width; /* a guess or 0, which becomes the size as displayed */
    uint32_t height;
};

/* Gives what codec_decode_detail would for a file that held only the crop, and says where that is. */
stipple_status crop_decode(struct crop_source *source, const stipple_crop *crop, enum detail detail,
                           struct picture *picture, struct box *box, stipple_error *error);

#endif
