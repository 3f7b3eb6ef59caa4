/* Lifting an object off its background. */
#ifndef STIPPLE_CAMERA_SEGMENT_CUTOUT_H
#define STIPPLE_CAMERA_SEGMENT_CUTOUT_H

#include "camera/segment/background.h"

struct cutout {
    struct image square; /* SQUARE_SIDE a side: the object, upright and unstretched, on a dark backdrop */
    struct box box;      /* where it stood, in the view's pixels */
};

/*
 * For a view that matches the background under that lighting; `window` is in cells. The square is left empty
 * if nothing is there, and is otherwise to be released.
 */
stipple_status cutout_make(const struct background *background, const struct view *view,
                           const struct lighting *lighting, struct box window, struct cutout *cutout,
                           stipple_error *error);

#endif
