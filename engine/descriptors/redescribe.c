/* Describes and measures catalogued images again, from their originals or their thumbnails. */
#include "descriptors/redescribe.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "codec/picture.h"
#include "db/images.h"
#include "descriptors/upgrade.h"
#include "image/sharpness.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_EXAMPLES = 500,
    BATCH = 256
};

bool redescribe_read_original(const struct image_source *source, uint32_t short_side, struct picture *picture)
{
    char *path = source->path ? stipple_path_bytes(source->path) : NULL;
    if (!path)
        return false;
    struct buffer contents = {0};
    struct reservation reservation = {0};
    const char *format;
    uint8_t hash[CODEC_HASH_SIZE];
    const bool is_decoded =
        picture_read_file(path, &contents, &reservation, &format, NULL) == STIPPLE_OK &&
        codec_hash(contents.bytes, contents.size, hash, NULL) == STIPPLE_OK &&
        memcmp(hash, source->hash, sizeof hash) == 0 &&
        codec_decode(contents.bytes, contents.size, short_side, picture, NULL) == STIPPLE_OK;
    picture_release_file(&contents, &reservation);
    free(path);
    return is_decoded;
}

/* Reads `count` of the `span` images at `ids`, evenly spaced. */
static stipple_status read_sources(struct store *store, const int64_t *ids, size_t span, size_t count,
                                   bool with_thumbnails, struct image_source *sources, stipple_error *error)
{
    TRY(store_begin_read(store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++) {
        const int64_t id = ids[(uint64_t)i * span / count];
        status = image_source_find(store, id, &sources[i], error);
        if (status == STIPPLE_OK && with_thumbnails)
            status = store_get_thumbnail(store, id, &sources[i].thumbnail, error);
    }
    return store_end(store, status, error);
}

static void release_sources(struct image_source *sources, size_t count)
{
    for (size_t i = 0; i < count; i++)
        image_source_release(&sources[i]);
}

/* A damaged thumbnail counts as a black picture, so that one cannot stop the rest. */
static stipple_status read_example(void *context, size_t index, struct image *square, stipple_error *error)
{
    const struct image_source *sources = context;
    struct image thumbnail;
    TRY(codec_read_thumbnail(&sources[index].thumbnail, &thumbnail, error));
    if (!thumbnail.rgb)
        return image_resize(&(struct image){1, 1, (uint8_t[3]){0}}, SQUARE_SIDE, SQUARE_SIDE, square, error);
    const stipple_status status = image_resize(&thumbnail, SQUARE_SIDE, SQUARE_SIDE, square, error);
    image_release(&thumbnail);
    return status;
}

stipple_status redescribe_learn(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                                void *learnt, size_t *picture_count, stipple_error *error)
{
    TRY(work_report(&catalogue->work, "learning words", 0, 0, error));
    struct id_list ids = {0};
    struct image_source sources[MOST_EXAMPLES] = {0};
    stipple_status status = store_list_pictures(&catalogue->store, &ids, error);
    const struct descriptor_examples examples = {size_min(ids.count, MOST_EXAMPLES), sources, read_example};
    if (status == STIPPLE_OK)
        status = read_sources(&catalogue->store, ids.items, ids.count, examples.count, true, sources, error);
    *picture_count = ids.count;
    if (status == STIPPLE_OK)
        status = descriptor->learn(&examples, catalogue->work.threads, learnt, error);
    release_sources(sources, examples.count);
    id_list_release(&ids);
    return status;
}

struct batch {
    stipple_describer *describer;
    enum fallback fallback;
    const int64_t *ids;
    size_t count;
    struct image_source sources[BATCH];
    bool is_described[BATCH];
    bool is_provisional[BATCH];
    uint8_t *vectors;
};

static stipple_status describe_source(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct batch *batch = context;
    struct image_source *source = &batch->sources[index];
    struct picture picture = {0};
    batch->is_provisional[index] = !redescribe_read_original(source, SQUARE_SIDE, &picture);
    if (batch->is_provisional[index])
        TRY(codec_read_thumbnail(&source->thumbnail, &picture.image, error));
    batch->is_described[index] = picture.image.rgb != NULL;
    if (!picture.image.rgb)
        return STIPPLE_OK;
    const stipple_status status = describer_describe(
        batch->describer, &picture.image, batch->vectors + index * batch->describer->kind.shape.size, error);
    image_release(&picture.image);
    return status;
}

/* Another program may have removed it since it was listed. */
static stipple_status refuse_if_there(struct store *store, int64_t image_id, stipple_error *error)
{
    bool is_there;
    TRY(image_exists(store, image_id, &is_there, error));
    if (!is_there)
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_DAMAGED,
                "image %" PRId64 " has neither its original nor a sound thumbnail; bring the original back,"
                " or delete that row of `images`",
                image_id);
}

