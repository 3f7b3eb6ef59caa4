/* The textured examples of a model, with an index of their keypoints and a cache of their appearances. */
#include "classify/objects/objects.h"

#include <math.h>
#include <stdatomic.h>

#define SHAPE_TOLERANCE 0.01F /* in the ratio of the sides */

static bool has_camera_shape(const struct keypoints *picture)
{
    static const float shapes[] = {4.0F / 3, 3.0F / 2, 16.0F / 9, 5.0F / 4, 11.0F / 9};
    const float shape =
        (float)size_max(picture->width, picture->height) / (float)size_min(picture->width, picture->height);
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (fabsf(shape - shapes[i]) < SHAPE_TOLERANCE)
            return true;
    return false;
}

stipple_status gallery_add(struct gallery *gallery, int64_t image_id, uint32_t class_index,
                           struct other_classes others, bool is_frame, const struct buffer *keypoints,
                           const struct buffer *thumbnail, stipple_error *error)
{
    if (keypoints->size < keypoints_blob_size(LEAST_TEXTURE))
        return STIPPLE_OK;
    const size_t index = gallery->count;
    if (!array_reserve(&gallery->pictures, &gallery->picture_capacity, index + 1,
                       sizeof *gallery->pictures) ||
        !array_reserve(&gallery->keypoints, &gallery->keypoints_capacity, index + 1,
                       sizeof *gallery->keypoints))
        return FAIL_NO_MEMORY(error);
    TRY(keypoints_unpack(keypoints->bytes, keypoints->size, &gallery->keypoints[index], error));
    gallery->pictures[gallery->count++] = (struct gallery_picture){
        .image_id = image_id,
        .class_index = class_index,
        .others = others,
        .is_frame = is_frame,
        .is_from_camera =
            is_frame || (gallery->keypoints[index].count && has_camera_shape(&gallery->keypoints[index]))};
    return buffer_append(&gallery->pictures[index].thumbnail, thumbnail->bytes, thumbnail->size, error);
}

stipple_status gallery_finish(struct gallery *gallery, stipple_error *error)
{
    return lookup_build(&gallery->lookup, gallery->keypoints, gallery->count, error);
}

void gallery_release(struct gallery *gallery)
{
    for (size_t i = 0; i < gallery->count; i++) {
        keypoints_release(&gallery->keypoints[i]);
        buffer_release(&gallery->pictures[i].thumbnail);
        appearance_destroy(gallery->pictures[i].appearance);
    }
    free(gallery->keypoints);
    free(gallery->pictures);
    lookup_release(&gallery->lookup);
    *gallery = (struct gallery){0};
}

stipple_status gallery_appearance(const struct gallery *gallery, size_t index,
                                  const struct appearance **appearance, stipple_error *error)
{
    struct appearance *known = atomic_load(&gallery->pictures[index].appearance), *made;
    if (!known) {
        TRY(appearance_create(gallery, index, &made, error));
        /* Another thread may have made the same meanwhile. */
        if (atomic_compare_exchange_strong(&gallery->pictures[index].appearance, &known, made))
            known = made;
        else
            appearance_destroy(made);
    }
    *appearance = known;
    return STIPPLE_OK;
}
