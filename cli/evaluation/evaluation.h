/* The results of `eval`, put in order once, and then shown as text, as JSON or as a page. */
#ifndef STIPPLE_CLI_EVALUATION_H
#define STIPPLE_CLI_EVALUATION_H

#include "cli/command.h"

#include <stipple/evaluate.h>

#include <jansson.h>

enum {
    FIGURE_COUNT = 6,
    MOST_NOTES = 5
};

struct figure {
    const char *key; /* in the JSON */
    const char *name;
    const char *meaning;
    double share; /* NAN if it was not measured */
};

/* The most confident first. */
struct image_list {
    stipple_evaluated_image *items;
    size_t count;
};

/* It borrows the options and the evaluation. */
struct summary {
    const stipple_evaluate_options *options;
    const stipple_evaluation *evaluation;
    const char *descriptor;
    size_t left_out; /* images that were neither trained on nor tested */
    char *headline;  /* a sentence on how the images were divided */
    struct figure figures[FIGURE_COUNT];
    char *notes[MOST_NOTES];
    size_t note_count;
    stipple_evaluated_class *classes; /* all of the evaluation's, the weakest first */
    struct image_list mistakes;
    struct image_list suspects;
};

void summary_make(struct summary *summary, const stipple_evaluate_options *options,
                  const stipple_evaluation *evaluation);
void summary_release(struct summary *summary);

/* `in_full` lifts the limits on the lengths of the lists. */
void summary_print(const struct summary *summary, bool in_full);
json_t *summary_json(const struct summary *summary, bool with_answers);
void summary_report(struct report *report, const struct summary *summary);

/* A share as "97.5%", or "-" for NAN. */
const char *format_share(double share, char text[static 16]);

/* An image's labels with commas between, to be freed. */
char *joined_labels(const stipple_evaluation *evaluation, const stipple_evaluated_image *image);

#endif
