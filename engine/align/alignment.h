/* Laying one picture exactly over another. */
#ifndef STIPPLE_ALIGN_ALIGNMENT_H
#define STIPPLE_ALIGN_ALIGNMENT_H

#include "align/placement.h"

#include <stdbool.h>

/* Two pictures on one grid. It is large, so keep it off the stack. */
struct overlay {
    size_t side;
    float outer[GRID_MOST_CELLS];
    float inner[GRID_MOST_CELLS];
    float outer_detail[GRID_MOST_CELLS];
    float inner_detail[GRID_MOST_CELLS];
    float spare[GRID_MOST_CELLS];
};

/* These set the levels and the detail of one of the pictures, at the overlay's side. */
void overlay_set_outer(struct overlay *overlay, const struct area_table *outer, struct window window);
void overlay_set_inner(struct overlay *overlay, const struct area_table *inner, unsigned orientation);

struct alignment {
    struct placement placement; /* its score is now that of the pictures' detail */
    float gain;                 /* the inner picture's contrast over the outer one's */
    float
        outside; /* how far the inner picture would like to reach outside the other, as when a camera moved */
};

/* Moves a placement to where the pictures match best on a grid of `side` cells. It must be within a cell. */
struct alignment alignment_refine(const struct area_table *outer, const struct area_table *inner,
                                  struct placement placement, size_t side, struct overlay *overlay);

#endif
