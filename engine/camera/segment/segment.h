/* Segmenting an object from the background of a fixed camera. */
#ifndef STIPPLE_CAMERA_SEGMENT_SEGMENT_H
#define STIPPLE_CAMERA_SEGMENT_SEGMENT_H

#include "image/mask.h"

#include <math.h>

/* How the light on a background has changed since it was learnt, and whether a picture shows it at all. */

#define LIGHTING_TERMS 5

struct lighting {
    float weights[3][LIGHTING_TERMS]; /* for each channel; see lighting_expect */
    float noise;                      /* the mean error, in levels, where the background shows */
    float inlier_share;               /* the share of the picture where it shows */
    bool is_same_place;
};

/* Compares the part within `window` of two small images of one size. */
struct lighting lighting_fit(const struct image *before, const struct image *now, struct box window);

/* What a level of the background has become, at a place from -0.5 to 0.5 across and down the picture. */
static inline float lighting_expect(const float weights[LIGHTING_TERMS], float level, float across,
                                    float down)
{
    const float expected =
        weights[0] + level * (weights[1] + weights[2] * across + weights[3] * down + weights[4] * level);
    return expected < 255 ? expected : 255;
}

/* Writes what the learnt pixels from (left, y) on should look like now. */
void lighting_apply(const struct lighting *lighting, const struct image *before, uint32_t left, uint32_t y,
                    uint32_t count, uint8_t *rgb);

/* The background model: what a fixed camera sees when the scene is empty. */

#define VIEW_SIDE 240     /* the short side at which scenes are compared: half of 640x480 decodes cheaply */
#define VIEW_LONGEST 1920 /* a longer picture is squeezed */
#define CELL_SIDE 4

/* A picture at the size for comparing. A zeroed struct is empty. */
struct view {
    struct image pixels;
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
    uint8_t *tolerance; /* for each cell, the levels by which it may stray: it flickers, or lies on an edge */
};

/* From views of one size and place, of which a minority may have something in the way. */
stipple_status background_make(const struct view *views, size_t count, struct background *background,
                               stipple_error *error);
void background_release(struct background *background);

/* Whether the view is of the same shape, and shows the same place within `window`, which is in cells. */
bool view_matches(const struct view *before, const struct view *now, struct box window,
                  struct lighting *lighting);

#define BACKGROUND_MOST_VIEWS 31

/* Following a camera that was moved after its background was learnt. */

/* How far the background has moved across and down the view, in its pixels. */
struct shift {
    int across, down;
};

/* Zero unless the view is of the background's size, and clearly shows it moved. */
struct shift shift_find(const struct background *background, const struct view *view);

/* Creates the view as the camera would have seen it from its old place. Release it even on failure. */
stipple_status shift_undo(struct shift shift, const struct view *view, struct view *stabilised,
                          stipple_error *error);

/* The part of a window, in cells, that the stabilised view really saw. It may be empty. */
struct box shift_window(struct shift shift, const struct view *view, struct box window);

/* Where a box of the stabilised view's pixels lies in the real one. */
struct box shift_box(struct shift shift, const struct view *view, struct box box);

/* Cutting an object out of its background. */

enum {
    MOST_OTHERS = 15
};

/* Smaller things that stand apart from an object. */
struct others {
    size_t count;
    struct box boxes[MOST_OTHERS];
};

struct cutout {
    struct image square;  /* SQUARE_SIDE a side: the object, upright and unstretched, on a dark backdrop */
    struct box box;       /* where it stood, in the view's pixels */
    struct others others; /* likewise */
};

/*
 * For a view that matches the background under that lighting; `window` is in cells. The square is left empty
 * if nothing is there, and is otherwise to be released.
 */
stipple_status cutout_make(const struct background *background, const struct view *view,
                           const struct lighting *lighting, struct box window, struct cutout *cutout,
                           stipple_error *error);

#endif
