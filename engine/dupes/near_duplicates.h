/* Clustering the images that are near-duplicates: one picture, resized, recompressed or lightly edited. */
#ifndef STIPPLE_DUPES_NEAR_DUPLICATES_H
#define STIPPLE_DUPES_NEAR_DUPLICATES_H

#include "db/catalogue.h"
#include "db/selection.h"

/* The rows of `files AS f` that can be copies: not missing files, camera frames or imported vectors. */
#define SQL_IS_ON_A_DISK "f.state <> 'missing' AND f.origin = 'file'"

/* The root of a cluster is the image in it that has the lowest id. */
struct clustered_image {
    int64_t root_id;
    int64_t image_id;
};

/* A zeroed struct is empty. Release `items` with free. */
struct cluster_list {
    struct clustered_image *items;
    size_t count;
    size_t capacity;
};

stipple_status cluster_list_add(struct cluster_list *list, int64_t root_id, int64_t image_id,
                                stipple_error *error);

/* Appends each selected image that is in a cluster and is not its root. */
stipple_status near_duplicates_find(stipple_catalogue *catalogue, const struct selection *selection,
                                    struct cluster_list *found, stipple_error *error);

#endif
