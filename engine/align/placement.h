/* A rough guess at where one picture lies within another, from tiny sketches of them. */
#ifndef STIPPLE_ALIGN_PLACEMENT_H
#define STIPPLE_ALIGN_PLACEMENT_H

#include "align/grid.h"

#include <stdint.h>

enum {
    SKETCH_SIDE = 24,
    PATTERN_SIDE = 8,
    PATTERN_SIZE = 2 * PATTERN_SIDE * PATTERN_SIDE
};

struct pattern {
    int8_t values[PATTERN_SIZE];
};

struct sketch {
    float shape; /* the picture's width over its height */
    uint8_t levels[SKETCH_SIDE * SKETCH_SIDE];
    struct pattern pattern;
};

/* A sketch that is ready to be compared many times. It points into itself, so it cannot be copied. */
struct study {
    float shape;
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

/* The picture fills this much of its table. */
void sketch_draw(const struct area_table *picture, float width, float height, struct sketch *sketch);
void sketch_study(const struct sketch *sketch, struct study *study);

/* The best orientation for `inner` to show all of `outer`. */
struct placement placement_of_whole(const struct sketch *outer, const struct study *inner);

/* The best way for it to show a part. */
struct placement placement_of_part(const struct study *outer, const struct study *inner);

#endif
