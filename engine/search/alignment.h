/* Laying one picture exactly over another. */
#ifndef STIPPLE_SEARCH_ALIGNMENT_H
#define STIPPLE_SEARCH_ALIGNMENT_H

#include "search/placement.h"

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

/*
 * Moves a rough placement to where the pictures match best. False if they hardly match there, or if the inner
 * one then reaches outside the other, as it does when the camera has moved.
 */
bool alignment_refine(const struct area_table *outer, const struct area_table *inner, struct overlay *overlay,
                      struct placement *placement);

#endif
