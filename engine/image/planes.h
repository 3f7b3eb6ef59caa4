/* A picture at its full size as luma and chroma, with what its file says about how it was compressed. */
#ifndef STIPPLE_IMAGE_PLANES_H
#define STIPPLE_IMAGE_PLANES_H

#include "image/image.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    BLOCK_SIDE = 8,
    BLOCK_SIZE = BLOCK_SIDE * BLOCK_SIDE
};

/* Any sum of these is a turn or a mirroring. Rows and columns swap last. */
enum {
    FLIP_ACROSS = 1,
    FLIP_DOWN = 2,
    SWAP_AXES = 4,
    ORIENTATION_COUNT = 8
};

struct plane {
    uint8_t *levels;
    uint32_t size[2]; /* across and down, as is every pair here */
    size_t stride;
    double pitch[2];  /* luma pixels to one of its own */
    double origin[2]; /* where its first pixel starts, in luma pixels */
};

/* A zeroed struct is empty. */
struct planes {
    struct plane luma;
    struct plane chroma[2];     /* JPEG's Cb and Cr; empty for a grey file */
    uint16_t steps[BLOCK_SIZE]; /* a JPEG's quantiser of luma, by rows; else zeros */
    uint32_t grid[2];           /* where its first whole block starts */
    uint16_t chroma_step;       /* its quantiser of a block's mean chroma */
    unsigned orientation;       /* how it is turned to be shown */
    uint64_t profile;           /* a hash of the colour profile that was not applied, or 0 */
    bool is_lossy;
    bool is_lossy_webp;
    bool is_transparent;
};

/* The levels are left unset. There is room to round both sides up to `multiple`. */
stipple_status plane_create(struct plane *plane, uint32_t width, uint32_t height, uint32_t multiple,
                            stipple_error *error);

/* Replaces the pixels of `planes`, and leaves the rest. */
stipple_status planes_set_pixels(struct planes *planes, const struct image *image, stipple_error *error);

/* Creates `oriented`. Release it even after a failure. */
stipple_status planes_orient(const struct planes *planes, unsigned orientation, struct planes *oriented,
                             stipple_error *error);

void planes_release(struct planes *planes);

#endif
