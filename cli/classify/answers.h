/* Printing what the recogniser answered, for a person or as JSON. */
#ifndef STIPPLE_CLI_ANSWERS_H
#define STIPPLE_CLI_ANSWERS_H

#include <stipple/recognise.h>

#include <jansson.h>

/*
 * Adds "label", "candidates", "nearest", and perhaps "empty" or "box", to an object such as one that holds
 * the query's "path". The catalogue gives the nearest examples their paths; with NULL they have none.
 */
stipple_status answer_add_json(json_t *object, stipple_catalogue *catalogue,
                               const stipple_recognition *recognition, stipple_error *error);

/* One line for a person: the query's name, the label, "unknown" or "nothing there", and the candidates. */
void answer_print_line(const char *name, const stipple_recognition *recognition);

/* A line for each of the nearest examples. */
stipple_status answer_print_nearest(stipple_catalogue *catalogue, const stipple_answer *answer,
                                    stipple_error *error);

#endif
