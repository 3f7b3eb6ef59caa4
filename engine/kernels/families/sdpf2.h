/*
 * Arithmetic on planes of 16-bit cells, for the sdpf2 descriptor: filters that read a cell's neighbours, and
 * measures and histograms that take each cell alone. No output may overlap an input.
 */
#ifndef STIPPLE_KERNELS_SDPF2_H
#define STIPPLE_KERNELS_SDPF2_H

#include "kernels/kernels.h"

#include <stdint.h>

#define SDPF2_SIDE ((size_t)32)
#define SDPF2_CELLS (SDPF2_SIDE * SDPF2_SIDE)

#define SDPF2_ONE 256       /* of shares, weights and bin positions */
#define SDPF2_TURN 2048     /* of angles */
#define SDPF2_ROOT_ONE 4096 /* of square-rooted histograms */

/* The whole 32x32 grid, or a band of rows from a wider one. */
struct sdpf2_plane {
    int16_t at[SDPF2_CELLS];
};

/* A channel's local value and derivatives, by pixels of the channel. */
struct sdpf2_jet {
    struct sdpf2_plane level;
    struct sdpf2_plane dx, dy;  /* twice the gradient */
    struct sdpf2_plane trace;   /* Lxx + Lyy */
    struct sdpf2_plane stretch; /* Lxx - Lyy */
    struct sdpf2_plane twist;   /* 2 Lxy */
};

enum sdpf2_form {
    SDPF2_FLAT,
    SDPF2_EDGE,
    SDPF2_LIGHT_SPOT,
    SDPF2_LIGHT_LINE,
    SDPF2_SADDLE,
    SDPF2_DARK_LINE,
    SDPF2_DARK_SPOT,
    SDPF2_FORMS
};

struct sdpf2_texture {
    struct sdpf2_plane forms[SDPF2_FORMS]; /* shares that sum to one */
    struct sdpf2_plane strength;           /* a share: 0 where flat */
};

struct sdpf2_polar {
    struct sdpf2_plane angle; /* from the x axis towards the y axis */
    struct sdpf2_plane length;
};

struct sdpf2_kernels {
    /*
     * From 128x128 RGB: luma times 16 at full size; and at 64x64, R - G and (R + G) / 2 - B, each times 2048
     * and over R + G + B + 38.
     */
    void (*split)(const uint8_t *rgb, int16_t *luma, int16_t *red_green, int16_t *yellow_blue);

    /* The jet at the centres of 2x2 blocks of a square channel of side 64, or of one band of four at 128. */
    void (*derive_halved)(const int16_t *channel, size_t side, size_t band, struct sdpf2_jet *jet);
    void (*derive)(const struct sdpf2_plane *plane, struct sdpf2_jet *jet);

    /* Weights of 1, 2, 1 across and down, on cells `reach` apart; `reach` is at most 4. */
    void (*smooth)(const struct sdpf2_plane *plane, size_t reach, struct sdpf2_plane *smoothed);

    /* Averages 2x2 blocks of a band that is 64 wide, into that band's quarter of `grid`. */
    void (*pool)(const struct sdpf2_plane *plane, size_t band, struct sdpf2_plane *grid);

    /* `knee` is the response that has a strength of one half. */
    void (*texture)(const struct sdpf2_jet *jet, int16_t knee, struct sdpf2_texture *texture);

    void (*length)(const struct sdpf2_plane *x, const struct sdpf2_plane *y, struct sdpf2_plane *lengths);
    void (*polar)(const struct sdpf2_plane *x, const struct sdpf2_plane *y, struct sdpf2_polar *polar);

    /*
     * From the jets of the three channels: twice the change of colour towards the lighter side, and the share
     * that colour has in the whole change.
     */
    void (*colour_uphill)(const struct sdpf2_jet jets[3], struct sdpf2_polar *change,
                          struct sdpf2_plane *share);

    /* The greatest change of colour in any direction. It has no sign, so its angle is doubled. */
    void (*colour_axis)(const struct sdpf2_jet jets[3], struct sdpf2_polar *axis);

    /* v / (|v| + knee), as a signed share. */
    void (*squash)(const struct sdpf2_plane *values, int16_t knee, struct sdpf2_plane *shares);

    /* Square roots of 16 times the values, at most 255. */
    void (*root)(const struct sdpf2_plane *values, struct sdpf2_plane *roots);

    /* Shares each value between the nearest two of `count` bins, whose centres run from `low` to `high`. */
    void (*bin_line)(const struct sdpf2_plane *values, int16_t low, int16_t high, size_t count,
                     struct sdpf2_plane *bins);

    /* The same for angles, with the first of at most 16 bins centred on 0. */
    void (*bin_circle)(const struct sdpf2_plane *angles, size_t count, struct sdpf2_plane *bins);

    /* Multiplies `count` planes of shares by a weight below one. */
    void (*weigh)(const struct sdpf2_plane *shares, size_t count, const struct sdpf2_plane *weight,
                  struct sdpf2_plane *weighted);

    /* sums[r * column_count + c] is the sum over cells of rows[r] times columns[c], and must fit. */
    void (*products)(const struct sdpf2_plane *rows, size_t row_count, const struct sdpf2_plane *columns,
                     size_t column_count, int32_t *sums);

    /* The square root of each sum's part of the total, times `scale`. */
    void (*normalise)(const int32_t *sums, size_t count, int16_t scale, int16_t *roots);

    /* A matrix times a vector of `length` values. `row_count` is a multiple of 4, and `length` of 16. */
    void (*project)(const int8_t *rows, size_t row_count, const int16_t *values, size_t length,
                    int32_t *sums);
};

#endif
