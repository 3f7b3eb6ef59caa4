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
    BATCH = 256,
    MEASURED_A_THREAD = 32 /* in a batch, which is all that an interruption can cost */
};

bool redescribe_read_original(const struct image_source *source, uint32_t short_side, enum detail detail,
                              struct picture *picture)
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
        codec_decode_detail(contents.bytes, contents.size, short_side, detail, picture, NULL) == STIPPLE_OK;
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

struct example_sources {
    struct descriptor_input input;
    struct image_source items[MOST_EXAMPLES];
};

/* A damaged thumbnail counts as a black picture, so that one cannot stop the rest. */
static stipple_status read_example(void *context, size_t index, struct image *square, stipple_error *error)
{
    const struct example_sources *sources = context;
    const struct image black = {1, 1, (uint8_t[3]){0}};
    struct image thumbnail;
    TRY(codec_read_thumbnail(&sources->items[index].thumbnail, &thumbnail, error));
    const stipple_status status =
        describer_fit(sources->input, thumbnail.rgb ? &thumbnail : &black, square, error);
    image_release(&thumbnail);
    return status;
}

stipple_status redescribe_learn(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                                void *vocabulary, size_t *picture_count, stipple_error *error)
{
    TRY(work_report(&catalogue->work, "learning words", 0, 0, error));
    struct id_list ids = {0};
    struct example_sources sources = {.input = descriptor->input};
    stipple_status status = store_list_pictures(&catalogue->store, &ids, error);
    const struct descriptor_examples examples = {size_min(ids.count, MOST_EXAMPLES), &sources, read_example};
    if (status == STIPPLE_OK)
        status =
            read_sources(&catalogue->store, ids.items, ids.count, examples.count, true, sources.items, error);
    *picture_count = ids.count;
    if (status == STIPPLE_OK)
        status = descriptor->learn(&examples, catalogue->work.threads, vocabulary, error);
    release_sources(sources.items, examples.count);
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
    const uint8_t *vector_of[BATCH]; /* into `vectors`, for those that are described */
    uint8_t *vectors;
};

/* Decodes as many sources as the descriptor takes at once, and describes those that give a picture. */
static stipple_status describe_group(void *context, size_t group, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct batch *batch = context;
    const stipple_describer *describer = batch->describer;
    const size_t first = group * describer->batch_size, size = describer->kind.shape.size;
    const size_t end = size_min(first + describer->batch_size, batch->count);
    struct image images[DESCRIPTOR_LARGEST_BATCH];
    size_t count = 0;
    stipple_status status = STIPPLE_OK;
    for (size_t i = first; i < end && status == STIPPLE_OK; i++) {
        struct picture picture = {0};
        batch->is_provisional[i] =
            !redescribe_read_original(&batch->sources[i], describer->input.side, DETAIL_NONE, &picture);
        if (batch->is_provisional[i])
            status = codec_read_thumbnail(&batch->sources[i].thumbnail, &picture.image, error);
        batch->is_described[i] = picture.image.rgb != NULL;
        batch->vector_of[i] = batch->vectors + (first + count) * size;
        if (batch->is_described[i])
            images[count++] = picture.image;
    }
    if (status == STIPPLE_OK)
        status = describer_describe_batch(describer, images, count, batch->vectors + first * size, error);
    for (size_t i = 0; i < count; i++)
        image_release(&images[i]);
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
        const uint8_t *vector = batch->vector_of[i];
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
    const size_t groups = (batch->count - 1) / batch->describer->batch_size + 1;
    TRY(parallel_for(catalogue->work.threads, groups, describe_group, batch, error));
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
    struct batch batch = {.fallback = fallback,
                          .vectors = array_new(BATCH, kind_row(descriptor, NULL).shape.size)};
    if (!batch.vectors)
        return FAIL_NO_MEMORY(error);
    stipple_status status = stipple_describer_create(catalogue, descriptor->name, &batch.describer, error);
    if (status == STIPPLE_OK && !batch.describer->kind.is_computed)
        status = FAIL(error, STIPPLE_BUSY, "%s: another program imported %s vectors meanwhile; try again",
                      stipple_catalogue_path(catalogue), descriptor->name);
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
    const int64_t *ids;
    size_t count;
    bool uses_thumbnails;
    struct image_source sources[BATCH];
    int64_t sharpness[BATCH];
    struct buffer keypoints[BATCH];
    bool is_from_original[BATCH];
};

