/* Whether two thumbnails show the same picture, as an edit of it does and another shot of the scene does not.
 */
#ifndef STIPPLE_ALIGN_SAME_PICTURE_H
#define STIPPLE_ALIGN_SAME_PICTURE_H

#include "align/align.h"
#include "image/image.h"

/*
 * Allows for shrinking, compression, changes of tone, cropping, a caption, quarter turns and mirroring.
 * Pictures without detail, such as plain colours and gradients, are never the same.
 */
stipple_status same_picture(const struct image *a, const struct image *b, bool *same, stipple_error *error);

/* Whether most of two thumbnails' detail coincides, once one is straightened, trimmed and toned as the other.
 */
stipple_status resembles_edit(const struct image *a, const struct image *b, bool *resembles,
                              stipple_error *error);

/* A thumbnail that is ready to be compared many times. A zeroed struct is empty. */
struct portrait {
    const struct image *image; /* borrowed; NULL if it could not be drawn */
    struct area_table grey;
    struct sketch sketch;
    uint8_t *levels;
    size_t level_capacity;
    size_t sum_capacity;
};

/* Draws over what the portrait held, in the same memory. */
stipple_status portrait_draw(const struct image *image, struct portrait *portrait, stipple_error *error);
void portrait_release(struct portrait *portrait);

/* What the two originals have in common. The more alike they are, the less noise an edit can explain. */
enum likeness {
    UNLIKE_FILES,
    SAME_PIXEL_COUNT,
    LIKE_FILES /* that, and about the same number of bytes */
};

bool portraits_match(const struct portrait *a, const struct portrait *b, enum likeness likeness,
                     struct overlay *overlay);

/* How well two sketches match near a placement, up to 1; or 0 if their thumbnails are not worth comparing. */
float sketches_promise(const struct study *outer, const struct study *inner, struct placement placement,
                       struct overlay *overlay);

/* The same for the placement of a part, which must also stay inside the outer picture. */
float sketches_promise_crop(const struct study *outer, const struct study *inner, struct placement placement,
                            struct overlay *overlay);

/* The same for files of one size, where neither can be a crop, so that any shift tells of another shot. */
float sketches_promise_uncropped(const struct study *a, const struct study *b, unsigned orientation,
                                 struct overlay *overlay);

#endif
