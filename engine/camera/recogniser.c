/* The public recogniser: it joins the answer for a whole picture with the taught things found in it. */
#include <stipple/recognise.h>

#include "base/memory.h"
#include "camera/scene.h"
#include "classify/object_answers.h"
#include "descriptors/describer.h"

#include <stipple/photos.h>

#include <math.h>

struct stipple_recogniser {
    stipple_catalogue *catalogue;
    stipple_classifier *classifier;
    stipple_describer *describer;
    stipple_scene *scene;
    struct gallery gallery;
};

static const stipple_kind *kind_of(const stipple_recogniser *recogniser)
{
    return stipple_classifier_kind(recogniser->classifier);
}

stipple_status stipple_recogniser_open(stipple_catalogue *catalogue, const char *model,
                                       const stipple_scene_options *options, stipple_recogniser **recogniser,
                                       stipple_error *error)
{
    *recogniser = NULL;
    stipple_recogniser *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->catalogue = catalogue;
    stipple_status status = stipple_classifier_open(catalogue, model, &made->classifier, error);
    if (status == STIPPLE_OK)
        status = stipple_describer_create(catalogue, kind_of(made)->name, &made->describer, error);
    if (status == STIPPLE_OK)
        status = stipple_scene_open(catalogue, options, &made->scene, error);
    if (status == STIPPLE_OK)
        status = gallery_load(catalogue, made->classifier, &made->gallery, error);
    if (status == STIPPLE_OK)
        *recogniser = made;
    else
        stipple_recogniser_close(made);
    return status;
}

void stipple_recogniser_close(stipple_recogniser *recogniser)
{
    if (!recogniser)
        return;
    gallery_release(&recogniser->gallery);
    stipple_scene_close(recogniser->scene);
    stipple_describer_destroy(recogniser->describer);
    stipple_classifier_close(recogniser->classifier);
    free(recogniser);
}

stipple_status stipple_recogniser_set_confidence(stipple_recogniser *recogniser, double least,
                                                 stipple_error *error)
{
    return stipple_classifier_set_confidence(recogniser->classifier, least, error);
}

stipple_status stipple_recogniser_is_current(const stipple_recogniser *recogniser, bool *is_current,
                                             stipple_error *error)
{
    TRY(stipple_classifier_is_current(recogniser->classifier, recogniser->catalogue, is_current, error));
    return *is_current ? stipple_scene_is_current(recogniser->scene, recogniser->catalogue, is_current, error)
                       : STIPPLE_OK;
}

static enum detail detail_for(const stipple_recogniser *recogniser)
{
    return recogniser->gallery.count ? DETAIL_TO_SEARCH : DETAIL_NONE;
}

static struct rectangle rectangle_of(uint32_t left, uint32_t top, uint32_t width, uint32_t height)
{
    return (struct rectangle){(float)left, (float)top, (float)(left + width), (float)(top + height)};
}

static bool lies_on(const struct outline *outline, const struct rectangle *box)
{
    const struct outline other = outline_of_rectangle(box);
    return outline_overlap(outline, &other) > fminf(outline_area(outline), outline_area(&other)) / 3;
}

/* Whatever stood in a learnt background is part of it, so a thing counts only where the scene differs. */
static stipple_status look_before_background(const struct gallery *gallery,
                                             const struct segmentation *segmentation,
                                             struct scene_picture *picture, struct instances *instances,
                                             stipple_error *error)
{
    const stipple_sighting *object = &segmentation->sighting;
    struct rectangle boxes[1 + MOST_OTHERS] = {
        rectangle_of(object->left, object->top, object->width, object->height)};
    struct rectangle *all = &picture->wanted;
    *all = boxes[0];
    for (size_t i = 0; i < segmentation->others.count; i++) {
        const struct box other = segmentation->others.boxes[i];
        const struct rectangle box = boxes[1 + i] =
            rectangle_of(other.left, other.top, box_width(other), box_height(other));
        *all = (struct rectangle){fminf(all->left, box.left), fminf(all->top, box.top),
                                  fmaxf(all->right, box.right), fmaxf(all->bottom, box.bottom)};
    }
    TRY(instances_find(gallery, picture, instances, error));
    size_t kept = 0;
    for (size_t i = 0; i < instances->count; i++) {
        bool is_new = false;
        for (size_t box = 0; box <= segmentation->others.count; box++)
            is_new |= lies_on(&instances->items[i].outline, &boxes[box]);
        if (is_new)
            instances->items[kept++] = instances->items[i];
    }
    instances->count = kept;
    return STIPPLE_OK;
}

static stipple_status look_for_things(const stipple_recogniser *recogniser,
                                      const struct segmentation *segmentation, struct instances *instances,
                                      stipple_error *error)
{
    const stipple_sighting *sighting = &segmentation->sighting;
    instances_clear(instances, segmentation->width, segmentation->height);
    if (!recogniser->gallery.count || sighting->sight == STIPPLE_EMPTY)
        return STIPPLE_OK;
    const struct box shown = segmentation->detail_box;
    struct scene_picture picture = {
        .image = picture_detail(&segmentation->picture),
        .shown = rectangle_of(shown.left, shown.top, box_width(shown), box_height(shown))};
    picture.wanted = picture.shown;
    return sighting->sight == STIPPLE_OBJECT
               ? look_before_background(&recogniser->gallery, segmentation, &picture, instances, error)
               : instances_find(&recogniser->gallery, &picture, instances, error);
}

