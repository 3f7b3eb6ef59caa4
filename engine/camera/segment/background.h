/* What a fixed camera sees when nothing is there. */
#ifndef STIPPLE_CAMERA_SEGMENT_BACKGROUND_H
#define STIPPLE_CAMERA_SEGMENT_BACKGROUND_H

#include "camera/segment/lighting.h"

#define VIEW_SIDE 240     /* the short side at which scenes are compared: half of 640x480 decodes cheaply */
#define VIEW_LONGEST 1920 /* a longer picture is squeezed */
#define CELL_SIDE 4

/* A picture at the size for comparing. A zeroed struct is empty. */
struct view {
    struct image sharp;
    struct image cells; /* the means of squares of CELL_SIDE pixels, in which little noise is left */
};

/* Takes over `image`, even on failure. Release the view either way. */
stipple_status view_adopt(struct view *view, struct image *image, stipple_error *error);
void view_release(struct view *view);

static inline struct box view_all_cells(const struct view *view)
{
    return (struct box){0, 0, view->cells.width, view->cells.height};
}

/* A zeroed struct is empty. */
struct background {
    struct view view;
    uint8_t *slack; /* for each cell, the levels by which it may stray: it flickers, or lies on an edge */
};

/* From views of one size and place, of which a minority may have something in the way. */
stipple_status background_make(const struct view *views, size_t count, struct background *background,
                               stipple_error *error);
void background_release(struct background *background);

/* Whether the view is of the same shape, and shows the same place within `window`, which is in cells. */
bool view_matches(const struct view *before, const struct view *now, struct box window,
                  struct lighting *lighting);

#define BACKGROUND_MOST_VIEWS 31

#endif
