/* Builds joint histograms over the grid from planes of soft bins, and appends their square roots to a list.
 */
#ifndef STIPPLE_SDPF2_TALLY_H
#define STIPPLE_SDPF2_TALLY_H

#include "descriptors/sdpf2/maps.h"

#define TALLY_PLANES 64
#define TALLY_MOST_BINS 96 /* in one histogram */

/* Planes come from a stack. Each histogram, once appended, frees those made since tally_keep. */
struct tally {
    const struct sdpf2_kernels *run;
    struct sdpf2_plane *planes; /* TALLY_PLANES of them */
    size_t kept, used;
    int16_t *features; /* where the next histogram goes */
};

/* An axis of a histogram: for each bin, every cell's share in it. */
struct bins {
    const struct sdpf2_plane *planes;
    size_t count;
};

struct sdpf2_plane *tally_planes(struct tally *tally, size_t count);
void tally_keep(struct tally *tally);
void tally_clear(struct tally *tally);

/* These put the results of the kernels with the same names on the stack. */
const struct sdpf2_polar *tally_polar(struct tally *tally, const struct sdpf2_plane *x,
                                      const struct sdpf2_plane *y);
const struct sdpf2_plane *tally_squash(struct tally *tally, const struct sdpf2_plane *values, int knee);
const struct sdpf2_plane *tally_smooth(struct tally *tally, const struct sdpf2_plane *plane, size_t reach);
struct bins tally_line(struct tally *tally, const struct sdpf2_plane *values, int low, int high,
                       size_t count);
struct bins tally_circle(struct tally *tally, const struct sdpf2_plane *angles, size_t count);
struct bins tally_weigh(struct tally *tally, struct bins bins, const struct sdpf2_plane *weight);

/* Appends rows.count x columns.count values, as a vector whose length is `percent` of SDPF2_ROOT_ONE. */
void tally_joint(struct tally *tally, struct bins rows, struct bins columns, int percent);

/* The same for sectors x rings x layers, except that the innermost ring is not cut into sectors. */
void tally_wheel(struct tally *tally, struct bins sectors, struct bins rings, struct bins layers,
                 int percent);

/* Append the first SDPF2_LUMA_FEATURES values, and the rest. */
void sdpf2_tally_luma(struct tally *tally, const struct sdpf2_maps *maps);
void sdpf2_tally_colour(struct tally *tally, const struct sdpf2_maps *maps);

#endif
