/* The steps of the default descriptor, for its own files, its tests and its drawing. */
#ifndef STIPPLE_SDPF2_H
#define STIPPLE_SDPF2_H

#include "descriptors/descriptor.h"
#include "kernels/families/sdpf2.h"
#include "kernels/kernels.h"

#define SDPF2_LENGTH 256
#define SDPF2_GRID_SIDE 32
#define SDPF2_SCRATCH_SIZE (384 * 1024)

#define SDPF2_FEATURES 800
#define SDPF2_LUMA_FEATURES 312 /* the first ones, which ignore colour */

enum sdpf2_channel {
    SDPF2_LUMA,
    SDPF2_RED_GREEN,
    SDPF2_YELLOW_BLUE,
    SDPF2_CHANNELS
};

/* A radius at the salience's root-mean-square distance from its centroid. */
#define SDPF2_TYPICAL_RADIUS 100

/* What is measured at each cell of the grid, before anything is counted. */
struct sdpf2_maps {
    struct sdpf2_jet medium[SDPF2_CHANNELS], coarse[SDPF2_CHANNELS];
    struct sdpf2_texture fine_texture, medium_texture, coarse_texture;
    struct sdpf2_plane salience; /* 1 to 255 */
    struct sdpf2_plane weight;   /* the salience, fading away from its centroid */
    struct sdpf2_polar place;    /* about that centroid */
    struct sdpf2_polar chroma;   /* hue and saturation */

    /* Working space. */
    int16_t luma[SQUARE_SIDE * SQUARE_SIDE];
    int16_t halved[SDPF2_CHANNELS][SQUARE_SIDE * SQUARE_SIDE / 4];
    struct sdpf2_jet fine_bands[4];

    int16_t mean_luma, luma_spread; /* by weight */
};

void sdpf2_measure(const struct sdpf2_kernels *run, const struct image *square, struct sdpf2_maps *maps);

#define TALLY_PLANES 64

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

void tally_keep(struct tally *tally);

/* Soft bins, evenly spaced from `low` to `high`, or around a circle. */
struct bins tally_line(struct tally *tally, const struct sdpf2_plane *values, int low, int high,
                       size_t count);
struct bins tally_circle(struct tally *tally, const struct sdpf2_plane *angles, size_t count);

/*
 * Appends a histogram of sectors x rings x layers, whose innermost ring is not cut into sectors. Its length
 * is `percent` of SDPF2_ROOT_ONE.
 */
void tally_wheel(struct tally *tally, struct bins sectors, struct bins rings, struct bins layers,
                 int percent);

/* Square-rooted histograms, before projection. */
struct sdpf2_features {
    int16_t values[SDPF2_FEATURES];
    int16_t colourfulness; /* 0 for a grey picture, and 256 for any with more than a trace of colour */
};

/* In these three, `scratch` has SDPF2_SCRATCH_SIZE bytes, aligned to 64. */
void sdpf2_describe(const struct image *square, void *scratch, int8_t vector[SDPF2_LENGTH]);

/* How much each cell of the grid counts, by rows from the top: 0 for nothing, up to 255. */
void sdpf2_salience(const struct image *square, void *scratch,
                    uint8_t map[SDPF2_GRID_SIDE * SDPF2_GRID_SIDE]);

void sdpf2_features(const struct kernels *kernels, const struct image *square, void *scratch,
                    struct sdpf2_features *features);

#endif
