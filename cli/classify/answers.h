/* What the recogniser answered, as text, as JSON and on a page. Files, streams and the server all use it. */
#ifndef STIPPLE_CLI_CLASSIFY_ANSWERS_H
#define STIPPLE_CLI_CLASSIFY_ANSWERS_H

#include "cli/search/matches.h"

#include <stipple/recognise.h>

struct answer {
    const stipple_recognition *recognition;      /* borrowed */
    struct match examples[STIPPLE_MOST_NEAREST]; /* a photo of each of its nearest examples */
};

/* Finds the photos of the examples. After a failure some have none, but it must still be released. */
stipple_status answer_look_up(struct answer *answer, stipple_catalogue *catalogue,
                              const stipple_recognition *recognition, stipple_error *error);
void answer_release(struct answer *answer);

/* One line for a person: the query's name, the label, "unknown" or "nothing there", the candidates, and any
 * other objects. */
void answer_print_line(const char *name, const stipple_recognition *recognition);

/* That line, and one for each of the nearest examples. */
void answer_print(const char *name, const struct answer *answer);

/* Adds the answer's members to `object`, which says what was asked, and gives it back. */
json_t *answer_json(json_t *object, const struct answer *answer);

/* A card with the picture at `path` and the outlines of its objects, the answer, and the nearest examples. */
void answer_report(struct report *report, const char *path, const struct answer *answer);

#endif
