#include "cli/evaluation/evaluation.h"

#include "cli/classify/training.h"
#include "cli/output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void set_count(json_t *object, const char *key, size_t count)
{
    json_object_set_new(object, key, or_exit(json_integer((json_int_t)count)));
}

static void set_share(json_t *object, const char *key, double share)
{
    json_object_set_new(object, key, isnan(share) ? json_null() : or_exit(json_real(share)));
}

/* Gives the array, which the object owns. */
static json_t *set_array(json_t *object, const char *key)
{
    json_t *array = or_exit(json_array());
    json_object_set_new(object, key, array);
    return array;
}

static json_t *image_json(const stipple_evaluation *evaluation, const stipple_evaluated_image *image)
{
    json_t *object =
        or_exit(json_pack("{sI ss?}", "image_id", (json_int_t)image->image_id, "path", image->path));
    json_t *labels = set_array(object, "labels");
    for (size_t i = 0; i < image->class_count; i++)
        json_array_append_new(labels, json_text(evaluation->classes[image->classes[i]].label));
    if (image->outcome == STIPPLE_UNTESTED && !image->is_suspect)
        return object;
    json_object_update_new(object,
                           or_exit(json_pack("{so sf sb sI}", "candidate",
                                             json_text(evaluation->classes[image->candidate].label),
                                             "confidence", image->confidence, "unknown", !image->is_named,
                                             "example_image_id", (json_int_t)image->example_image_id)));
    return object;
}

static bool is_mistake(const stipple_evaluated_image *image)
{
    return image->outcome == STIPPLE_WRONG || (image->outcome == STIPPLE_STRANGER && image->is_named);
}

static bool is_suspect(const stipple_evaluated_image *image)
{
    return image->is_suspect;
}

static int compare_confidence(const void *left, const void *right)
{
    const stipple_evaluated_image *a = left, *b = right;
    if (a->confidence != b->confidence)
        return a->confidence > b->confidence ? -1 : 1;
    return a->image_id < b->image_id ? -1 : 1;
}

/* The most confident first. */
static void list_images(json_t *list, const stipple_evaluation *evaluation,
                        bool is_listed(const stipple_evaluated_image *))
{
    stipple_evaluated_image *listed = or_exit(calloc(evaluation->image_count, sizeof *listed));
    size_t count = 0;
    for (size_t i = 0; i < evaluation->image_count; i++)
        if (is_listed(&evaluation->images[i]))
            listed[count++] = evaluation->images[i];
    qsort(listed, count, sizeof *listed, compare_confidence);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, image_json(evaluation, &listed[i]));
    free(listed);
}

static void list_answers(json_t *list, const stipple_evaluation *evaluation)
{
    static const char *const outcomes[] = {"untested", "right", "wrong", "stranger"};
    for (size_t i = 0; i < evaluation->image_count; i++) {
        const stipple_evaluated_image *image = &evaluation->images[i];
        json_t *object = image_json(evaluation, image);
        json_object_update_new(
            object,
            or_exit(json_pack("{sI si ss}", "group", (json_int_t)evaluation->images[image->group].image_id,
                              "fold", (int)image->fold, "outcome",
                              image->is_left_out ? "left out" : outcomes[image->outcome])));
        json_array_append_new(list, object);
    }
}

/* A class with nothing to test has no accuracy, and goes last. */
static int compare_accuracy(const void *left, const void *right)
{
    const stipple_evaluated_class *a = left, *b = right;
    const double first = a->tested_count ? a->accuracy : 2, second = b->tested_count ? b->accuracy : 2;
    return first != second ? (first < second ? -1 : 1) : strcmp(a->label, b->label);
}

static void list_classes(json_t *list, const stipple_evaluation *evaluation)
{
    stipple_evaluated_class *classes = or_exit(calloc(evaluation->class_count, sizeof *classes));
    memcpy(classes, evaluation->classes, evaluation->class_count * sizeof *classes);
    qsort(classes, evaluation->class_count, sizeof *classes, compare_accuracy);
    for (const stipple_evaluated_class *one = classes; one < classes + evaluation->class_count; one++) {
        json_t *object = or_exit(json_pack("{so}", "label", json_text(one->label)));
        set_count(object, "images", one->image_count);
        set_count(object, "groups", one->group_count);
        set_count(object, "tested", one->tested_count);
        set_count(object, "right", one->right_count);
        set_count(object, "unknown", one->unknown_count);
        set_count(object, "predicted", one->predicted_count);
        set_share(object, "accuracy", one->accuracy);
        set_share(object, "precision", one->precision);
        json_array_append_new(list, object);
    }
    free(classes);
}