static stipple_status store_batch(const struct batch *batch, stipple_error *error)
{
    struct store *store = &batch->describer->catalogue->store;
    const struct stored_kind *kind = &batch->describer->kind.parts[0].stored;
    for (size_t i = 0; i < batch->count; i++) {
        const uint8_t *vector = batch->vectors + i * kind->shape.size;
        if (batch->is_described[i] && kind->is_staged)
            TRY(store_stage_vector(store, kind, batch->ids[i], batch->sources[i].hash, vector,
                                   batch->is_provisional[i], error));
        else if (batch->is_described[i])
            TRY(store_put_remade(store, kind, batch->ids[i], vector, batch->is_provisional[i], error));
        else if (batch->fallback == THUMBNAIL_OR_FAIL)
            TRY(refuse_if_there(store, batch->ids[i], error));
    }
    return STIPPLE_OK;
}

static stipple_status run_batch(struct batch *batch, stipple_error *error)
{
    stipple_catalogue *catalogue = batch->describer->catalogue;
    struct store *store = &catalogue->store;
    TRY(read_sources(store, batch->ids, batch->count, batch->count, batch->fallback != PASS_OVER,
                     batch->sources, error));
    TRY(parallel_for(catalogue->work.threads, batch->count, describe_source, batch, error));
    /* Staging writes only a temporary table. */
    const bool writes =
        !batch->describer->kind.parts[0].stored.is_staged && memchr(batch->is_described, true, batch->count);
    TRY(writes ? store_begin(store, error) : store_begin_read(store, error));
    return store_end(store, store_batch(batch, error), error);
}

stipple_status redescribe_images(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                                 const struct id_list *ids, enum fallback fallback, stipple_error *error)
{
    if (ids->count == 0)
        return STIPPLE_OK;
    struct batch batch = {.fallback = fallback, .vectors = array_new(BATCH, descriptor->length)};
    if (!batch.vectors)
        return FAIL_NO_MEMORY(error);
    stipple_status status = stipple_describer_create(catalogue, descriptor->name, &batch.describer, error);
    for (size_t done = 0; done < ids->count && status == STIPPLE_OK; done += batch.count) {
        batch.ids = ids->items + done;
        batch.count = size_min(BATCH, ids->count - done);
        status = work_report(&catalogue->work, "describing", done, ids->count, error);
        if (status == STIPPLE_OK)
            status = run_batch(&batch, error);
        release_sources(batch.sources, batch.count);
    }
    stipple_describer_destroy(batch.describer);
    free(batch.vectors);
    return status;
}

struct measures {
    struct image_source sources[BATCH];
    int64_t sharpness[BATCH];
    bool is_from_original[BATCH];
};

static stipple_status measure_source(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct measures *measures = context;
    struct picture picture;
    measures->is_from_original[index] =
        redescribe_read_original(&measures->sources[index], SQUARE_SIDE, &picture);
    if (!measures->is_from_original[index])
        TRY(codec_read_thumbnail(&measures->sources[index].thumbnail, &picture.image, error));
    measures->sharpness[index] = picture.image.rgb ? sharpness_measure(&picture.image) : -1;
    image_release(&picture.image);
    return STIPPLE_OK;
}

static stipple_status measure_batch(stipple_catalogue *catalogue, const int64_t *ids, size_t count,
                                    struct measures *measures, stipple_error *error)
{
    struct store *store = &catalogue->store;
    TRY(read_sources(store, ids, count, count, true, measures->sources, error));
    TRY(parallel_for(catalogue->work.threads, count, measure_source, measures, error));
    TRY(store_begin(store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
        status =
            store_put_sharpness(store, ids[i], measures->sharpness[i], measures->is_from_original[i], error);
    return store_end(store, status, error);
}

stipple_status redescribe_sharpness(stipple_catalogue *catalogue, stipple_error *error)
{
    struct id_list ids = {0};
    stipple_status status = store_list_unmeasured(&catalogue->store, &ids, error);
    for (size_t done = 0; done < ids.count && status == STIPPLE_OK; done += BATCH) {
        struct measures measures = {0};
        status = work_report(&catalogue->work, "measuring sharpness", done, ids.count, error);
        if (status == STIPPLE_OK)
            status = measure_batch(catalogue, ids.items + done, size_min(BATCH, ids.count - done), &measures,
                                   error);
        release_sources(measures.sources, BATCH);
    }
    id_list_release(&ids);
    return status;
}
