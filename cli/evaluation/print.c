/* An evaluation on standard output: as tables for a person, or as a line of JSON. */
#include "cli/evaluation/evaluation.h"

#include "cli/classify/training.h"
#include "cli/output.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEW_CLASSES = 10,
    FEW_PAIRS = 5,
    FEW_SUSPECTS = 10
};

/* Prints the title of a list of `count` rows, and gives how many of them to show. */
static size_t print_title(const char *title, size_t count, size_t most)
{
    printf("\n%s", title);
    if (most < count)
        printf(" (%zu of %zu; --all lists them all)", most, count);
    puts(":");
    return most < count ? most : count;
}

static void add_text(struct text_table *table, const char *bytes)
{
    char *text = utf8_text(bytes);
    text_table_add(table, text, false);
    free(text);
}

static void add_count(struct text_table *table, size_t count)
{
    char text[32];
    snprintf(text, sizeof text, "%zu", count);
    text_table_add(table, text, true);
}

static void add_share(struct text_table *table, double share)
{
    char text[16];
    text_table_add(table, format_share(share, text), true);
}

static void print_classes(const struct summary *summary, size_t most)
{
    const size_t shown = print_title("Labels, the weakest first", summary->evaluation->class_count, most);
    struct text_table *table =
        text_table_create((const char *[]){"label", "tested", "accuracy", "precision", "unknown"}, 5);
    for (const stipple_evaluated_class *one = summary->classes; one < summary->classes + shown; one++) {
        add_text(table, one->label);
        add_count(table, one->tested_count);
        add_share(table, one->accuracy);
        add_share(table, one->precision);
        add_count(table, one->unknown_count);
    }
    text_table_finish(table);
}

static void print_confusions(const stipple_evaluation *evaluation, size_t most)
{
    const size_t shown = print_title("Most confused", evaluation->confusion_count, most);
    struct text_table *table = text_table_create((const char *[]){"label", "taken for", "times"}, 3);
    for (const stipple_confusion *pair = evaluation->confusions; pair < evaluation->confusions + shown;
         pair++) {
        add_text(table, evaluation->classes[pair->actual].label);
        add_text(table, evaluation->classes[pair->predicted].label);
        add_count(table, pair->count);
    }
    text_table_finish(table);
}

static void print_suspects(const struct summary *summary, size_t most)
{
    const size_t shown = print_title("Likely wrong labels", summary->suspects.count, most);
    struct text_table *table =
        text_table_create((const char *[]){"labelled", "looks like", "confidence", "path"}, 4);
    for (size_t i = 0; i < shown; i++) {
        const stipple_evaluated_image *image = &summary->suspects.items[i];
        char *labels = joined_labels(summary->evaluation, image);
        add_text(table, labels);
        add_text(table, summary->evaluation->classes[image->candidate].label);
        add_share(table, image->confidence);
        add_text(table, image->path ? image->path : "-");
        free(labels);
    }
    text_table_finish(table);
}

void summary_print(const struct summary *summary, bool in_full)
{
    char percent[16];
    print_text(stdout, summary->headline);
    putchar('\n');
    for (const struct figure *figure = summary->figures; figure < summary->figures + FIGURE_COUNT; figure++)
        if (!isnan(figure->share))
            printf("  %-17s %6s  %s\n", figure->name, format_share(figure->share, percent), figure->meaning);
    for (size_t i = 0; i < summary->note_count; i++) {
        print_text(stdout, summary->notes[i]);
        putchar('\n');
    }
    if (!summary->evaluation->tested_count)
        return;
    print_classes(summary, in_full ? SIZE_MAX : FEW_CLASSES);
    if (summary->evaluation->confusion_count)
        print_confusions(summary->evaluation, in_full ? SIZE_MAX : FEW_PAIRS);
    if (summary->suspects.count)
        print_suspects(summary, in_full ? SIZE_MAX : FEW_SUSPECTS);
}

static void set_count(json_t *object, const char *key, size_t count)
{
    json_object_set_new(object, key, or_exit(json_integer((json_int_t)count)));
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

static void list_images(json_t *list, const stipple_evaluation *evaluation, const struct image_list *images)
{
    for (size_t i = 0; i < images->count; i++)
        json_array_append_new(list, image_json(evaluation, &images->items[i]));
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

static void list_classes(json_t *list, const stipple_evaluated_class *classes, size_t count)
{
    for (const stipple_evaluated_class *one = classes; one < classes + count; one++) {
        json_t *object = or_exit(json_pack("{so}", "label", json_text(one->label)));
        set_count(object, "images", one->image_count);
        set_count(object, "groups", one->group_count);
        set_count(object, "tested", one->tested_count);
        set_count(object, "right", one->right_count);
        set_count(object, "unknown", one->unknown_count);
        set_count(object, "predicted", one->predicted_count);
        json_object_set_new(object, "accuracy", json_share(one->accuracy));
        json_object_set_new(object, "precision", json_share(one->precision));
        json_array_append_new(list, object);
    }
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

static json_t *split_json(const stipple_evaluate_options *options)
{
    if (options->test)
        return json_pack("{so}", "test", json_text(options->test));
    if (options->folds)
        return json_pack("{si}", "folds", (int)options->folds);
    return json_pack("{sf}", "train_share",
                     options->train_share > 0 ? options->train_share : STIPPLE_USUAL_TRAIN_SHARE);
}

json_t *summary_json(const struct summary *summary, bool with_answers)
{
    const stipple_evaluation *evaluation = summary->evaluation;
    json_t *line =
        or_exit(json_pack("{so so sI}", "descriptor", json_text(summary->descriptor), "split",
                          split_json(summary->options), "seed", (json_int_t)summary->options->training.seed));
    set_count(line, "images", evaluation->image_count);
    set_count(line, "groups", evaluation->group_count);
    set_count(line, "tested", evaluation->tested_count);
    set_count(line, "strangers", evaluation->stranger_count);
    set_count(line, "left_out", summary->left_out);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        json_object_set_new(line, summary->figures[i].key, json_share(summary->figures[i].share));
    set_count(line, "retrieval_queries", evaluation->query_count);
    json_t *notes = set_array(line, "notes"), *rounds = set_array(line, "training");
    for (size_t i = 0; i < summary->note_count; i++)
        json_array_append_new(notes, json_text(summary->notes[i]));
    for (size_t i = 0; i < evaluation->round_count; i++)
        json_array_append_new(rounds, training_json(&evaluation->rounds[i]));
    list_classes(set_array(line, "classes"), summary->classes, evaluation->class_count);
    list_confusions(set_array(line, "confusions"), evaluation);
    list_images(set_array(line, "suspects"), evaluation, &summary->suspects);
    list_images(set_array(line, "mistakes"), evaluation, &summary->mistakes);
    if (with_answers)
        list_answers(set_array(line, "answers"), evaluation);
    return line;
}
