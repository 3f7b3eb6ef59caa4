/* Whether two thumbnails show the same picture. An edit does, and another shot of the scene does not. */
#ifndef STIPPLE_ALIGN_SAME_PICTURE_H
#define STIPPLE_ALIGN_SAME_PICTURE_H

#include "align/align.h"
#include "image/image.h"

/*
 * Allows for shrinking, compression, changes of tone, cropping, a caption, quarter turns and mirroring.
 * Pictures without detail, such as plain colours and gradients, are never the same.
 */
stipple_status same_picture(const struct image *a, const struct image *b, bool *same, stipple_error *error);

/* A thumbnail that is ready to be compared many times. A zeroed struct is empty. */
struct prepared_thumbnail {
    const struct image *image; /* borrowed; NULL if it could not be prepared */
    struct area_table grey;
    struct sketch sketch;
    uint8_t *levels;
    size_t level_capacity;
    size_t sum_capacity;
};

/* Reuses the memory that `prepared` has. */
stipple_status thumbnail_prepare(const struct image *image, struct prepared_thumbnail *prepared,
                                 stipple_error *error);
void prepared_thumbnail_release(struct prepared_thumbnail *prepared);

/* What the two originals have in common. The more alike they are, the less noise an edit can explain. */
enum size_match {
    SIZES_DIFFER,
    SAME_PIXEL_COUNT,
    SAME_PIXELS_AND_BYTES /* that, and about the same number of bytes */
};

bool thumbnails_match(const struct prepared_thumbnail *a, const struct prepared_thumbnail *b,
                      enum size_match sizes, struct overlay *overlay);

enum {
    AGREEMENT_BLOCKS = 12 /* along a side; the overlay's side must be a multiple of it */
};

#define BLOCK_NOISE 5.0F /* squared levels, as is the next */
#define LEAST_BLOCK_DETAIL 0.5F

/* Mean squares, in levels. */
struct block {
    float detail;
    float difference;
};

struct block overlay_measure_block(const struct overlay *overlay, size_t index);

/* How well two sketches match near a placement, up to 1; or 0 if their thumbnails are not worth comparing. */
float sketches_score(const struct prepared_sketch *outer, const struct prepared_sketch *inner,
                     struct placement placement, struct overlay *overlay);

/* The same for the placement of a part, which must also stay inside the outer picture. */
float sketches_score_crop(const struct prepared_sketch *outer, const struct prepared_sketch *inner,
                          struct placement placement, struct overlay *overlay);

/* The same for files of one size, where neither can be a crop, so that any shift tells of another shot. */
float sketches_score_uncropped(const struct prepared_sketch *a, const struct prepared_sketch *b,
                               unsigned orientation, struct overlay *overlay);

#endif
