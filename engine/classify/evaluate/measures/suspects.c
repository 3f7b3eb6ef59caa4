#include "classify/evaluate/measures/suspects.h"

#include "base/memory.h"
#include "classify/evaluate/measures/scores.h"
#include "search/exact/nearest.h"

#include <stdlib.h>

enum {
    WITNESSES = 3,
    SEARCHED = 64 /* leaves room for the suspect's own group */
};

static bool is_borne_out(const stipple_evaluation *evaluation, const stipple_evaluated_image *suspect,
                         const struct neighbour *neighbours, size_t count)
{
    for (size_t i = 0, heard = 0; i < count && heard < WITNESSES; i++) {
        const stipple_evaluated_image *witness = &evaluation->images[neighbours[i].id];
        if (witness->group == suspect->group)
            continue;
        if (images_share_a_class(suspect, witness))
            return true;
        heard++;
    }
    return false;
}

stipple_status suspects_review(stipple_evaluation *evaluation, const struct space *space, const void *vectors,
                               unsigned threads, stipple_error *error)
{
    const size_t size = space_vector_size(space);
    stipple_evaluated_image *images = evaluation->images;
    struct buffer queries = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < evaluation->image_count && status == STIPPLE_OK; i++)
        if (images[i].is_suspect)
            status = buffer_append(&queries, (const uint8_t *)vectors + i * size, size, error);
    const struct nearest_request request = {
        .queries = queries.bytes, .query_count = queries.size / size, .k = SEARCHED, .threads = threads};
    struct nearest_result found = {0};
    if (status == STIPPLE_OK && queries.size)
        status = nearest_among(space, vectors, evaluation->image_count, &request, &found, error);
    for (size_t i = 0, query = 0; i < evaluation->image_count && found.count; i++)
        if (images[i].is_suspect)
            images[i].is_suspect =
                !is_borne_out(evaluation, &images[i], found.neighbours + query++ * found.stride, found.count);
    free(found.neighbours);
    buffer_release(&queries);
    return status;
}
