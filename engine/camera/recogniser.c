/* The public recogniser: describes the object in a picture, classifies it, and settles the answer. */
#include <stipple/recognise.h>

#include "base/memory.h"
#include "camera/scene.h"

struct stipple_recogniser {
    stipple_catalogue *catalogue;
    stipple_classifier *classifier;
    stipple_describer *describer;
    stipple_scene *scene;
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
        *recogniser = made;
    else
        stipple_recogniser_close(made);
    return status;
}

void stipple_recogniser_close(stipple_recogniser *recogniser)
{
    if (!recogniser)
        return;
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

/* Recognises a picture, or without one the stored vector of an image. */
static stipple_status recognise_one(const stipple_recogniser *recogniser, const struct scene_input *input,
                                    int64_t image_id, stipple_recognition *recognition, stipple_error *error)
{
    *recognition = (stipple_recognition){0};
    void *vector = array_new(1, kind_of(recogniser)->size);
    if (!vector)
        return FAIL_NO_MEMORY(error);
    stipple_status status = input ? scene_describe(recogniser->scene, recogniser->describer, input, vector,
                                                   &recognition->sighting, error)
                                  : stipple_image_vector(recogniser->catalogue, image_id,
                                                         kind_of(recogniser)->name, vector, error);
    if (status == STIPPLE_OK && recognition->sighting.sight != STIPPLE_EMPTY)
        status = stipple_classify(recogniser->classifier, vector, 1, 1, &recognition->answer, error);
    stipple_scene_settle(recogniser->scene, &recognition->sighting, &recognition->answer);
    free(vector);
    return status;
}

stipple_status stipple_recognise_frame(const stipple_recogniser *recogniser, const stipple_frame *frame,
                                       stipple_recognition *recognition, stipple_error *error)
{
    return recognise_one(recogniser, &(struct scene_input){.frame = frame}, 0, recognition, error);
}

stipple_status stipple_recognise_picture(const stipple_recogniser *recogniser, const stipple_picture *picture,
                                         stipple_recognition *recognition, stipple_error *error)
{
    return recognise_one(recogniser, &(struct scene_input){.picture = picture}, 0, recognition, error);
}

stipple_status stipple_recognise_image(const stipple_recogniser *recogniser, int64_t image_id,
                                       stipple_recognition *recognition, stipple_error *error)
{
    return recognise_one(recogniser, NULL, image_id, recognition, error);
}

stipple_status stipple_recognise_files(const stipple_recogniser *recogniser, const char *const *paths,
                                       size_t count, unsigned threads, stipple_recognition *recognitions,
                                       stipple_error *outcomes, stipple_error *error)
{
    void *vectors = array_new(count, kind_of(recogniser)->size);
    stipple_sighting *sightings = array_new(count, sizeof *sightings);
    stipple_answer *answers = array_new(count, sizeof *answers);
    stipple_status status = vectors && sightings && answers ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK) {
        stipple_scene_describe_files(recogniser->scene, recogniser->describer, paths, count, threads, vectors,
                                     sightings, outcomes);
        status = stipple_classify(recogniser->classifier, vectors, count, threads, answers, error);
    }
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++) {
        const bool was_read = outcomes[i].status == STIPPLE_OK;
        recognitions[i] = (stipple_recognition){.sighting = was_read ? sightings[i] : (stipple_sighting){0}};
        if (was_read && sightings[i].sight != STIPPLE_EMPTY)
            recognitions[i].answer = answers[i];
        stipple_scene_settle(recogniser->scene, &recognitions[i].sighting, &recognitions[i].answer);
    }
    free(vectors);
    free(sightings);
    free(answers);
    return status;
}
