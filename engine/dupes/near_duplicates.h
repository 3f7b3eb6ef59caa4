/* Which images are edits of one picture. */
#ifndef STIPPLE_DUPES_NEAR_DUPLICATES_H
#define STIPPLE_DUPES_NEAR_DUPLICATES_H

#include "db/catalogue.h"
#include "db/selection.h"

/* An image, and the lowest id among those that show its picture. */
struct kinship {
    int64_t eldest;
    int64_t image_id;
};

/* A zeroed struct is empty. Release `items` with free. */
struct kinship_list {
    struct kinship *items;
    size_t count;
    size_t capacity;
};

stipple_status kinship_add(struct kinship_list *list, int64_t eldest, int64_t image_id, stipple_error *error);

/* Appends each selected image that is an edit of one with a lower id. */
stipple_status edits_find(stipple_catalogue *catalogue, const struct selection *selection,
                          struct kinship_list *found, stipple_error *error);

#endif
