/* search CATALOGUE QUERIES K: prints the seconds that one batch takes, then the ids found for each query. */
#include "base/file.h"

#include <stipple/search.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    VECTOR_SIZE = 256
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static stipple_status search_batch(const char *path, const stipple_search *search,
                                   stipple_neighbour *neighbours, stipple_error *error)
{
    const double began = now();
    stipple_catalogue *catalogue;
    size_t found = 0;
    TRY(stipple_catalogue_open(path, STIPPLE_READ, &catalogue, error));
    const stipple_status status = stipple_search_images(catalogue, search, neighbours, &found, error);
    stipple_catalogue_close(catalogue);
    printf("%f\n", now() - began);
    for (size_t query = 0; query < search->count; query++)
        for (size_t rank = 0; rank < found; rank++)
            printf("%" PRId64 "\n", neighbours[query * search->k + rank].image_id);
    return status;
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    stipple_error error = {.message = "out of memory"};
    struct buffer queries = {0};
    stipple_status status = file_read(words[2], SIZE_MAX / 2, &queries, &error);
    const stipple_search search = {
        .vectors = queries.bytes, .count = queries.size / VECTOR_SIZE, .k = strtoul(words[3], NULL, 10)};
    stipple_neighbour *neighbours = calloc(search.count * search.k + 1, sizeof *neighbours);
    if (status == STIPPLE_OK)
        status = neighbours ? search_batch(words[1], &search, neighbours, &error) : STIPPLE_NO_MEMORY;
    if (status != STIPPLE_OK)
        fprintf(stderr, "%s\n", error.message);
    free(neighbours);
    buffer_release(&queries);
    return status != STIPPLE_OK;
}
