/* Printing what the recogniser answered, for a person or as JSON. */
#include "cli/classify/answers.h"

#include "cli/output.h"

/* Runners-up below this would print as 0%. */
#define LEAST_SHOWN 0.005

/* Of an image's files, the first that is present stands for it. */
static stipple_status add_photo(void *example, const stipple_photo *photo, stipple_error *error)
{
    (void)error;
    if (photo->state == STIPPLE_PRESENT || json_is_null(json_object_get(example, "path")))
        if (!json_is_true(json_object_get(example, "present")))
            json_object_update_new(example,
                                   json_pack("{ss so sb}", "path", photo->path, "labels", json_labels(photo),
                                             "present", photo->state == STIPPLE_PRESENT));
    return STIPPLE_OK;
}

static stipple_status add_nearest(json_t *nearest, stipple_catalogue *catalogue, const stipple_answer *answer,
                                  stipple_error *error)
{
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < answer->nearest_count && status == STIPPLE_OK; i++) {
        const struct stipple_example *near = &answer->nearest[i];
        json_t *example = or_exit(json_pack("{sn sf so sI}", "path", "distance", near->distance, "label",
                                            json_text(near->label), "image_id", (json_int_t)near->image_id));
        const stipple_filter filter = {.image_ids = &near->image_id, .image_count = 1};
        if (catalogue)
            status = stipple_photos_each(catalogue, &filter, add_photo, example, error);
        json_array_append_new(nearest, example);
    }
    return status;
}

stipple_status answer_add_json(json_t *object, stipple_catalogue *catalogue,
                               const stipple_recognition *recognition, stipple_error *error)
{
    const stipple_answer *answer = &recognition->answer;
    json_t *candidates = json_array(), *nearest = json_array();
    for (size_t i = 0; i < answer->candidate_count; i++)
        json_array_append_new(candidates,
                              json_pack("{so sf}", "label", json_text(answer->candidates[i].label),
                                        "confidence", answer->candidates[i].confidence));
    const stipple_status status = add_nearest(nearest, catalogue, answer, error);
    json_object_update_new(object, or_exit(json_pack("{so so so}", "label", json_text(answer->label),
                                                     "candidates", candidates, "nearest", nearest)));
    const stipple_sighting *seen = &recognition->sighting;
    if (seen->sight == STIPPLE_EMPTY)
        json_object_set_new(object, "empty", json_true());
    if (seen->sight == STIPPLE_OBJECT)
        json_object_set_new(object, "box",
                            json_pack("{si si si si}", "x", (int)seen->left, "y", (int)seen->top, "width",
                                      (int)seen->width, "height", (int)seen->height));
    return status;
}

void answer_print_line(const char *name, const stipple_recognition *recognition)
{
    const stipple_answer *answer = &recognition->answer;
    const bool is_empty = recognition->sighting.sight == STIPPLE_EMPTY;
    print_text(stdout, name);
    fputs(is_empty ? ": nothing there" : answer->label ? ": " : ": unknown", stdout);
    for (size_t shown = 0; shown < answer->candidate_count; shown++) {
        const struct stipple_candidate *candidate = &answer->candidates[shown];
        if (shown > 0 && candidate->confidence < LEAST_SHOWN)
            break;
        if (shown > 0 || !answer->label)
            fputs(shown > 0 ? ", or " : "; most like ", stdout);
        print_text(stdout, candidate->label);
        printf(" (%.0f%%)", 100 * candidate->confidence);
    }
    putchar('\n');
}

stipple_status answer_print_nearest(stipple_catalogue *catalogue, const stipple_answer *answer,
                                    stipple_error *error)
{
    json_t *nearest = or_exit(json_array());
    const stipple_status status = add_nearest(nearest, catalogue, answer, error);
    for (size_t i = 0; i < json_array_size(nearest); i++) {
        const char *path = json_string_value(json_object_get(json_array_get(nearest, i), "path"));
        printf("  %.4f  ", answer->nearest[i].distance);
        print_text(stdout, answer->nearest[i].label);
        fputs("  ", stdout);
        print_text(stdout, path ? path : "");
        putchar('\n');
    }
    json_decref(nearest);
    return status;
}
