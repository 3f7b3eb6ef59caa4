/* Whether two shots show one scene, and how the camera moved between them. All in integers. */
#ifndef STIPPLE_IMAGE_FRAMING_H
#define STIPPLE_IMAGE_FRAMING_H

#include "image/image.h"

#include <stdbool.h>

enum {
    FRAMING_SIDE = 40,
    FRAMING_ONE = 4096 /* the unit of the fractions here */
};

/* A picture's outlines, too coarse for blur to change them, and with the same contrast everywhere. */
struct framing {
    uint32_t width;
    uint32_t height;
    int32_t tint[2]; /* its red and its blue over its green, as fractions of all three */
    int16_t cells[FRAMING_SIDE * FRAMING_SIDE];
};

/* From one picture to another, in fractions of their sides from their middles: first the shift, then the
 * matrix. */
struct movement {
    int32_t shift[2];
    int32_t matrix[2][2];
    int32_t score; /* the correlation: FRAMING_ONE for equal pictures, and 0 for blank ones */
};

stipple_status framing_make(const struct image *image, struct framing *framing, stipple_error *error);

/* Two things of one shape have the same outlines, but seldom the same colour. */
bool framing_has_like_tint(const struct framing *a, const struct framing *b);

/* The correlation of two pictures as they lie. */
int32_t framing_correlate(const struct framing *a, const struct framing *b);

/* The best of the movements that a hand makes, or the first that is found to score `enough`. */
struct movement framing_match(const struct framing *from, const struct framing *to, int32_t enough);

void movement_apply(const struct movement *movement, int32_t point[2]);

#endif
