/*
 * Image registration: finding where one picture lies within another. thumbnails.c does it roughly on small
 * grids, full_size.c to a fraction of a pixel, and warp.c from keypoints, at any angle.
 */
#ifndef STIPPLE_ALIGN_ALIGN_H
#define STIPPLE_ALIGN_ALIGN_H

#include "image/planes.h"
#include "kernels/families/align.h"

#include <stdbool.h>
#include <stdint.h>

/* Small grids of grey levels, cut from any rectangle of a picture. */

enum {
    GRID_MOST_CELLS = GRID_MOST_SIDE * GRID_MOST_SIDE
};

/* A rectangle, in fractions of a picture's width and height. */
struct window {
    float left;
    float right;
    float top;
    float bottom;
};

#define WHOLE_WINDOW ((struct window){0, 1, 0, 1})

/* A summed-area table (Crow, 1984): `sums` has a row and a column more than the picture, of zeros. */
struct area_table {
    size_t width;
    size_t height;
    float *sums;
    const struct align_kernels *kernels;
};

/* `sums` is the table's storage. */
struct area_table grid_sum_areas(const uint8_t *levels, size_t width, size_t height, float *sums);

/* The mean level of each cell of a window, which must lie inside the picture. */
void grid_sample(const struct area_table *table, struct window window, size_t columns, size_t rows,
                 float *grid);

/* For a square grid. */
void grid_orient(const float *grid, size_t side, unsigned orientation, float *oriented);

/* Whether there is a rectangle of content on a plain background, as of a photo in a screenshot. */
bool inset_find(const uint8_t *levels, size_t width, size_t height, struct window *inset);

/* A rough guess at where one picture lies within another, from tiny sketches of them. */

enum {
    SKETCH_SIDE = 24,
    PATTERN_SIDE = 8,
    PATTERN_SIZE = 2 * PATTERN_SIDE * PATTERN_SIDE
};

struct pattern {
    int8_t values[PATTERN_SIZE];
};

struct sketch {
    float aspect; /* the picture's width over its height */
    uint8_t levels[SKETCH_SIDE * SKETCH_SIDE];
    struct pattern pattern;
};

/* A sketch that is ready to be compared many times. It points into itself, so it cannot be copied. */
struct prepared_sketch {
    float aspect;
    struct area_table areas;
    float sums[(SKETCH_SIDE + 1) * (SKETCH_SIDE + 1)];
    struct pattern patterns[ORIENTATION_COUNT];
};

/* The inner picture, once oriented, shows this window of the outer one. */
struct placement {
    struct window window;
    unsigned orientation;
    float score; /* a cosine: 1 is a perfect match */
};

#define LEAST_PLACEMENT_SCORE 0.6F /* below it, a placement is not worth refining */

/* The picture covers `width` by `height` cells of the table, which need not be whole numbers. */
void sketch_make(const struct area_table *picture, float width, float height, struct sketch *sketch);
void sketch_prepare(const struct sketch *sketch, struct prepared_sketch *prepared);

/* The best orientation for `inner` to show all of `outer`. */
struct placement placement_of_whole(const struct sketch *outer, const struct prepared_sketch *inner);

/* The best way for it to show a part. */
struct placement placement_of_part(const struct prepared_sketch *outer, const struct prepared_sketch *inner);

/* Laying one picture exactly over another. */

/* Two pictures on one grid. It is large, so keep it off the stack. */
struct overlay {
    size_t side;
    float outer[GRID_MOST_CELLS];
    float inner[GRID_MOST_CELLS];
    float outer_detail[GRID_MOST_CELLS];
    float inner_detail[GRID_MOST_CELLS];
    float scratch[GRID_MOST_CELLS];
};

/* These set the levels and the detail of one of the pictures, at the overlay's side. */
void overlay_set_outer(struct overlay *overlay, const struct area_table *outer, struct window window);
void overlay_set_inner(struct overlay *overlay, const struct area_table *inner, unsigned orientation);

/*
 * Gauss-Jordan elimination of `count` normal equations, each of which ends with its right-hand side. Damping
 * keeps an unknown at rest if the picture does not constrain it.
 */
void equations_solve(float *rows, size_t count, float *unknowns);

struct alignment {
    struct placement placement; /* its score is now that of the pictures' detail */
    float gain;                 /* the inner picture's contrast over the outer one's */
    float outside; /* how far the best fit reaches outside the outer picture, as when a camera moved */
};

/* Moves a placement to where the pictures match best on a grid of `side` cells. It must be within a cell. */
struct alignment align_window(const struct area_table *outer, const struct area_table *inner,
                              struct placement placement, size_t side, struct overlay *overlay);

/* Where one picture's pixels lie in another's, to a small part of a pixel. */

enum {
    PREVIEW_SIDE = 64
};

/* A picture squeezed into a small square of grey levels. */
struct preview {
    uint8_t levels[PREVIEW_SIDE * PREVIEW_SIDE];
    float aspect; /* its width over its height */
};

stipple_status preview_make(const struct plane *luma, struct preview *preview, stipple_error *error);

/* A sum of squares, to which differences of one level add nothing. */
uint32_t preview_distance(const struct preview *a, const struct preview *b);

/* One of two pictures, once oriented, shows a window of the other. */
struct preview_placement {
    size_t inner;
    unsigned orientation;
    struct axis_map window[2]; /* from shares of the inner's sides to shares of the outer's */
    float score;               /* a cosine; 0 if nothing was found */
};

/* Unless `may_be_part`, the window is the whole. */
stipple_status align_previews(const struct preview *previews[2], bool may_be_part,
                              struct preview_placement *place, stipple_error *error);

/* Improves maps from the pixels of `from` to those of `to`, which must be right to a hundredth of a side. */
stipple_status align_planes(const struct plane *from, const struct plane *to, struct axis_map maps[2],
                            stipple_error *error);

/* The places of a grid of `size` pixels that a map puts within another of `other_size`. */
struct interval {
    double from;
    double to;
};

struct interval axis_map_overlap(struct axis_map map, uint32_t size, uint32_t other_size);

#endif
