/* Points that are found again when a picture is turned, resized or seen from elsewhere, and their codes. */
#ifndef STIPPLE_KEYPOINTS_H
#define STIPPLE_KEYPOINTS_H

#include "keypoints/detect.h"

/* Raise it whenever the points or the codes of some picture change. */
#define KEYPOINTS_VERSION 1

enum {
    KEYPOINT_PIXEL = 16, /* steps of a place */
    BLOB_BATCH = 16,
    MOST_KEYPOINTS = 4096,
    STORED_KEYPOINTS = 270 /* so that three rows fill a page of the catalogue */
};

struct keypoint {
    uint16_t x;
    uint16_t y;
    uint8_t scale; /* see scale_size */
    uint8_t angle; /* from the x axis towards the y axis */
};

/* A zeroed struct is empty. */
struct keypoints {
    uint32_t width; /* of the image that they were found in */
    uint32_t height;
    size_t count;
    struct code *codes; /* owns the memory of all three arrays */
    struct keypoint *points;
    struct key_margins *margins; /* NULL for points that were stored */
};

/* Finds up to `most`, with the same bytes on every CPU. */
stipple_status keypoints_choose(const struct scale_space *space, enum blob_choice choice, size_t most,
                                struct keypoints *keypoints, stipple_error *error);

static inline stipple_status keypoints_find(const struct scale_space *space, size_t most,
                                            struct keypoints *keypoints, stipple_error *error)
{
    return keypoints_choose(space, BLOBS_OF_EVERY_SIZE, most, keypoints, error);
}

/* Gives an empty set room for that many points. */
stipple_status keypoints_allocate(struct keypoints *keypoints, size_t room, bool has_margins,
                                  stipple_error *error);
void keypoints_release(struct keypoints *keypoints);

/* Replaces the contents of `blob` with the form that the catalogue stores, whose places are coarser. */
stipple_status keypoints_pack(const struct keypoints *keypoints, struct buffer *blob, stipple_error *error);

/* Finds the points of an image that are to be stored, and packs them. */
stipple_status keypoints_make_blob(const struct image *image, struct buffer *blob, stipple_error *error);

/* The same for a camera's frame, with twice the points and the finest too, since the thing may be small in
 * it. */
stipple_status keypoints_make_frame_blob(const struct image *image, struct buffer *blob,
                                         stipple_error *error);

/* A damaged blob has no points, so this fails only for lack of memory. */
stipple_status keypoints_unpack(const uint8_t *blob, size_t size, struct keypoints *keypoints,
                                stipple_error *error);

/* The size of a blob with that many points. */
size_t keypoints_blob_size(size_t count);

/*
 * The step before the code, for fitting its table: the one or two points of each of up to BLOB_BATCH blobs,
 * and their features. Gives how many.
 */
size_t keypoints_describe_blobs(const struct scale_space *space, const struct blob *blobs, size_t blob_count,
                                struct keypoint *points, int8_t (*features)[PATCH_FEATURES]);

/* With the same bits on every CPU. */
float angle_sine(int angle);

static inline float angle_cosine(int angle)
{
    return angle_sine(angle + KEYPOINT_TURN / 4);
}

#endif
