/*
 * votes CATALOGUE IMAGE...: only the first step of `find`, which is what an index of codes does. For each
 * image it prints a line of JSON: the processor seconds, each view's codes and angles, and the images that
 * got votes.
 */
#include "codec/picture.h"
#include "search/segments.h"

#include <inttypes.h>
#include <time.h>

enum {
    LISTED = 1000
};

static stipple_status read_query(void *query, const struct buffer *file, const char *format,
                                 stipple_error *error)
{
    (void)format;
    struct picture picture;
    TRY(codec_decode(file->bytes, file->size, QUERY_SHORT_SIDE, &picture, error));
    const stipple_status status = query_from_image(query, &picture.image, error);
    picture_release(&picture);
    return status;
}

static stipple_status vote(struct store *store, const struct query *query, struct votes *votes,
                           stipple_error *error)
{
    const struct keypoints *pictures[MOST_QUERY_VIEWS];
    for (size_t i = 0; i < query->view_count; i++)
        pictures[i] = &query->views[i].keypoints;
    const struct id_list none = {0};
    struct ballot *ballot;
    TRY(ballot_create(pictures, query->view_count, NULL, &none, true, &ballot, error));
    stipple_status status = store_begin_read(store, error);
    if (status == STIPPLE_OK)
        status = store_end(store, stored_collection(store).poll(store, ballot, error), error);
    for (uint32_t i = 0; i < query->view_count && status == STIPPLE_OK; i++)
        status = ballot_count(ballot, i, LISTED, votes, error);
    ballot_destroy(ballot);
    return status;
}

static void print(double seconds, const struct query *query, const struct votes *votes)
{
    printf("{\"seconds\":%f,\"views\":[", seconds);
    for (size_t view = 0; view < query->view_count; view++) {
        const struct keypoints *keypoints = &query->views[view].keypoints;
        fputs(view ? ",[" : "[", stdout);
        for (size_t i = 0; i < keypoints->count; i++)
            printf("%s[%" PRIu64 ",%" PRIu64 ",%d]", i ? "," : "", keypoints->codes[i].bits[0],
                   keypoints->codes[i].bits[1], keypoints->points[i].angle);
        putchar(']');
    }
    fputs("],\"votes\":[", stdout);
    for (size_t i = 0; i < votes->count; i++)
        printf("%s[%" PRId64 ",%f]", i ? "," : "", votes->items[i].image_id, (double)votes->items[i].weight);
    puts("]}");
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    stipple_error error;
    stipple_catalogue *catalogue;
    stipple_status status = stipple_catalogue_open(words[1], STIPPLE_READ, &catalogue, &error);
    for (int i = 2; i < count && status == STIPPLE_OK; i++) {
        struct query query = {0};
        struct votes votes = {0};
        status = picture_use_file(words[i], read_query, &query, &error);
        const clock_t began = clock();
        if (status == STIPPLE_OK && (status = vote(&catalogue->store, &query, &votes, &error)) == STIPPLE_OK)
            print((double)(clock() - began) / CLOCKS_PER_SEC, &query, &votes);
        free(votes.items);
        query_release(&query);
    }
    stipple_catalogue_close(catalogue);
    if (status != STIPPLE_OK)
        fprintf(stderr, "%s\n", error.message);
    return status != STIPPLE_OK;
}
