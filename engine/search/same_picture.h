/* Whether two thumbnails show the same picture, as an edit of it does and another shot of the scene does not.
 */
#ifndef STIPPLE_SEARCH_SAME_PICTURE_H
#define STIPPLE_SEARCH_SAME_PICTURE_H

#include "image/image.h"
#include "search/alignment.h"

/*
 * Allows for shrinking, compression, changes of tone, cropping, a caption, quarter turns and mirroring.
 * Pictures without detail, such as plain colours and gradients, are never the same.
 */
stipple_status same_picture(const struct image *a, const struct image *b, bool *same, stipple_error *error);

/* A thumbnail that is ready to be compared many times. */
struct portrait {
    struct area_table grey;
    struct sketch sketch;
};

stipple_status portrait_draw(const struct image *image, struct portrait *portrait, stipple_error *error);
void portrait_release(struct portrait *portrait);

/* `like_files` says that the originals have the same number of pixels, and about the same of bytes. */
bool portraits_match(const struct portrait *a, const struct portrait *b, bool like_files,
                     struct overlay *overlay);

#endif
