#include "descriptors/describer.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "codec/picture.h"
#include "image/sharpness.h"

#include <stipple/photos.h>

#include <string.h>

static stipple_status load(stipple_describer *describer, const char *name, stipple_error *error)
{
    const struct kind *kind = &describer->kind;
    TRY(kind_resolve(describer->catalogue, name, &describer->kind, error));
    for (size_t i = 0; i < kind->part_count; i++)
        if (kind->parts[i].descriptor && kind->parts[i].descriptor->learn)
            TRY(kind_load_learnt(describer->catalogue, &kind->parts[i], &describer->learnt[i], error));
    return STIPPLE_OK;
}

/* A version and its vocabulary must be read together. */
static stipple_status load_from_catalogue(stipple_describer *describer, const char *name,
                                          stipple_error *error)
{
    struct store *store = &describer->catalogue->store;
    TRY(store_begin_read(store, error));
    return store_end(store, load(describer, name, error), error);
}

stipple_status stipple_describer_create(stipple_catalogue *catalogue, const char *kind,
                                        stipple_describer **describer, stipple_error *error)
{
    *describer = NULL;
    stipple_describer *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->catalogue = catalogue;
    const stipple_status status =
        catalogue ? load_from_catalogue(made, kind, error) : load(made, kind, error);
    if (status == STIPPLE_OK)
        *describer = made;
    else
        stipple_describer_destroy(made);
    return status;
}

void stipple_describer_destroy(stipple_describer *describer)
{
    for (size_t i = 0; describer && i < KIND_MOST_PARTS; i++)
        free(describer->learnt[i]);
    free(describer);
}

const stipple_kind *stipple_describer_kind(const stipple_describer *describer)
{
    return &describer->kind.shape;
}

static stipple_status describe_square(const stipple_describer *describer, const struct image *square,
                                      int8_t *vector, stipple_error *error)
{
    const struct kind *kind = &describer->kind;
    size_t scratch_size = 0;
    for (size_t i = 0; i < kind->part_count; i++)
        scratch_size = size_max(scratch_size, kind->parts[i].descriptor->scratch_size);
    void *scratch = descriptor_memory(scratch_size);
    if (!scratch)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < kind->part_count; i++)
        kind->parts[i].descriptor->describe(square, describer->learnt[i], scratch,
                                            vector + kind->parts[i].offset);
    free(scratch);
    return STIPPLE_OK;
}

stipple_status describer_describe(const stipple_describer *describer, const struct image *image, void *vector,
                                  stipple_error *error)
{
    const struct kind *kind = &describer->kind;
    if (!kind->parts[0].descriptor)
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "%s vectors were imported, so only catalogued photos have one", kind->shape.name);
    if (image->width == SQUARE_SIDE && image->height == SQUARE_SIDE)
        return describe_square(describer, image, vector, error);

    struct image square;
    TRY(image_resize(image, SQUARE_SIDE, SQUARE_SIDE, &square, error));
    const stipple_status status = describe_square(describer, &square, vector, error);
    image_release(&square);
    return status;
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

static stipple_status describe_file(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    (void)error;
    const struct file_batch *batch = context;
    stipple_error *outcome = &batch->outcomes[index];
    stipple_picture *picture;
    outcome->status = stipple_picture_read(batch->paths[index], &picture, outcome);
    if (outcome->status != STIPPLE_OK)
        return STIPPLE_OK;
    void *vector = batch->vectors + index * batch->describer->kind.shape.size;
    outcome->status = stipple_describe(batch->describer, picture, vector, outcome);
    if (outcome->status != STIPPLE_OK)
        error_name(outcome, batch->paths[index]);
    stipple_picture_destroy(picture);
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
    const bool is_imported = !describer->kind.parts[0].descriptor;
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