/* The recognition comes with its sighting, and with the answer for the whole picture. */
static stipple_status finish(const stipple_recogniser *recogniser, const struct instances *instances,
                             stipple_recognition *recognition, stipple_error *error)
{
    stipple_scene_settle(recogniser->scene, &recognition->sighting, &recognition->answer);
    return objects_answer(recogniser->classifier, &recogniser->gallery, instances, recognition, error);
}

stipple_status stipple_recognise_frame(const stipple_recogniser *recogniser, const stipple_frame *frame,
                                       stipple_recognition *recognition, stipple_error *error)
{
    *recognition = (stipple_recognition){0};
    struct segmentation segmentation;
    TRY(scene_segment(recogniser->scene, frame, detail_for(recogniser), &segmentation, error));
    recognition->sighting = segmentation.sighting;
    struct instances instances;
    void *vector = array_new(1, kind_of(recogniser)->size);
    stipple_status status =
        vector ? look_for_things(recogniser, &segmentation, &instances, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK && segmentation.sighting.sight != STIPPLE_EMPTY) {
        status = describer_describe(recogniser->describer, &segmentation.picture.image, vector, error);
        if (status == STIPPLE_OK)
            status = stipple_classify(recogniser->classifier, vector, 1, 1, &recognition->answer, error);
    }
    picture_release(&segmentation.picture);
    free(vector);
    return status == STIPPLE_OK ? finish(recogniser, &instances, recognition, error) : status;
}

stipple_status stipple_recognise_image(const stipple_recogniser *recogniser, int64_t image_id,
                                       stipple_recognition *recognition, stipple_error *error)
{
    *recognition = (stipple_recognition){0};
    void *vector = array_new(1, kind_of(recogniser)->size);
    if (!vector)
        return FAIL_NO_MEMORY(error);
    stipple_status status =
        stipple_image_vector(recogniser->catalogue, image_id, kind_of(recogniser)->name, vector, error);
    if (status == STIPPLE_OK)
        status = stipple_classify(recogniser->classifier, vector, 1, 1, &recognition->answer, error);
    free(vector);
    TRY(status);
    struct instances instances;
    TRY(instances_find_stored(recogniser->catalogue, &recogniser->gallery, &image_id, 1, &instances, error));
    return finish(recogniser, &instances, recognition, error);
}

struct file_batch {
    const stipple_recogniser *recogniser;
    struct scene_batch files;
    struct instances *instances;
    stipple_answer *answers;
};

static stipple_status look_in_file(void *context, size_t index, const struct segmentation *segmentation,
                                   stipple_error *error)
{
    const struct file_batch *batch = context;
    return look_for_things(batch->recogniser, segmentation, &batch->instances[index], error);
}

static stipple_status finish_file(const struct file_batch *batch, size_t index,
                                  stipple_recognition *recognition, stipple_error *error)
{
    const stipple_recogniser *recogniser = batch->recogniser;
    struct instances *instances = &batch->instances[index];
    *recognition = (stipple_recognition){0};
    if (batch->files.outcomes[index].status != STIPPLE_OK)
        return STIPPLE_OK;
    recognition->sighting = batch->files.sightings[index];
    if (recognition->sighting.sight != STIPPLE_EMPTY)
        recognition->answer = batch->answers[index];
    /* A file that was never decoded has been answered from its stored vector. */
    int64_t image_id;
    if (!instances->width && recogniser->gallery.count &&
        stipple_photos_find(recogniser->catalogue, batch->files.paths[index], &image_id, NULL) == STIPPLE_OK)
        TRY(instances_find_stored(recogniser->catalogue, &recogniser->gallery, &image_id, 1, instances,
                                  error));
    return finish(recogniser, instances, recognition, error);
}

stipple_status stipple_recognise_files(const stipple_recogniser *recogniser, const char *const *paths,
                                       size_t count, unsigned threads, stipple_recognition *recognitions,
                                       stipple_error *outcomes, stipple_error *error)
{
    struct file_batch batch = {.recogniser = recogniser,
                               .files = {.scene = recogniser->scene,
                                         .describer = recogniser->describer,
                                         .paths = paths,
                                         .vectors = array_new(count, kind_of(recogniser)->size),
                                         .sightings = array_new(count, sizeof(stipple_sighting)),
                                         .outcomes = outcomes,
                                         .detail = detail_for(recogniser),
                                         .visit = look_in_file,
                                         .context = &batch},
                               .instances = array_zeroed(count, sizeof *batch.instances),
                               .answers = array_new(count, sizeof *batch.answers)};
    const bool has_memory = batch.files.vectors && batch.files.sightings && batch.instances && batch.answers;
    stipple_status status = has_memory ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK) {
        scene_describe_batch(&batch.files, count, threads);
        status = stipple_classify(recogniser->classifier, batch.files.vectors, count, threads, batch.answers,
                                  error);
    }
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
        status = finish_file(&batch, i, &recognitions[i], error);
    free(batch.files.vectors);
    free(batch.files.sightings);
    free(batch.instances);
    free(batch.answers);
    return status;
}
