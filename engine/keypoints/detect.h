/* A picture at many scales, and the blobs in it. */
#ifndef STIPPLE_KEYPOINTS_DETECT_H
#define STIPPLE_KEYPOINTS_DETECT_H

#include "base/memory.h"
#include "image/image.h"
#include "kernels/families/keypoints.h"

enum {
    SCALE_SPACE_LONGEST_SIDE = WIDEST_PLANE,
    MOST_OCTAVES = 8,
    OCTAVE_LEVELS = 3,
    OCTAVE_STEPS = 32 /* of a scale */
};

/* Each octave is half the size of the one before. A zeroed struct is empty. */
struct scale_space {
    uint32_t width;
    uint32_t height;
    size_t octave_count; /* 0 for a tiny picture */
    uint16_t *memory;
    /* The last of each octave is as blurred as the first of the next. */
    struct grey_plane levels[MOST_OCTAVES][OCTAVE_LEVELS + 1];
};

struct blob {
    float x; /* in the picture, whose first pixel runs from 0 to 1 */
    float y;
    float size; /* its deviation in pixels, which is scale_size(scale) */
    uint8_t scale;
    uint8_t octave;
    uint8_t level;
};

/* Release the items with free. */
struct blobs {
    struct blob *items;
    size_t count;
};

/* An image with a side past SCALE_SPACE_LONGEST_SIDE gives no octave. Release the space even on failure. */
stipple_status scale_space_build(struct scale_space *space, const struct image *image, stipple_error *error);
void scale_space_release(struct scale_space *space);

/* The level whose blur is nearest to `blur`, a deviation in the picture's pixels, which becomes that level's.
 */
const struct grey_plane *scale_space_level(const struct scale_space *space, float *blur, size_t *octave);

enum blob_choice {
    BLOBS_OF_EVERY_SIZE, /* of a scene, in which things may be small */
    BLOBS_THAT_LAST /* the finest are seldom found again in another photo, so they only make up the number */
};

/* Finds up to `most` strong blobs, spread over the picture. */
stipple_status blobs_detect(const struct scale_space *space, enum blob_choice choice, size_t most,
                            struct blobs *blobs, stipple_error *error);

/* 2 to the power of scale / OCTAVE_STEPS, with the same bits on every CPU. */
static inline float scale_size(int scale)
{
    const uint32_t biased = (uint32_t)(scale + 127 * OCTAVE_STEPS), exponent = biased / OCTAVE_STEPS << 23;
    const float x = (float)(biased % OCTAVE_STEPS) / OCTAVE_STEPS;
    float power;
    memcpy(&power, &exponent, sizeof power);
    return (1 + x * (0.6951F + x * (0.2262F + x * 0.0787F))) * power;
}

#endif
