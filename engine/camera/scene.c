#include "camera/scene.h"

#include "base/parallel.h"
#include "camera/backgrounds_sql.h"
#include "camera/captures_sql.h"
#include "codec/picture.h"
#include "descriptors/describer.h"

#include <stdlib.h>
#include <string.h>

static stipple_status list_backgrounds(stipple_catalogue *catalogue, const stipple_scene *scene,
                                       struct id_list *ids, stipple_error *error)
{
    if (scene->options.ignore_backgrounds)
        return STIPPLE_OK;
    return store_list_backgrounds(&catalogue->store, STIPPLE_MAX_BACKGROUNDS, ids, error);
}

static stipple_status load(stipple_catalogue *catalogue, stipple_scene *scene, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    stipple_status status = store_schema_version(&catalogue->store, &scene->schema_version, error);
    if (status == STIPPLE_OK)
        status = list_backgrounds(catalogue, scene, &scene->ids, error);
    for (size_t i = 0; i < scene->ids.count && status == STIPPLE_OK; i++)
        status = store_get_background(&catalogue->store, scene->ids.items[i], &scene->backgrounds[i], error);
    if (status == STIPPLE_OK && scene->ids.count > 0)
        status = store_has_captures(&catalogue->store, &scene->has_captures, error);
    return store_end(&catalogue->store, status, error);
}

stipple_status stipple_scene_open(stipple_catalogue *catalogue, const stipple_scene_options *options,
                                  stipple_scene **scene, stipple_error *error)
{
    *scene = NULL;
    const struct stipple_crop *crop = options ? &options->crop : NULL;
    if (crop && crop->width != 0 &&
        !(crop->left >= 0 && crop->top >= 0 && crop->width > 0 && crop->height > 0))
        return FAIL(error, STIPPLE_INVALID, "a crop needs a width and a height, and cannot start outside");
    stipple_scene *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    if (options)
        made->options = *options;
    const stipple_status status = load(catalogue, made, error);
    if (status == STIPPLE_OK)
        *scene = made;
    else
        stipple_scene_close(made);
    return status;
}

void stipple_scene_close(stipple_scene *scene)
{
    if (!scene)
        return;
    for (size_t i = 0; i < STIPPLE_MAX_BACKGROUNDS; i++)
        background_release(&scene->backgrounds[i]);
    id_list_release(&scene->ids);
    free(scene);
}

stipple_status stipple_scene_is_current(const stipple_scene *scene, stipple_catalogue *catalogue,
                                        bool *is_current, stipple_error *error)
{
    int64_t schema_version;
    TRY(store_schema_version(&catalogue->store, &schema_version, error));
    struct id_list ids = {0};
    const stipple_status status = list_backgrounds(catalogue, scene, &ids, error);
    *is_current = schema_version == scene->schema_version && ids.count == scene->ids.count &&
                  (ids.count == 0 || memcmp(ids.items, scene->ids.items, ids.count * sizeof *ids.items) == 0);
    id_list_release(&ids);
    return status;
}

stipple_status scene_look_at_file(const stipple_scene *scene, const char *path, struct look *look,
                                  stipple_error *error)
{
    *look = (struct look){0};
    struct buffer contents = {0};
    struct reservation reservation = {0};
    const char *format;
    stipple_status status = picture_read_file(path, &contents, &reservation, &format, error);
    const stipple_frame frame = {.bytes = contents.bytes, .size = contents.size};
    if (status == STIPPLE_OK)
        status = scene_look(scene, &(struct scene_input){.frame = &frame}, look, error);
    if (status != STIPPLE_OK)
        error_name(error, path);
    picture_release_file(&contents, &reservation);
    return status;
}

static stipple_status describe_and_release(const stipple_describer *describer, struct look *look,
                                           void *vector, stipple_sighting *sighting, stipple_error *error)
{
    *sighting = look->sighting;
    if (sighting->sight == STIPPLE_EMPTY)
        return STIPPLE_OK;
    const stipple_status status = describer_describe(describer, &look->picture.image, vector, error);
    image_release(&look->picture.image);
    return status;
}

stipple_status scene_describe(const stipple_scene *scene, const stipple_describer *describer,
                              const struct scene_input *input, void *vector, stipple_sighting *sighting,
                              stipple_error *error)
{
    struct look look;
    TRY(scene_look(scene, input, &look, error));
    return describe_and_release(describer, &look, vector, sighting, error);
}

stipple_status stipple_scene_describe(const stipple_scene *scene, const stipple_describer *describer,
                                      const stipple_frame *frame, void *vector, stipple_sighting *sighting,
                                      stipple_error *error)
{
    return scene_describe(scene, describer, &(struct scene_input){.frame = frame}, vector, sighting, error);
}

struct scene_batch {
    const stipple_scene *scene;
    const stipple_describer *describer;
    const char *const *paths;
    uint8_t *vectors;
    stipple_sighting *sightings;
    stipple_error *outcomes;
};

static stipple_status describe_file(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    (void)error;
    const struct scene_batch *batch = context;
    stipple_error *outcome = &batch->outcomes[index];
    struct look look;
    outcome->status = scene_look_at_file(batch->scene, batch->paths[index], &look, outcome);
    if (outcome->status == STIPPLE_OK)
        outcome->status = describe_and_release(batch->describer, &look,
                                               batch->vectors + index * batch->describer->kind.shape.size,
                                               &batch->sightings[index], outcome);
    return STIPPLE_OK;
}

void stipple_scene_describe_files(const stipple_scene *scene, const stipple_describer *describer,
                                  const char *const *paths, size_t count, unsigned threads, void *vectors,
                                  stipple_sighting *sightings, stipple_error *outcomes)
{
    memset(sightings, 0, count * sizeof *sightings);
    if (scene_is_plain(scene) || !describer->kind.parts[0].descriptor) {
        stipple_describe_files(describer, paths, count, threads, vectors, outcomes);
        return;
    }
    const size_t size = describer->kind.shape.size;
    struct scene_batch batch = {scene,     describer, paths, memset(vectors, 0, count * size),
                                sightings, outcomes};
    parallel_for(threads, count, describe_file, &batch, NULL);

    /* A catalogued file that is out of reach still has its stored vector, though only of the whole. */
    for (size_t i = 0; i < count && !scene_is_cropped(scene); i++)
        if (outcomes[i].status == STIPPLE_NOT_FOUND)
            stipple_describe_files(describer, paths + i, 1, 1, batch.vectors + i * size, outcomes + i);
}

void stipple_scene_settle(const stipple_scene *scene, const stipple_sighting *sighting,
                          stipple_answer *answer)
{
    static const double least_familiarity = 0.2;
    if (!scene->has_captures && sighting->sight == STIPPLE_OBJECT && answer->candidate_count > 0 &&
        answer->familiarity >= least_familiarity)
        answer->label = answer->candidates[0].label;
}
