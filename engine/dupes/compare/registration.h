/* Where one picture's pixels lie in another's, to a small part of a pixel. */
#ifndef STIPPLE_DUPES_COMPARE_REGISTRATION_H
#define STIPPLE_DUPES_COMPARE_REGISTRATION_H

#include "image/resample.h"

enum {
    PREVIEW_SIDE = 64
};

/* A picture squeezed into a small square of grey levels. */
struct preview {
    uint8_t levels[PREVIEW_SIDE * PREVIEW_SIDE];
    float shape; /* its width over its height */
};

stipple_status preview_make(const struct plane *luma, struct preview *preview, stipple_error *error);

/* A sum of squares, to which differences of one level add nothing. */
uint32_t preview_distance(const struct preview *a, const struct preview *b);

/* One of two pictures, once oriented, shows a window of the other. */
struct rough_place {
    size_t inner;
    unsigned orientation;
    struct axis_map window[2]; /* from shares of the inner's sides to shares of the outer's */
    float score;               /* a cosine; 0 if nothing was found */
};

/* Unless `may_be_part`, the window is the whole. */
stipple_status registration_guess(const struct preview *previews[2], bool may_be_part,
                                  struct rough_place *place, stipple_error *error);

/* Improves maps from the pixels of `from` to those of `to`, which must be right to a hundredth of a side. */
stipple_status registration_refine(const struct plane *from, const struct plane *to, struct axis_map maps[2],
                                   stipple_error *error);

/* The places of a grid of `size` pixels that a map puts within another of `other_size`. */
struct interval {
    double from;
    double to;
};

struct interval registration_overlap(struct axis_map map, uint32_t size, uint32_t other_size);

#endif
