/*
 * The measures that come from nearest neighbours: retrieval, and the review of suspect labels.
 *
 * Mean average precision. A query ranks every image outside its own group as search would. If those that
 * share a label with it come at ranks r_1 < ... < r_m, its average precision is the mean of i / r_i.
 *
 * Only those m are sorted. Every other image is counted into the gap between two of them.
 */
#include "classify/evaluate/measures/measures.h"

#include "base/memory.h"
#include "base/random.h"
#include "search/exact/nearest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH = 8 /* queries that pass over a chunk while it is in the cache */
};

struct gallery {
    const stipple_evaluation *evaluation;
    const struct retrieval_request *request;
    size_t chunk_count;
    struct chunk *chunks;
    uint8_t *slices;
    size_t query_count;
    uint32_t *queries;
    double *precisions; /* of each query; NAN if it has nothing to find */
};

/* One query's view of the gallery. A key is a sum and then an image's index, so keys order as search does. */
struct ranking {
    struct id_list relevant;
    struct id_list others;
};

static stipple_status rank_chunk(const struct gallery *gallery, size_t index, uint32_t query,
                                 const uint8_t *prepared, struct ranking *ranking, stipple_error *error)
{
    const struct space *space = &gallery->request->space;
    const struct chunk *chunk = &gallery->chunks[index];
    uint32_t sums[CHUNK_ROOM] = {0};
    uint8_t kept[CHUNK_ROOM];
    for (size_t row = 0; row < CHUNK_ROOM; row++)
        kept[row] = (uint8_t)row;
    size_t count = chunk->count;
    for (size_t slice = 0; slice < space_slice_count(space); slice++)
        count =
            space_adder(space)(prepared + slice * space_slice_size(space),
                               gallery->slices + index * chunk_size(space) + slice * chunk_slice_size(space),
                               kept, count, UINT32_MAX, sums);

    const stipple_evaluated_image *images = gallery->evaluation->images;
    for (size_t i = 0; i < count; i++) {
        const int64_t found = chunk->first_id + chunk->members[kept[i]];
        if (images[found].group != images[query].group)
            TRY(id_list_add(images_share_a_class(&images[query], &images[found]) ? &ranking->relevant
                                                                                 : &ranking->others,
                            (int64_t)sums[kept[i]] << 31 | found, error));
    }
    return STIPPLE_OK;
}

/* Of a list that is not empty, without branches that depend on the keys. */
static size_t count_below(const struct id_list *sorted, int64_t key)
{
    size_t first = 0;
    for (size_t left = sorted->count; left > 1; left -= left / 2)
        first += sorted->items[first + left / 2 - 1] < key ? left / 2 : 0;
    return first + (sorted->items[first] < key);
}

static stipple_status average_precision(struct ranking *ranking, double *precision, stipple_error *error)
{
    const size_t count = ranking->relevant.count;
    if (!count)
        return STIPPLE_OK;
    size_t *gaps = array_zeroed(count + 1, sizeof *gaps);
    if (!gaps)
        return FAIL_NO_MEMORY(error);
    id_list_sort(&ranking->relevant);
    for (size_t i = 0; i < ranking->others.count; i++)
        if (ranking->others.items[i] < ranking->relevant.items[count - 1])
            gaps[count_below(&ranking->relevant, ranking->others.items[i])]++;
    double sum = 0;
    for (size_t i = 0, rank = 0; i < count; i++) {
        rank += gaps[i] + 1;
        sum += (double)(i + 1) / (double)rank;
    }
    *precision = sum / (double)count;
    free(gaps);
    return STIPPLE_OK;
}

static stipple_status run_batch(void *context, size_t batch, unsigned worker, stipple_error *error)
{
    (void)worker;
    const struct gallery *gallery = context;
    const struct space *space = &gallery->request->space;
    const size_t first = batch * BATCH, count = size_min(BATCH, gallery->query_count - first);
    const size_t size = space_prepared_size(space);
    const uint8_t *vectors = gallery->request->vectors;
    uint8_t *prepared = array_new(count, size);
    if (!prepared)
        return FAIL_NO_MEMORY(error);
    bool has_distances[BATCH];
    for (size_t q = 0; q < count; q++) {
        gallery->precisions[first + q] = NAN;
        has_distances[q] =
            space_prepare(space, vectors + gallery->queries[first + q] * space_vector_size(space),
                          prepared + q * size, space_slice_size(space));
    }
    struct ranking rankings[BATCH] = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t chunk = 0; chunk < gallery->chunk_count; chunk++)
        for (size_t q = 0; q < count && status == STIPPLE_OK; q++)
            if (has_distances[q])
                status = rank_chunk(gallery, chunk, gallery->queries[first + q], prepared + q * size,
                                    &rankings[q], error);
    for (size_t q = 0; q < count; q++) {
        if (status == STIPPLE_OK)
            status = average_precision(&rankings[q], &gallery->precisions[first + q], error);
        id_list_release(&rankings[q].relevant);
        id_list_release(&rankings[q].others);
    }
    free(prepared);
    return status;
}

