/*
 * The photos that show a thing, and where: a building, a toy or a painting, or the original of a crop.
 *
 * It compares the keypoints that indexing stored, so the photos need not be at hand.
 */
#ifndef STIPPLE_FIND_H
#define STIPPLE_FIND_H

#include <stipple/describe.h>
#include <stipple/photos.h>

typedef struct stipple_find_options {
    stipple_crop crop;            /* the part of the query to look for */
    size_t k;                     /* the best k, verified or not; 0 for all that are verified */
    const stipple_filter *filter; /* applies before the search; may be NULL */
} stipple_find_options;

typedef struct stipple_finding {
    double score; /* about the number of points that agree */
    bool is_verified;
    /* If so, where the query's corners fall, clockwise from its top left. They may be outside the photo. */
    stipple_point corners[4];
} stipple_finding;

/* A failure that the visitor returns ends the search, and is passed on. */
typedef stipple_status stipple_finding_visitor(void *context, const stipple_photo *photo,
                                               const stipple_finding *finding, stipple_error *error);

/*
 * Visits the photos that show what an encoded image does, best first. Each copy of an image is a match.
 * `options` may be NULL. A query with too little detail is STIPPLE_INVALID, with STIPPLE_REMEDY_SEARCH_WHOLE.
 */
STIPPLE_API stipple_status stipple_find(stipple_catalogue *catalogue, const void *bytes, size_t size,
                                        const stipple_find_options *options, stipple_finding_visitor *visit,
                                        void *context, stipple_error *error);

/*
 * The same for a file, which is itself left out of the matches. The stored points serve for a catalogued file
 * that is out of reach. Failures that are the file's name it, and set `is_query_at_fault`, which may be NULL.
 */
STIPPLE_API stipple_status stipple_find_file(stipple_catalogue *catalogue, const char *path,
                                             const stipple_find_options *options,
                                             stipple_finding_visitor *visit, void *context,
                                             bool *is_query_at_fault, stipple_error *error);

/* Counts the pictures that cannot be found until the next scan gives them keypoints. */
STIPPLE_API stipple_status stipple_find_count_unready(stipple_catalogue *catalogue, uint64_t *count,
                                                      stipple_error *error);

#endif
