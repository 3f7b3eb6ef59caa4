/* Answering for many image files: they are described in batches on all threads, and answered in order. */
#ifndef STIPPLE_CLI_QUERIES_H
#define STIPPLE_CLI_QUERIES_H

#include "cli/command.h"

#include <stipple/scene.h>

/* Prints the answers for a run of images that could be read. `vectors` are packed. */
typedef stipple_status query_answerer(void *context, const char *const *paths, const void *vectors,
                                      size_t count, stipple_error *error);

/*
 * Answers for each operand of the call. An image that cannot be read goes to query_show_error; the rest are
 * still answered, and the result is EXIT_FAILED. The scene, which may be NULL, is for its crop.
 */
enum exit_status queries_answer(const struct invocation *call, const stipple_describer *describer,
                                const stipple_scene *scene, const char *path_key, query_answerer *answer,
                                void *context);

#endif