static bool has_anything_to_find(const stipple_evaluation *evaluation, const stipple_evaluated_image *image)
{
    for (uint32_t i = 0; i < image->class_count; i++)
        if (evaluation->classes[image->classes[i]].group_count > 1)
            return true;
    return false;
}

static void fill_gallery(struct gallery *gallery)
{
    const stipple_evaluation *evaluation = gallery->evaluation;
    const struct retrieval_request *request = gallery->request;
    const struct space *space = &request->space;
    for (uint32_t i = 0; i < evaluation->image_count; i++) {
        const size_t index = i / CHUNK_ROWS;
        gallery->chunks[index].first_id = (int64_t)index * CHUNK_ROWS;
        chunk_add(space, &gallery->chunks[index], gallery->slices + index * chunk_size(space), i,
                  (const uint8_t *)request->vectors + i * space_vector_size(space));
        const stipple_evaluated_image *image = &evaluation->images[i];
        if ((image->fold || !request->only_tested) && has_anything_to_find(evaluation, image))
            gallery->queries[gallery->query_count++] = i;
    }
    if (gallery->query_count > request->most_queries) {
        random_shuffle(&(struct random){request->seed}, gallery->queries, gallery->query_count);
        gallery->query_count = request->most_queries;
    }
}

stipple_status retrieval_measure(stipple_evaluation *evaluation, const struct retrieval_request *request,
                                 const struct work *work, stipple_error *error)
{
    const size_t chunk_count = (evaluation->image_count + CHUNK_ROWS - 1) / CHUNK_ROWS;
    struct gallery gallery = {
        .evaluation = evaluation,
        .request = request,
        .chunk_count = chunk_count,
        .chunks = array_zeroed(chunk_count, sizeof *gallery.chunks),
        .slices = array_new(chunk_count, chunk_size(&request->space)),
        .queries = array_new(evaluation->image_count, sizeof *gallery.queries),
        .precisions = array_new(evaluation->image_count, sizeof *gallery.precisions),
    };
    stipple_status status;
    if (gallery.chunks && gallery.slices && gallery.queries && gallery.precisions) {
        fill_gallery(&gallery);
        status = work_run(work, "retrieving", (gallery.query_count + BATCH - 1) / BATCH, run_batch, &gallery,
                          error);
    } else {
        status = FAIL_NO_MEMORY(error);
    }
    double sum = 0;
    for (size_t q = 0; q < gallery.query_count && status == STIPPLE_OK; q++)
        if (!isnan(gallery.precisions[q])) {
            sum += gallery.precisions[q];
            evaluation->query_count++;
        }
    evaluation->retrieval_map = evaluation->query_count ? sum / (double)evaluation->query_count : NAN;
    free(gallery.chunks);
    free(gallery.slices);
    free(gallery.queries);
    free(gallery.precisions);
    return status;
}

enum {
    CONSULTED = 3,
    SEARCHED = 64 /* leaves room for the suspect's own group */
};

static bool has_neighbour_of_its_class(const stipple_evaluation *evaluation,
                                       const stipple_evaluated_image *suspect,
                                       const struct neighbour *neighbours, size_t count)
{
    for (size_t i = 0, consulted = 0; i < count && consulted < CONSULTED; i++) {
        const stipple_evaluated_image *neighbour = &evaluation->images[neighbours[i].id];
        if (neighbour->group == suspect->group)
            continue;
        if (images_share_a_class(suspect, neighbour))
            return true;
        consulted++;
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
            images[i].is_suspect = !has_neighbour_of_its_class(
                evaluation, &images[i], found.neighbours + query++ * found.stride, found.count);
    free(found.neighbours);
    buffer_release(&queries);
    return status;
}
