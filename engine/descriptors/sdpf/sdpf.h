/* The steps of the salient dither pattern feature, for tests and for drawing them. */
#ifndef STIPPLE_SDPF_H
#define STIPPLE_SDPF_H

#include "descriptors/descriptor.h"
#include "kernels/families/sdpf.h"
#include "kernels/families/sdpf_dither.h"

enum {
    SDPF_RINGS = 4,
    SDPF_SECTORS = 8,
    SDPF_COLOURS = 8,
    SDPF_LENGTH = SDPF_RINGS * SDPF_SECTORS * SDPF_COLOURS
};

extern const struct dither_shares sdpf_dither_shares;

/* Where a set of points lies. Lengths are in patterns, times `count`, which keeps them whole. */
struct sdpf_frame {
    int32_t count;
    int32_t centre_x;
    int32_t centre_y;
    int64_t radius_squared; /* to the farthest point */
    int64_t direction_x;    /* the dominant orientation, of any length */
    int64_t direction_y;
};

/* A point's place is y * SDPF_SIDE + x. */
struct sdpf_frame sdpf_find_frame(const uint16_t *places, size_t count);

/* ring * SDPF_SECTORS + sector. Sectors run from the dominant orientation, clockwise on the screen. */
unsigned sdpf_cell(const struct sdpf_frame *frame, uint16_t place);

/* counts[cell * SDPF_COLOURS + colour] gets four votes from each of the frame's points. */
void sdpf_count_votes(const struct sdpf_frame *frame, const uint16_t *places,
                      const struct sdpf_patterns *patterns, uint16_t counts[SDPF_LENGTH]);

/* The working memory of sdpf_describe, which leaves the result of each step in it. */
struct sdpf_stages {
    uint8_t colours[SQUARE_SIDE * SQUARE_SIDE];
    struct sdpf_patterns patterns;
    struct sdpf_dissimilarities dissimilarities;
    int16_t strengths[SDPF_PADDED];
    uint16_t places[SDPF_PATTERNS];
    uint16_t counts[SDPF_LENGTH];
    struct sdpf_frame frame;
};

void sdpf_describe(const struct image *square, struct sdpf_stages *stages, int8_t vector[SDPF_LENGTH]);

#endif