static stipple_status measure_source(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct measures *measures = context;
    const struct image_source *source = &measures->sources[index];
    struct picture picture = {0};
    measures->is_from_original[index] =
        redescribe_read_original(source, SQUARE_SIDE, DETAIL_TO_STORE, &picture);
    if (!measures->is_from_original[index])
        TRY(codec_read_thumbnail(&source->thumbnail, &picture.image, error));
    measures->sharpness[index] = picture.image.rgb ? sharpness_measure(&picture.image) : -1;
    const stipple_status status =
        picture.image.rgb ? keypoints_make_blob(picture_detail(&picture), &measures->keypoints[index], error)
                          : STIPPLE_OK;
    picture_release(&picture);
    return status;
}

static stipple_status store_measures(struct store *store, const struct measures *measures,
                                     stipple_error *error)
{
    for (size_t i = 0; i < measures->count; i++) {
        /* Meanwhile another program may have removed the image, or restored a backup with other ids. */
        int64_t id = 0;
        TRY(store_find_image(store, measures->sources[i].hash, &id, error));
        const bool is_from_original = measures->is_from_original[i];
        if (id != measures->ids[i] || !(is_from_original || measures->uses_thumbnails))
            continue;
        if (measures->keypoints[i].size > 0)
            TRY(store_put_keypoints(store, id, &measures->keypoints[i], is_from_original, error));
        TRY(store_put_sharpness(store, id, measures->sharpness[i], is_from_original, error));
    }
    return STIPPLE_OK;
}

static stipple_status measure_batch(stipple_catalogue *catalogue, struct measures *measures,
                                    stipple_error *error)
{
    struct store *store = &catalogue->store;
    const size_t count = measures->count;
    TRY(read_sources(store, measures->ids, count, count, measures->uses_thumbnails, measures->sources,
                     error));
    TRY(parallel_for(catalogue->work.threads, count, measure_source, measures, error));
    if (!measures->uses_thumbnails && !memchr(measures->is_from_original, true, count))
        return STIPPLE_OK;
    TRY(store_begin(store, error));
    return store_end(store, store_measures(store, measures, error), error);
}

typedef stipple_status picture_lister(struct store *store, struct id_list *ids, stipple_error *error);

static stipple_status measure_listed(stipple_catalogue *catalogue, picture_lister *list, bool uses_thumbnails,
                                     stipple_error *error)
{
    const size_t batch =
        size_min(BATCH, (size_t)MEASURED_A_THREAD * parallel_threads(catalogue->work.threads));
    struct id_list ids = {0};
    stipple_status status = list(&catalogue->store, &ids, error);
    for (size_t done = 0; done < ids.count && status == STIPPLE_OK; done += batch) {
        struct measures measures = {.ids = ids.items + done,
                                    .count = size_min(batch, ids.count - done),
                                    .uses_thumbnails = uses_thumbnails};
        status = work_report(&catalogue->work, "finding keypoints", done, ids.count, error);
        if (status == STIPPLE_OK)
            status = measure_batch(catalogue, &measures, error);
        release_sources(measures.sources, measures.count);
        for (size_t i = 0; i < measures.count; i++)
            buffer_release(&measures.keypoints[i]);
    }
    id_list_release(&ids);
    return status;
}

stipple_status redescribe_unmeasured(stipple_catalogue *catalogue, stipple_error *error)
{
    return measure_listed(catalogue, store_list_unmeasured, true, error);
}

stipple_status redescribe_provisional(stipple_catalogue *catalogue, stipple_error *error)
{
    return measure_listed(catalogue, store_list_provisional, false, error);
}
