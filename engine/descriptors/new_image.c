#include "descriptors/describer.h"

#include "image/sharpness.h"

stipple_status described_image_make(const stipple_describer *describer, const struct picture *picture,
                                    struct described_image *described, stipple_error *error)
{
    described->row.format = picture->format;
    described->row.width = picture->width;
    described->row.height = picture->height;
    described->row.sharpness = sharpness_measure(&picture->image);
    TRY(buffer_reserve(&described->vector, describer->kind.shape.size, error));
    TRY(describer_describe(describer, &picture->image, described->vector.bytes, error));
    described->vector.size = describer->kind.shape.size;
    return codec_make_thumbnail(&picture->image, &described->thumbnail, error);
}

stipple_status described_image_store(const stipple_describer *describer,
                                     const struct described_image *described, int64_t *image_id, bool *is_new,
                                     stipple_error *error)
{
    struct store *store = &describer->catalogue->store;
    TRY(store_find_image(store, described->row.hash, image_id, error));
    if (is_new)
        *is_new = *image_id == 0;
    if (*image_id != 0)
        return STIPPLE_OK;
    if (described->vector.size == 0)
        return FAIL(error, STIPPLE_BUSY, "%s: another program removed an image that was in use; try again",
                    store_path(store));
    TRY(store_add_image(store, &described->row, image_id, error));
    TRY(store_put_thumbnail(store, *image_id, &described->thumbnail, error));
    return kind_put_vector(describer->catalogue, &describer->kind, *image_id, described->vector.bytes, error);
}

void described_image_release(struct described_image *described)
{
    buffer_release(&described->vector);
    buffer_release(&described->thumbnail);
}
