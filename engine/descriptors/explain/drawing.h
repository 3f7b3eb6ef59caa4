/* Smooth lines, circles and lettering on part of an image. */
#ifndef STIPPLE_DESCRIPTORS_EXPLAIN_DRAWING_H
#define STIPPLE_DESCRIPTORS_EXPLAIN_DRAWING_H

#include "image/image.h"

/* A rectangle inside an image. Coordinates start at its top left, and drawing is clipped to it. */
struct view {
    struct image *image;
    int left;
    int top;
    int width;
    int height;
};

struct spot {
    double x;
    double y;
};

struct pen {
    uint32_t colour; /* 0xRRGGBB */
    double width;
};

/* `opacity` is from 0 to 1. */
void draw_box(const struct view *view, int left, int top, int width, int height, uint32_t colour,
              double opacity);

/* With round ends, so a line from a spot to itself is a dot. */
void draw_line(const struct view *view, struct spot from, struct spot to, struct pen pen);

void draw_circle(const struct view *view, struct spot centre, double radius, struct pen pen);

/* Capitals, digits, commas and colons; anything else is a space. */
void draw_text(const struct view *view, struct spot top_left, double height, const char *text,
               struct pen pen);

#endif
