/* What the stages of the search for near-duplicates share. */
#ifndef STIPPLE_DUPES_CLUSTER_SEARCH_H
#define STIPPLE_DUPES_CLUSTER_SEARCH_H

#include "db/selection.h"
#include "descriptors/describer.h"
#include "dupes/compare/copy_sets.h"

enum {
    BATCH = 512 /* pairs */
};

struct pair {
    uint32_t images[2];
    bool is_match;
    struct warp warp; /* if it was found by keypoints */
};

/* What is known of an image as a frame that may hold another. */
struct frame {
    struct window inset; /* zeros if it has none */
    uint32_t root;       /* of its set of upright copies */
    uint32_t outline;    /* of a root: a place in `outlines`, from 1, where a picture was first found in it */
};

/* The vectors of an image's other views. */
struct views {
    size_t count;
    int8_t vectors[2][TRUNCATED_VALUES];
};

struct decoded_thumbnail {
    struct image thumbnail;
    struct prepared_thumbnail prepared;
};

/* A worker's memory. Freeing it after each pair would have the heap shrink and grow each time. */
struct scratch {
    struct decoded_thumbnail decoded[2];
    struct overlay overlay;
    struct grey_thumbnail grey;
    float *sums;
    size_t sum_capacity;
    struct buffer vector;
};

struct cluster_search {
    stipple_catalogue *catalogue;
    const struct selection *selection;
    size_t count;
    struct image_facts *facts;
    size_t fact_capacity;
    struct neighbour_search nearest;
    struct sketch *sketches;
    struct candidates *candidates;
    stipple_describer *describer;
    struct id_list view_images; /* the image of each view */
    struct frame *frames;
    struct outline *outlines;
    size_t outline_count;
    size_t outline_capacity;
    bool seeks_warps;
    uint8_t *failures;
    struct copy_sets sets;
    struct scratch *scratch;
    size_t worker_count;

    size_t first; /* image of the batch */
    struct pair pairs[BATCH];
    struct buffer blobs[2 * BATCH]; /* thumbnails, or keypoints */
    struct views views[2 * BATCH];
};

/* A thumbnail that is gone or damaged leaves `prepared` without an image, and matches nothing. */
stipple_status thumbnail_decode(const struct buffer *jpeg, struct decoded_thumbnail *decoded,
                                stipple_error *error);

/* Joins each image with those of its candidates that prove to be copies. */
stipple_status cluster_verify_upright(struct cluster_search *search, stipple_error *error);

/* The same for its nearest neighbours that are left, and those of its views. */
stipple_status cluster_verify_warps(struct cluster_search *search, stipple_error *error);

#endif