static void list_confusions(json_t *list, const stipple_evaluation *evaluation)
{
    for (size_t i = 0; i < evaluation->confusion_count; i++) {
        const stipple_confusion *pair = &evaluation->confusions[i];
        json_array_append_new(
            list, or_exit(json_pack("{so so sI}", "label", json_text(evaluation->classes[pair->actual].label),
                                    "taken_for", json_text(evaluation->classes[pair->predicted].label),
                                    "count", (json_int_t)pair->count)));
    }
}

/* Names the first few classes that have one group, of one image or else of several. */
static void note_lone_classes(json_t *notes, const stipple_evaluation *evaluation, bool of_one_image)
{
    json_t *labels = or_exit(json_array());
    size_t count = 0;
    for (size_t c = 0; c < evaluation->class_count; c++) {
        const stipple_evaluated_class *lone = &evaluation->classes[c];
        if (lone->group_count == 1 && (lone->image_count == 1) == of_one_image && count++ < 5)
            json_array_append_new(labels, json_text(lone->label));
    }
    char *names = joined_labels(labels);
    if (count)
        json_array_append_new(
            notes,
            json_sprintf("%zu label%s cannot be tested, having only %s: %s%s. Add %s.", count, plural(count),
                         of_one_image ? "one example" : "a single capture, or copies of one picture", names,
                         count > json_array_size(labels) ? ", ..." : "",
                         of_one_image ? "more examples" : "another capture or photo"));
    free(names);
    json_decref(labels);
}

static void list_notes(json_t *notes, const stipple_evaluation *evaluation, size_t left_out)
{
    const size_t joined = evaluation->image_count - evaluation->group_count;
    if (evaluation->class_count == 1)
        json_array_append_new(notes, json_string("There is only one label, so the first candidate cannot be "
                                                 "wrong. Only the share called unknown means anything."));
    note_lone_classes(notes, evaluation, true);
    note_lone_classes(notes, evaluation, false);
    if (left_out)
        json_array_append_new(notes, json_sprintf("Training left out %zu image%s with a copy, or a frame of "
                                                  "the same capture, in the test.",
                                                  left_out, plural(left_out)));
    else if (joined)
        json_array_append_new(notes, json_sprintf("%zu image%s stayed on the same side as a copy, or as a "
                                                  "frame of the same capture.",
                                                  joined, plural(joined)));
    if (evaluation->stranger_count)
        json_array_append_new(notes,
                              json_sprintf("The accuracy leaves out %zu stranger%s: tested images with "
                                           "no label that was taught.",
                                           evaluation->stranger_count, plural(evaluation->stranger_count)));
}

static json_t *split_json(const stipple_evaluate_options *options)
{
    if (options->test)
        return json_pack("{so}", "test", json_text(options->test));
    if (options->folds)
        return json_pack("{si}", "folds", (int)options->folds);
    return json_pack("{sf}", "train_share",
                     options->train_share > 0 ? options->train_share : STIPPLE_USUAL_TRAIN_SHARE);
}

json_t *evaluation_json(const stipple_evaluate_options *options, const stipple_evaluation *evaluation,
                        bool with_answers)
{
    size_t left_out = 0;
    for (size_t i = 0; i < evaluation->image_count; i++)
        left_out += evaluation->images[i].is_left_out;
    const char *descriptor = options->training.descriptor;
    json_t *line = or_exit(json_pack("{so so sI}", "descriptor",
                                     json_text(descriptor ? descriptor : STIPPLE_DEFAULT_KIND), "split",
                                     split_json(options), "seed", (json_int_t)options->training.seed));
    set_count(line, "images", evaluation->image_count);
    set_count(line, "groups", evaluation->group_count);
    set_count(line, "tested", evaluation->tested_count);
    set_count(line, "strangers", evaluation->stranger_count);
    set_count(line, "left_out", left_out);
    set_share(line, "accuracy", evaluation->accuracy);
    set_share(line, "named_accuracy", evaluation->named_accuracy);
    set_share(line, "unknown_share", evaluation->unknown_share);
    set_share(line, "strangers_refused", evaluation->strangers_refused);
    set_share(line, "average_precision", evaluation->average_precision);
    set_share(line, "retrieval_map", evaluation->retrieval_map);
    set_count(line, "retrieval_queries", evaluation->query_count);
    list_notes(set_array(line, "notes"), evaluation, left_out);
    json_t *rounds = set_array(line, "training");
    for (size_t i = 0; i < evaluation->round_count; i++)
        json_array_append_new(rounds, training_json(&evaluation->rounds[i]));
    list_classes(set_array(line, "classes"), evaluation);
    list_confusions(set_array(line, "confusions"), evaluation);
    list_images(set_array(line, "suspects"), evaluation, is_suspect);
    list_images(set_array(line, "mistakes"), evaluation, is_mistake);
    if (with_answers)
        list_answers(set_array(line, "answers"), evaluation);
    return line;
}
