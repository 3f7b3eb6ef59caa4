/* Finding the images of a collection that show a query, and where. */
#ifndef STIPPLE_SEARCH_FIND_RETRIEVE_H
#define STIPPLE_SEARCH_FIND_RETRIEVE_H

#include "search/find/query.h"
#include "search/find/votes.h"

struct collection {
    void *context;
    /* Shows the ballot every image. */
    stipple_status (*poll)(void *context, struct ballot *ballot, stipple_error *error);
    /* These leave their result empty for an image that has none. */
    stipple_status (*read_keypoints)(void *context, int64_t image_id, struct keypoints *keypoints,
                                     stipple_error *error);
    stipple_status (*read_thumbnail)(void *context, int64_t image_id, struct image *image,
                                     stipple_error *error);
    const struct id_list *allowed; /* NULL for all */
};

struct retrieved {
    int64_t image_id;
    float score; /* about the number of points that agree; any that is verified has more than any other */
    bool is_verified;
    struct outline outline; /* of the query, in shares of the image, if it is verified */
};

/* A zeroed struct is empty. Release `items` with free. */
struct ranking {
    struct retrieved *items;
    size_t count;
};

/* Lists every image that was verified, and then others that got votes, best first. */
stipple_status retrieve(const struct collection *collection, const struct query *query,
                        struct ranking *ranking, stipple_error *error);

#endif
