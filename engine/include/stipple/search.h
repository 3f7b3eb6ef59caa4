/*
 * Exact nearest neighbours, with ties going to the lower image id.
 *
 * The distance is Euclidean or cosine, as the kind says. Built-in descriptors are unit vectors, so theirs
 * runs from 0 to 2. From the second search of unchanged rows, a catalogue keeps them in memory, up to
 * STIPPLE_MAX_SEARCH_CACHE_BYTES.
 */
#ifndef STIPPLE_SEARCH_H
#define STIPPLE_SEARCH_H

#include <stipple/photos.h>

typedef struct stipple_search {
    const char *kind;    /* NULL for the default */
    const void *vectors; /* the queries, packed; many in one call are several times as fast */
    size_t count;
    size_t k;                     /* the most results for each query */
    const stipple_filter *filter; /* applies before the nearest are taken; may be NULL */

    /* For stipple_search_photos: the file that each query came from, which is left out. May be NULL. */
    const char *const *own_paths;
} stipple_search;

/* A failure that the visitor returns ends the search, and is passed on. */
typedef stipple_status stipple_match_visitor(void *context, size_t query, const stipple_photo *photo,
                                             double distance, stipple_error *error);

/* Visits the nearest photos of each query in turn, nearest first. Each copy of an image is a match. */
STIPPLE_API stipple_status stipple_search_photos(stipple_catalogue *catalogue, const stipple_search *search,
                                                 stipple_match_visitor *visit, void *context,
                                                 stipple_error *error);

typedef struct stipple_neighbour {
    int64_t image_id;
    double distance;
} stipple_neighbour;

/*
 * The nearest images, without looking up their files. `neighbours` has room for k for each query. Query q
 * gets `*found` of them, from neighbours[q * k].
 */
STIPPLE_API stipple_status stipple_search_images(stipple_catalogue *catalogue, const stipple_search *search,
                                                 stipple_neighbour *neighbours, size_t *found,
                                                 stipple_error *error);

/* The distance that search gives for two vectors. "sdpf" and "sdpf2" need no catalogue. */
STIPPLE_API stipple_status stipple_distance(stipple_catalogue *catalogue, const char *kind, const void *a,
                                            const void *b, double *distance, stipple_error *error);

/*
 * Brings up to date the packed copy of the vectors and the index of the keypoints, which speed up the search
 * of a large catalogue. Call it after adding or removing many photos; indexing does. Results never depend on
 * it.
 */
STIPPLE_API stipple_status stipple_search_pack(stipple_catalogue *catalogue, stipple_error *error);

/* STIPPLE_DAMAGED if either of those differs from the rows that it was made from. */
STIPPLE_API stipple_status stipple_search_check(stipple_catalogue *catalogue, stipple_error *error);

#endif
