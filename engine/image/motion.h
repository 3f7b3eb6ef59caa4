/* Whether two shots show one scene, and how the camera moved between them. All in integers. */
#ifndef STIPPLE_IMAGE_MOTION_H
#define STIPPLE_IMAGE_MOTION_H

#include "image/image.h"

#include <stdbool.h>

enum {
    DETAIL_MAP_SIDE = 40,
    MOTION_ONE = 4096 /* the unit of the fractions here */
};

/* A picture's outlines, too coarse for blur to change them, and with the same contrast everywhere. */
struct detail_map {
    uint32_t width;
    uint32_t height;
    int32_t tint[2]; /* its red and its blue over its green, as fractions of all three */
    int16_t cells[DETAIL_MAP_SIDE * DETAIL_MAP_SIDE];
};

/*
 * From one picture to another, in fractions of their sides from their middles: first the shift, then the
 * matrix.
 */
struct motion {
    int32_t shift[2];
    int32_t matrix[2][2];
    int32_t score; /* the correlation: MOTION_ONE for equal pictures, and 0 for blank ones */
};

stipple_status detail_map_make(const struct image *image, struct detail_map *map, stipple_error *error);

/* Two things of one shape have the same outlines, but seldom the same colour. */
bool detail_maps_have_like_tint(const struct detail_map *a, const struct detail_map *b);

/* The correlation of two pictures as they lie. */
int32_t detail_maps_correlate(const struct detail_map *a, const struct detail_map *b);

/* Searches the motions of a hand-held camera. Gives the best, or the first that scores `enough`. */
struct motion motion_estimate(const struct detail_map *from, const struct detail_map *to, int32_t enough);

void motion_apply(const struct motion *motion, int32_t point[2]);

#endif
