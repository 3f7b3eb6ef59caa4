/* A rough guess at where one picture lies within another, from tiny sketches of them. */
#ifndef STIPPLE_SEARCH_PLACEMENT_H
#define STIPPLE_SEARCH_PLACEMENT_H

#include "search/grid.h"

#include <stdint.h>

enum {
    SKETCH_SIDE = 24
};

struct sketch {
    float shape; /* the picture's width over its height */
    uint8_t levels[SKETCH_SIDE * SKETCH_SIDE];
};

/* The inner picture, once oriented, shows this window of the outer one. */
struct placement {
    struct window window;
    unsigned orientation;
    float score; /* a cosine: 1 is a perfect match */
};

void sketch_draw(const struct area_table *picture, struct sketch *sketch);

/* The best orientation for `inner` to show all of `outer`. */
struct placement placement_of_whole(const struct sketch *outer, const struct sketch *inner);

/* The best way for it to show a part. */
struct placement placement_of_part(const struct sketch *outer, const struct sketch *inner);

#endif
