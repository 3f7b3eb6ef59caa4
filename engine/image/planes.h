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

/* Draws blocks of a plane on another grid, through any of the filters that image editors use. */

enum resample_filter {
    FILTER_LANCZOS,
    FILTER_CATMULL_ROM,
    FILTER_TRIANGLE,
    FILTER_MITCHELL,
    FILTER_HAMMING,
    FILTER_AREA,
    FILTER_BOX,
    FILTER_PLAIN_CUBIC, /* this and those after it are not widened to shrink, and so alias */
    FILTER_PLAIN_LINEAR,
    FILTER_NEAREST,
    FILTER_COUNT
};

/* Along one axis, grid position p is at offset + scale p in luma pixels. Pixel i spans i to i + 1. */
struct axis_map {
    double scale;
    double offset;
};

static inline double axis_map_apply(struct axis_map map, double place)
{
    return map.offset + map.scale * place;
}

static inline struct axis_map axis_map_inverse(struct axis_map map)
{
    return (struct axis_map){1 / map.scale, -map.offset / map.scale};
}

/* Some blocks along one axis of a grid. Their pixels outside it repeat its edge, as in a JPEG. */
struct block_axis {
    const int32_t *starts; /* rising; NULL for one block after another from `first` */
    int32_t first;
    size_t count;
    uint32_t size; /* of the grid */
};

static inline int32_t block_start(const struct block_axis *axis, size_t index)
{
    return axis->starts ? axis->starts[index] : axis->first + (int32_t)index * BLOCK_SIDE;
}

/* A zeroed struct is empty. It can be started again and again, and keeps its memory. */
struct resampler {
    const struct plane *plane;
    struct resample_taps {
        size_t count; /* for each pixel */
        size_t pixels;
        uint32_t *firsts;
        float *weights;
        size_t capacities[2];
    } axes[2];
    float *scratch;
    size_t scratch_capacity;
    size_t span; /* the most pixels of the plane that are blended at once */
};

stipple_status resampler_start(struct resampler *resampler, const struct plane *plane,
                               const struct axis_map maps[2], const struct block_axis blocks[2],
                               enum resample_filter filter, stipple_error *error);

/* Writes one row of blocks, each a column at a time. */
void resampler_read_row(const struct resampler *resampler, size_t row, float *blocks);

void resampler_release(struct resampler *resampler);

/* The mean level of each cell of a grid, by rows. */
stipple_status plane_average(const struct plane *plane, const struct axis_map maps[2], const uint32_t size[2],
                             float *cells, stipple_error *error);

#endif
