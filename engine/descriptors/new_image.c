#include "descriptors/describer.h"

#include "image/sharpness.h"

stipple_status digest_picture(const stipple_describer *describer, const struct picture *picture,
                              struct digest *digest, stipple_error *error)
{
    digest->row.format = picture->format;
    digest->row.width = picture->width;
    digest->row.height = picture->height;
    digest->row.sharpness = sharpness_measure(&picture->image);
    TRY(buffer_reserve(&digest->vector, describer->kind.shape.size, error));
    TRY(describer_describe(describer, &picture->image, digest->vector.bytes, error));
    digest->vector.size = describer->kind.shape.size;
    return codec_make_thumbnail(&picture->image, &digest->thumbnail, error);
}

stipple_status digest_store(const stipple_describer *describer, const struct digest *digest,
                            int64_t *image_id, bool *is_new, stipple_error *error)
{
    struct store *store = &describer->catalogue->store;
    TRY(store_find_image(store, digest->row.hash, image_id, error));
    if (is_new)
        *is_new = *image_id == 0;
    if (*image_id != 0)
        return STIPPLE_OK;
    if (digest->vector.size == 0)
        return FAIL(error, STIPPLE_BUSY, "%s: another program removed an image that was in use; try again",
                    store_path(store));
    TRY(store_add_image(store, &digest->row, image_id, error));
    TRY(store_put_thumbnail(store, *image_id, &digest->thumbnail, error));
    return kind_put_vector(describer->catalogue, &describer->kind, *image_id, digest->vector.bytes, error);
}

void digest_release(struct digest *digest)
{
    buffer_release(&digest->vector);
    buffer_release(&digest->thumbnail);
}
