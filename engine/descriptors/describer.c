/* Describers: fitting pictures to open descriptors, and describing files and new images with them. */
#include "descriptors/describer.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "codec/picture.h"
#include "image/sharpness.h"
#include "keypoints/keypoints.h"

#include <stipple/photos.h>

#include <string.h>

static stipple_status open_part(stipple_describer *describer, struct kind_part part, stipple_error *error)
{
    stipple_catalogue *catalogue = describer->catalogue;
    struct open_part *open = &describer->parts[describer->part_count++];
    open->part = part;
    describer->input = part.descriptor->input;
    describer->scratch_size = size_max(describer->scratch_size, part.descriptor->scratch_size);
    /* A batch comes out end to end, which leaves no room between its vectors for other parts. */
    describer->batch_size = describer->part_count == 1 ? part.descriptor->batch_size : 1;
    return registry_open(catalogue ? &catalogue->registry : &describer->registry, catalogue, &part,
                         &open->state, error);
}

static stipple_status open_named(stipple_describer *describer, const char *name, stipple_error *error)
{
    struct kind *kind = &describer->kind;
    TRY(kind_resolve(describer->catalogue, name, kind, error));
    for (size_t i = 0; kind->is_computed && i < kind->part_count; i++)
        TRY(open_part(describer, kind->parts[i], error));
    return STIPPLE_OK;
}

static stipple_status is_made_for_new_images(struct store *store, const struct descriptor *descriptor,
                                             bool *is_made, stipple_error *error)
{
    struct stored_kind stored = {0};
    int64_t basis = 0;
    if (descriptor->is_learnt)
        TRY(stored_kind_find(store, descriptor->name, &stored, error));
    if (stored.id != 0 && !stored_kind_is_imported(&stored))
        TRY(store_get_vocabulary_basis(store, stored.id, &basis, error));
    *is_made = takes_scanned_pictures(descriptor) &&
               (descriptor->is_always_stored || basis >= KIND_SETTLED_PICTURES);
    return STIPPLE_OK;
}

static stipple_status open_for_new_images(stipple_describer *describer, const char *name,
                                          stipple_error *error)
{
    (void)name;
    stipple_catalogue *catalogue = describer->catalogue;
    describer->kind.is_computed = true;
    for (size_t i = 0; i < registry_count(catalogue); i++) {
        const struct descriptor *descriptor = registry_at(catalogue, i);
        bool is_made = false;
        TRY(is_made_for_new_images(&catalogue->store, descriptor, &is_made, error));
        if (!is_made)
            continue;
        struct kind kind;
        TRY(kind_resolve(catalogue, descriptor->name, &kind, error));
        /* Aligned, since the next part may be of floats. */
        kind.parts[0].offset = describer->kind.shape.size;
        describer->kind.shape.size += (kind.shape.size + sizeof(float) - 1) / sizeof(float) * sizeof(float);
        TRY(open_part(describer, kind.parts[0], error));
    }
    return STIPPLE_OK;
}

typedef stipple_status describer_opener(stipple_describer *describer, const char *name, stipple_error *error);

static stipple_status create(stipple_catalogue *catalogue, describer_opener *open, const char *name,
                             stipple_describer **describer, stipple_error *error)
{
    *describer = NULL;
    stipple_describer *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->catalogue = catalogue;
    made->parts = array_new(size_max(registry_count(catalogue), KIND_MOST_PARTS), sizeof *made->parts);
    stipple_status status = made->parts ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    /* A version and its vocabulary must be read in one transaction. */
    if (status == STIPPLE_OK && !catalogue)
        status = open(made, name, error);
    else if (status == STIPPLE_OK && (status = store_begin_read(&catalogue->store, error)) == STIPPLE_OK)
        status = store_end(&catalogue->store, open(made, name, error), error);
    if (status == STIPPLE_OK)
        *describer = made;
    else
        stipple_describer_destroy(made);
    return status;
}

stipple_status stipple_describer_create(stipple_catalogue *catalogue, const char *kind,
                                        stipple_describer **describer, stipple_error *error)
{
    return create(catalogue, open_named, kind, describer, error);
}

stipple_status describer_for_new_images(stipple_catalogue *catalogue, stipple_describer **describer,
                                        stipple_error *error)
{
    return create(catalogue, open_for_new_images, NULL, describer, error);
}

void stipple_describer_destroy(stipple_describer *describer)
{
    if (!describer)
        return;
    catalogue_cache_release(&describer->registry);
    free(describer->parts);
    free(describer);
}

const stipple_kind *stipple_describer_kind(const stipple_describer *describer)
{
    return &describer->kind.shape;
}

stipple_status describer_fit(struct descriptor_input input, const struct image *image, struct image *square,
                             stipple_error *error)
{
    if (input.fit == FIT_STRETCH)
        return image_resize(image, input.side, input.side, square, error);
    const uint32_t side = image->width < image->height ? image->width : image->height;
    struct image centre;
    TRY(image_crop(image, (image->width - side) / 2, (image->height - side) / 2, side, side, &centre, error));
    const stipple_status status = image_resize(&centre, input.side, input.side, square, error);
    image_release(&centre);
    return status;
}

