/* How well two pictures of a flat thing agree in detail and in colour, once both are seen square on. */
#ifndef STIPPLE_KEYPOINTS_AGREEMENT_H
#define STIPPLE_KEYPOINTS_AGREEMENT_H

#include "keypoints/detect.h"
#include "keypoints/geometry.h"

enum {
    MAP_SIDE = 16,
    MAP_CELLS = MAP_SIDE * MAP_SIDE
};

/* In the unit square. */
static inline struct point map_cell_middle(size_t cell)
{
    const size_t column = cell % MAP_SIDE, row = cell / MAP_SIDE;
    return (struct point){((float)column + 0.5F) / MAP_SIDE, ((float)row + 0.5F) / MAP_SIDE};
}

/* A part of a picture, warped into a square. */
struct rectified {
    int16_t levels[RECTIFIED_SIDE][RECTIFIED_SIDE];
    uint8_t colours[MAP_CELLS][3];
    bool is_visible[MAP_CELLS]; /* and not beyond the picture's edge */
    float blur;                 /* a deviation, in samples */
};

/*
 * `homography` takes the unit square to the image, from which the pyramid was built, and outline_project has
 * accepted it. To be compared with another, it needs the `blur` of that; otherwise give 0.
 */
void rectify(const struct scale_space *space, const struct image *image, const struct homography *homography,
             float blur, struct rectified *rectified);

/* For each cell, in rows. */
struct agreement {
    float texture[MAP_CELLS]; /* of the first picture, from 0 to 1; 0 where either is not visible */
    float detail[MAP_CELLS];  /* the correlation of the second derivatives */
    float light[MAP_CELLS]; /* the difference in brightness that the exposure does not explain, from 0 to 1 */
    float colour[MAP_CELLS]; /* the difference that no lamp explains: about 1 between red and blue */
};

void agreement_measure(const struct rectified *first, const struct rectified *second,
                       struct agreement *agreement);

/* Whether the second picture shows there what the first does. */
static inline bool agreement_holds(const struct agreement *agreement, size_t cell)
{
    return agreement->detail[cell] > 0.5F;
}

/*
 * The bounds, in the unit square, of the connected cells whose weights are above 0 and have the greatest sum.
 * If there are none, they are those of the first cell.
 */
struct rectangle map_largest_region(const float weights[MAP_CELLS]);

/* Whether it is a picture in grey, as a camera gives at night. */
bool image_is_grey(const struct image *image);

#endif
