/* Decoding a part of a picture: the whole is decoded just finely enough, and the part is cut from it. */
#include "codec/crop.h"

#include <math.h>

stipple_status crop_find(const stipple_crop *crop, uint32_t width, uint32_t height, struct box *box,
                         stipple_error *error)
{
    *box = (struct box){0, 0, width, height};
    if (crop->width == 0)
        return STIPPLE_OK;
    const bool in_shares = crop->left <= 1 && crop->top <= 1 && crop->width <= 1 && crop->height <= 1;
    const double across = in_shares ? width : 1, down = in_shares ? height : 1;
    const double left = round(crop->left * across), right = round((crop->left + crop->width) * across);
    const double top = round(crop->top * down), bottom = round((crop->top + crop->height) * down);
    if (!(left >= 0 && left < right && right <= width && top >= 0 && top < bottom && bottom <= height))
        return FAIL(error, STIPPLE_INVALID, "the crop %.0fx%.0f+%.0f+%.0f does not fit a picture of %ux%u",
                    right - left, bottom - top, left, top, width, height);
    *box = (struct box){(uint32_t)left, (uint32_t)top, (uint32_t)right, (uint32_t)bottom};
    return STIPPLE_OK;
}

/* The short side to decode to, so that the crop has `wanted` pixels on its own. */
static uint32_t side_for_crop(struct box crop, uint32_t wanted, uint32_t width, uint32_t height)
{
    const uint64_t crop_side = size_min(box_width(crop), box_height(crop));
    return (uint32_t)(((uint64_t)wanted * size_min(width, height) + crop_side - 1) / crop_side);
}

/* Decodes again, at the side that the crop needs, unless `whole` was decoded at that one. */
static stipple_status cut(const struct crop_source *source, struct box crop, uint32_t wanted, uint32_t *side,
                          struct picture *whole, struct image *image, stipple_error *error)
{
    const uint32_t needed = side_for_crop(crop, wanted, whole->width, whole->height);
    if (needed != *side) {
        picture_release(whole);
        *side = needed;
        TRY(source->decode(source->context, needed, whole, error));
    }
    const struct box part =
        box_scale(crop, whole->width, whole->height, whole->image.width, whole->image.height);
    return image_crop(&whole->image, part.left, part.top, box_width(part), box_height(part), image, error);
}

stipple_status crop_decode(struct crop_source *source, const stipple_crop *crop, enum detail detail,
                           struct picture *picture, struct box *box, stipple_error *error)
{
    /* Only decoding tells the size as displayed, so the guess may need a second try. */
    uint32_t side = SQUARE_SIDE;
    if (source->width && source->height &&
        crop_find(crop, source->width, source->height, box, NULL) == STIPPLE_OK)
        side = side_for_crop(*box, SQUARE_SIDE, source->width, source->height);
    struct picture whole;
    *picture = (struct picture){0};
    TRY(source->decode(source->context, side, &whole, error));
    source->width = whole.width;
    source->height = whole.height;
    stipple_status status = crop_find(crop, whole.width, whole.height, box, error);
    *picture = (struct picture){.width = box_width(*box), .height = box_height(*box), .format = "crop"};
    if (status == STIPPLE_OK)
        status = cut(source, *box, SQUARE_SIDE, &side, &whole, &picture->image, error);
    const uint32_t detail_side =
        status == STIPPLE_OK ? detail_short_side(detail, picture->width, picture->height) : 0;
    if (detail_side > SQUARE_SIDE)
        status = cut(source, *box, detail_side, &side, &whole, &picture->detail, error);
    picture_release(&whole);
    if (status != STIPPLE_OK)
        picture_release(picture);
    return status;
}
