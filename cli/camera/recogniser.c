#include "cli/camera/recogniser.h"

#include "cli/answers.h"
#include "cli/output.h"

stipple_status recogniser_open_model(struct recogniser *recogniser, stipple_catalogue *catalogue,
                                     const char *model, const stipple_scene_options *scene,
                                     stipple_error *error)
{
    *recogniser = (struct recogniser){.catalogue = catalogue};
    stipple_status status = stipple_classifier_open(catalogue, model, &recogniser->classifier, error);
    if (status == STIPPLE_OK)
        status = stipple_describer_create(catalogue, stipple_classifier_kind(recogniser->classifier)->name,
                                          &recogniser->describer, error);
    return status == STIPPLE_OK ? stipple_scene_open(catalogue, scene, &recogniser->scene, error) : status;
}

stipple_status recogniser_open(struct recogniser *recogniser, const struct invocation *call,
                               stipple_catalogue *catalogue, const stipple_scene_options *scene,
                               stipple_error *error)
{
    const stipple_status status =
        recogniser_open_model(recogniser, catalogue, option_text(call, "model"), scene, error);
    recogniser->call = call;
    return status;
}

void recogniser_close(struct recogniser *recogniser)
{
    json_decref(recogniser->examples);
    stipple_scene_close(recogniser->scene);
    stipple_describer_destroy(recogniser->describer);
    stipple_classifier_close(recogniser->classifier);
}

bool recogniser_is_current(const struct recogniser *recogniser)
{
    bool same_classifier, same_scene;
    return stipple_classifier_is_current(recogniser->classifier, recogniser->catalogue, &same_classifier,
                                         NULL) != STIPPLE_OK ||
           stipple_scene_is_current(recogniser->scene, recogniser->catalogue, &same_scene, NULL) !=
               STIPPLE_OK ||
           (same_classifier && same_scene);
}

stipple_status recogniser_add_json(const struct recogniser *recogniser, json_t *line,
                                   const struct recognition *recognition, stipple_error *error)
{
    static const stipple_answer nothing;
    const stipple_sighting *seen = &recognition->sighting;
    const bool is_empty = seen->sight == STIPPLE_EMPTY;
    const stipple_status status =
        answer_add_json(line, recogniser->catalogue, is_empty ? &nothing : &recognition->answer, error);
    if (is_empty)
        json_object_set_new(line, "empty", json_true());
    if (seen->sight == STIPPLE_OBJECT)
        json_object_set_new(line, "box",
                            json_pack("{si si si si}", "x", (int)seen->left, "y", (int)seen->top, "width",
                                      (int)seen->width, "height", (int)seen->height));
    return status;
}

static stipple_status print_as_json(const struct recogniser *recogniser, json_t *line,
                                    const struct recognition *recognition, stipple_error *error)
{
    const stipple_status status = recogniser_add_json(recogniser, line, recognition, error);
    print_json(line);
    return status;
}

/* Gives whether there was an answer to print. */
static bool print_as_text(const char *name, const struct recognition *recognition)
{
    if (recognition->sighting.sight != STIPPLE_EMPTY) {
        answer_print_line(name, &recognition->answer);
        return true;
    }
    print_text(stdout, name);
    puts(": nothing there");
    return false;
}

stipple_status recogniser_print_file(const struct recogniser *recogniser, const char *path,
                                     const struct recognition *recognition, stipple_error *error)
{
    if (recogniser->call->json)
        return print_as_json(recogniser, or_exit(json_pack("{so}", "path", json_text(path))), recognition,
                             error);
    if (print_as_text(path, recognition))
        return answer_print_nearest(recogniser->catalogue, &recognition->answer, error);
    return STIPPLE_OK;
}

/* Keeps what the catalogue says of the nearest examples, or fills that in if it could not be asked. */
static void remember_examples(json_t *examples, json_t *nearest, bool was_asked)
{
    for (size_t i = 0; i < json_array_size(nearest); i++) {
        json_t *example = json_array_get(nearest, i);
        char id[32];
        snprintf(id, sizeof id, "%" JSON_INTEGER_FORMAT,
                 json_integer_value(json_object_get(example, "image_id")));
        json_t *known = json_object_get(examples, id);
        if (was_asked) {
            json_object_set(examples, id, example);
        } else if (known) {
            json_object_set(example, "path", json_object_get(known, "path"));
            json_object_update_missing(example, known);
        }
    }
}

static stipple_status print_frame_as_json(struct recogniser *recogniser, uint64_t number,
                                          const struct recognition *recognition, stipple_error *error)
{
    json_t *line = or_exit(json_pack("{ss sI}", "path", "-", "frame", (json_int_t)number));
    stipple_status status = recogniser_add_json(recogniser, line, recognition, error);
    const bool is_locked = status == STIPPLE_BUSY;
    if (is_locked)
        status = answer_add_json(line, NULL, &recognition->answer, error);
    if (!recogniser->examples)
        recogniser->examples = or_exit(json_object());
    remember_examples(recogniser->examples, json_object_get(line, "nearest"), !is_locked);
    print_json(line);
    return status;
}

stipple_status recogniser_print_frame(struct recogniser *recogniser, uint64_t number,
                                      const struct recognition *recognition, stipple_error *error)
{
    if (recogniser->call->json)
        return print_frame_as_json(recogniser, number, recognition, error);
    char name[32];
    snprintf(name, sizeof name, "frame %llu", (unsigned long long)number);
    print_as_text(name, recognition);
    return STIPPLE_OK;
}