static stipple_status describe_squares(const stipple_describer *describer, const struct image *squares,
                                       size_t count, uint8_t *vectors, stipple_error *error)
{
    void *scratch = descriptor_memory(describer->scratch_size);
    stipple_status status = scratch ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < describer->part_count && status == STIPPLE_OK; i++) {
        const struct open_part *open = &describer->parts[i];
        status = open->part.descriptor->describe(
            &(struct descriptor_batch){open->state, squares, count, scratch, vectors + open->part.offset},
            error);
    }
    free(scratch);
    return status;
}

stipple_status describer_describe_batch(const stipple_describer *describer, const struct image *images,
                                        size_t count, void *vectors, stipple_error *error)
{
    if (!describer->kind.is_computed)
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "%s vectors were imported, so only catalogued photos have one",
                    describer->kind.shape.name);
    struct image squares[DESCRIPTOR_LARGEST_BATCH], fitted[DESCRIPTOR_LARGEST_BATCH] = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++) {
        const bool fits =
            images[i].width == describer->input.side && images[i].height == describer->input.side;
        if (!fits)
            status = describer_fit(describer->input, &images[i], &fitted[i], error);
        squares[i] = fits ? images[i] : fitted[i];
    }
    if (status == STIPPLE_OK && count > 0)
        status = describe_squares(describer, squares, count, vectors, error);
    for (size_t i = 0; i < count; i++)
        image_release(&fitted[i]);
    return status;
}

stipple_status describer_describe(const stipple_describer *describer, const struct image *image, void *vector,
                                  stipple_error *error)
{
    return describer_describe_batch(describer, image, 1, vector, error);
}

stipple_status stipple_describe(const stipple_describer *describer, const stipple_picture *picture,
                                void *vector, stipple_error *error)
{
    return describer_describe(describer, &picture->decoded.image, vector, error);
}

struct file_batch {
    const stipple_describer *describer;
    const char *const *paths;
    uint8_t *vectors;
    stipple_error *outcomes;
};

struct file_task {
    const stipple_describer *describer;
    void *vector;
};

static stipple_status describe_contents(void *context, const struct buffer *contents, const char *format,
                                        stipple_error *error)
{
    (void)format;
    const struct file_task *task = context;
    struct picture picture;
    TRY(codec_decode(contents->bytes, contents->size, task->describer->input.side, &picture, error));
    const stipple_status status = describer_describe(task->describer, &picture.image, task->vector, error);
    image_release(&picture.image);
    return status;
}

static stipple_status describe_file(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    (void)error;
    const struct file_batch *batch = context;
    stipple_error *outcome = &batch->outcomes[index];
    struct file_task task = {batch->describer, batch->vectors + index * batch->describer->kind.shape.size};
    outcome->status = picture_use_file(batch->paths[index], describe_contents, &task, outcome);
    if (outcome->status != STIPPLE_OK)
        error_name(outcome, batch->paths[index]);
    return STIPPLE_OK;
}

static stipple_status fetch_stored(const stipple_describer *describer, const char *path, void *vector,
                                   stipple_error *error)
{
    int64_t image_id;
    TRY(stipple_photos_find(describer->catalogue, path, &image_id, error));
    const stipple_status status =
        kind_get_vector(describer->catalogue, &describer->kind, image_id, vector, error);
    if (status != STIPPLE_OK)
        error_name(error, path);
    return status;
}

void stipple_describe_files(const stipple_describer *describer, const char *const *paths, size_t count,
                            unsigned threads, void *vectors, stipple_error *outcomes)
{
    const size_t size = describer->kind.shape.size;
    const bool is_imported = !describer->kind.is_computed;
    struct file_batch batch = {describer, paths, vectors, outcomes};
    memset(vectors, 0, count * size);
    if (!is_imported)
        parallel_for(threads, count, describe_file, &batch, NULL);

    for (size_t i = 0; describer->catalogue && i < count; i++) {
        void *vector = batch.vectors + i * size;
        if (is_imported)
            outcomes[i].status = fetch_stored(describer, paths[i], vector, &outcomes[i]);
        else if (outcomes[i].status == STIPPLE_NOT_FOUND &&
                 fetch_stored(describer, paths[i], vector, NULL) == STIPPLE_OK)
            outcomes[i].status = STIPPLE_OK;
    }
}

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
    TRY((described->is_frame ? keypoints_make_frame_blob
                             : keypoints_make_blob)(picture_detail(picture), &described->keypoints, error));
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
    TRY(store_put_keypoints(store, *image_id, &described->keypoints, true, error));
    for (size_t i = 0; i < describer->part_count; i++) {
        const struct kind_part *part = &describer->parts[i].part;
        TRY(stored_kind_put_vector(store, &part->stored, *image_id, described->vector.bytes + part->offset,
                                   error));
    }
    return STIPPLE_OK;
}

void described_image_release(struct described_image *described)
{
    buffer_release(&described->vector);
    buffer_release(&described->thumbnail);
    buffer_release(&described->keypoints);
}
