/* Answering for many image files: they are described in batches on all threads, and answered in order. */
#include "cli/queries.h"

#include "cli/output.h"
#include "cli/search/matches.h"

#include <stdlib.h>

enum {
    BATCH_SIZE = 256
};

enum exit_status queries_answer(const struct invocation *call, const stipple_describer *describer,
                                const stipple_scene *scene, const char *path_key, query_answerer *answer,
                                void *context)
{
    const size_t size = stipple_describer_kind(describer)->size;
    uint8_t *vectors = or_exit(calloc(BATCH_SIZE, size));
    stipple_error *outcomes = or_exit(calloc(BATCH_SIZE, sizeof *outcomes));
    stipple_error error;
    stipple_status status = STIPPLE_OK;
    bool has_unread = false;

    for (size_t first = 0; first < call->operand_count && status == STIPPLE_OK && output_flush();
         first += BATCH_SIZE) {
        const char *const *paths = call->operands + first;
        const size_t count =
            call->operand_count - first < BATCH_SIZE ? call->operand_count - first : BATCH_SIZE;
        stipple_sighting sightings[BATCH_SIZE];
        if (scene)
            stipple_scene_describe_files(scene, describer, paths, count, call->threads, vectors, sightings,
                                         outcomes);
        else
            stipple_describe_files(describer, paths, count, call->threads, vectors, outcomes);

        for (size_t start = 0, end = 0; start < count && status == STIPPLE_OK; start = ++end) {
            while (end < count && outcomes[end].status == STIPPLE_OK)
                end++;
            if (end > start)
                status = answer(context, paths + start, vectors + start * size, end - start, &error);
            if (end < count && status == STIPPLE_OK) {
                query_show_error(call, path_key, paths[end], &outcomes[end]);
                has_unread = true;
            }
        }
    }
    free(outcomes);
    free(vectors);
    return conclude(status, &error) != EXIT_DONE || has_unread ? EXIT_FAILED : EXIT_DONE;
}
