/* An evaluation as a line of JSON, and that line for a person. */
#ifndef STIPPLE_CLI_EVALUATION_H
#define STIPPLE_CLI_EVALUATION_H

#include <stipple/evaluate.h>

#include <jansson.h>

json_t *evaluation_json(const stipple_evaluate_options *options, const stipple_evaluation *evaluation,
                        bool with_answers);

/* `in_full` lifts the limits on the lengths of the lists. */
void evaluation_print(const json_t *line, bool in_full);

/* What follows is for the text and the page alike. */
struct headline {
    const char *key;
    const char *name;
    const char *meaning;
};

/* Ends with a NULL key. */
extern const struct headline evaluation_headlines[];

/* A sentence on how the images were divided, to be freed. */
char *evaluation_summary(const json_t *line);

/* A member that is a share as "97.5%", or "-" if it is null. */
const char *member_percent(const json_t *object, const char *key, char text[static 16]);

/* An image's labels with commas between, to be freed. */
char *joined_labels(const json_t *labels);

#endif
