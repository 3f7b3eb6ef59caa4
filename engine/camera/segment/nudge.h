/* Following a camera that was nudged after its background was learnt. */
#ifndef STIPPLE_CAMERA_SEGMENT_NUDGE_H
#define STIPPLE_CAMERA_SEGMENT_NUDGE_H

#include "camera/segment/background.h"

/* How far the background has moved across and down the view, in its pixels. */
struct nudge {
    int across, down;
};

/* Zero unless the view is of the background's size, and clearly shows it moved. */
struct nudge nudge_find(const struct background *background, const struct view *view);

/* Creates the view as the camera would have seen it from its old place. Release it even on failure. */
stipple_status nudge_undo(struct nudge nudge, const struct view *view, struct view *steadied,
                          stipple_error *error);

/* The part of a window, in cells, that the steadied view really saw. It may be empty. */
struct box nudge_window(struct nudge nudge, const struct view *view, struct box window);

/* Where a box of the steadied view's pixels lies in the real one. */
struct box nudge_box(struct nudge nudge, const struct view *view, struct box box);

#endif
