/* What every form of an evaluation shows: its figures, its notes, and its labels and mistakes in order. */
#include "cli/evaluation/evaluation.h"

#include "cli/output.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMED = 5 /* labels in a note */
};

/* Adds to a text that is to be freed, and that may start as NULL. */
__attribute__((format(printf, 2, 3))) static void append(char **text, const char *format, ...)
{
    char *tail, *whole;
    va_list arguments;
    va_start(arguments, format);
    tail = or_exit(vasprintf(&tail, format, arguments) < 0 ? NULL : tail);
    va_end(arguments);
    whole = or_exit(asprintf(&whole, "%s%s", *text ? *text : "", tail) < 0 ? NULL : whole);
    free(tail);
    free(*text);
    *text = whole;
}

const char *format_share(double share, char text[static 16])
{
    snprintf(text, 16, "%.1f%%", 100 * share);
    return isnan(share) ? "-" : text;
}

char *joined_labels(const stipple_evaluation *evaluation, const stipple_evaluated_image *image)
{
    char *text = or_exit(strdup(""));
    for (size_t i = 0; i < image->class_count; i++)
        append(&text, "%s%s", i ? ", " : "", evaluation->classes[image->classes[i]].label);
    return text;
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

static struct image_list list_images(const stipple_evaluation *evaluation,
                                     bool is_listed(const stipple_evaluated_image *))
{
    struct image_list list = {.items = or_exit(calloc(evaluation->image_count, sizeof *list.items))};
    for (size_t i = 0; i < evaluation->image_count; i++)
        if (is_listed(&evaluation->images[i]))
            list.items[list.count++] = evaluation->images[i];
    qsort(list.items, list.count, sizeof *list.items, compare_confidence);
    return list;
}

/* A class with nothing to test has no accuracy, and goes last. */
static int compare_accuracy(const void *left, const void *right)
{
    const stipple_evaluated_class *a = left, *b = right;
    const double first = a->tested_count ? a->accuracy : 2, second = b->tested_count ? b->accuracy : 2;
    return first != second ? (first < second ? -1 : 1) : strcmp(a->label, b->label);
}

static char **new_note(struct summary *summary)
{
    return &summary->notes[summary->note_count++];
}

/* Names the first few classes that have one group, of one image or else of several. */
static void note_lone_classes(struct summary *summary, bool of_one_image)
{
    char *names = NULL;
    size_t count = 0;
    for (size_t c = 0; c < summary->evaluation->class_count; c++) {
        const stipple_evaluated_class *lone = &summary->evaluation->classes[c];
        if (lone->group_count == 1 && (lone->image_count == 1) == of_one_image && count++ < MOST_NAMED) {
            char *label = utf8_text(lone->label);
            append(&names, "%s%s", names ? ", " : "", label);
            free(label);
        }
    }
    if (names)
        append(new_note(summary), "%zu label%s cannot be tested, having only %s: %s%s. Add %s.", count,
               plural(count), of_one_image ? "one example" : "a single capture, or copies of one picture",
               names, count > MOST_NAMED ? ", ..." : "",
               of_one_image ? "more examples" : "another capture or photo");
    free(names);
}

static void add_notes(struct summary *summary)
{
    const stipple_evaluation *evaluation = summary->evaluation;
    const size_t joined = evaluation->image_count - evaluation->group_count;
    if (evaluation->class_count == 1)
        append(new_note(summary), "There is only one label, so the first candidate cannot be wrong. "
                                  "Only the share called unknown means anything.");
    note_lone_classes(summary, true);
    note_lone_classes(summary, false);
    if (summary->left_out)
        append(new_note(summary),
               "Training left out %zu image%s with a copy, or a frame of the same capture, in the test.",
               summary->left_out, plural(summary->left_out));
    else if (joined)
        append(new_note(summary),
               "%zu image%s stayed on the same side as a copy, or as a frame of the same capture.", joined,
               plural(joined));
    if (evaluation->stranger_count)
        append(new_note(summary),
               "The accuracy leaves out %zu stranger%s: tested images with no label that was taught.",
               evaluation->stranger_count, plural(evaluation->stranger_count));
}

static void add_headline(struct summary *summary)
{
    const stipple_evaluation *evaluation = summary->evaluation;
    const size_t images = evaluation->image_count;
    const size_t tested = evaluation->tested_count + evaluation->stranger_count;
    char **text = &summary->headline;
    append(text, "%zu image%s of %zu label%s, by %s: ", images, plural(images), evaluation->class_count,
           plural(evaluation->class_count), summary->descriptor);
    if (!evaluation->round_count)
        append(text, "nothing could be tested");
    else if (summary->options->folds)
        append(text, "tested %zu in %zu folds", tested, evaluation->round_count);
    else
        append(text, "trained on %zu, tested %zu", images - tested - summary->left_out, tested);
    append(text, " (seed %u)", summary->options->training.seed);
}

void summary_make(struct summary *summary, const stipple_evaluate_options *options,
                  const stipple_evaluation *evaluation)
{
    *summary = (struct summary){
        .options = options,
        .evaluation = evaluation,
        .descriptor = options->training.descriptor ? options->training.descriptor : STIPPLE_DEFAULT_KIND,
        .figures =
            {
                {"accuracy", "accuracy", "the first candidate is right", evaluation->accuracy},
                {"named_accuracy", "named rightly", "as classify answers, where unknown is wrong",
                 evaluation->named_accuracy},
                {"unknown_share", "called unknown", "although their label was taught",
                 evaluation->unknown_share},
                {"strangers_refused", "strangers refused",
                 "called unknown, of those whose label was not taught", evaluation->strangers_refused},
                {"average_precision", "average precision", "the mean over the labels",
                 evaluation->average_precision},
                {"retrieval_map", "retrieval mAP", "how early search finds the same label",
                 evaluation->retrieval_map},
            },
        .classes = or_exit(calloc(evaluation->class_count, sizeof *summary->classes)),
        .mistakes = list_images(evaluation, is_mistake),
        .suspects = list_images(evaluation, is_suspect),
    };
    memcpy(summary->classes, evaluation->classes, evaluation->class_count * sizeof *summary->classes);
    qsort(summary->classes, evaluation->class_count, sizeof *summary->classes, compare_accuracy);
    for (size_t i = 0; i < evaluation->image_count; i++)
        summary->left_out += evaluation->images[i].is_left_out;
    add_headline(summary);
    add_notes(summary);
}

void summary_release(struct summary *summary)
{
    for (size_t i = 0; i < summary->note_count; i++)
        free(summary->notes[i]);
    free(summary->headline);
    free(summary->classes);
    free(summary->mistakes.items);
    free(summary->suspects.items);
}
