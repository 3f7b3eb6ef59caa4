/* Finding the nearest postings of many points in one pass, and counting those as votes for their images. */
#ifndef STIPPLE_SEARCH_FIND_VOTES_H
#define STIPPLE_SEARCH_FIND_VOTES_H

#include "search/find/postings.h"

/* Only an edit by hand gives an image an id past this, or below 1. */
#define LAST_VOTED_ID (((int64_t)1 << 48) - 1)

struct ballot;

/*
 * The points of `count` pictures vote, for images that are in `allowed`, which may be NULL for all, and not
 * in `barred`. The lists are in rising order, and are borrowed. With `expects_upright`, an image that
 * is not turned is favoured; without it, the points look in more buckets.
 */
stipple_status ballot_create(const struct keypoints *const *pictures, size_t count,
                             const struct id_list *allowed, const struct id_list *barred,
                             bool expects_upright, struct ballot **ballot, stipple_error *error);
void ballot_destroy(struct ballot *ballot);

/* Show it each image once, by itself or in a segment. The votes depend neither on which, nor on the order. */
void ballot_add_image(struct ballot *ballot, int64_t image_id, const struct keypoints *keypoints);

struct segment_source {
    int64_t first_id;
    int64_t last_id;
    const struct directory *directory;
    const bool *is_left_out; /* for each of SEGMENT_IDS members */
    /* Gives a block of the size that the directory says, which is valid until the next is read. */
    stipple_status (*read_block)(void *context, size_t block, const uint8_t **postings, stipple_error *error);
    void *context;
};

stipple_status ballot_add_segment(struct ballot *ballot, const struct segment_source *segment,
                                  stipple_error *error);

struct vote {
    int64_t image_id;
    float weight;
    uint16_t picture;
    uint8_t turn; /* from the picture to the image, in steps of a keypoint's angle */
};

/* A zeroed struct is empty. Release `items` with free. */
struct votes {
    struct vote *items;
    size_t count;
    size_t capacity;
};

/* Appends the `most` images for which a picture's points voted most, in no order. */
stipple_status ballot_count(const struct ballot *ballot, uint32_t picture, size_t most, struct votes *votes,
                            stipple_error *error);

#endif
