/*
 * A blob's angle is that of its strongest gradients. The patch around it, turned by that angle, gives
 * histograms of gradients as in SIFT (Lowe, 2004), whose square roots are the features (Arandjelovic and
 * Zisserman, 2012). The code is the signs of a projection of them, which tools/fit_keypoints.py fits.
 */
#include "keypoints/keypoints.h"

#include "base/memory.h"
#include "kernels/families/vector.h"

#include <string.h>

enum {
    BATCH = 48
};

/* Of the samples of a patch, in deviations of the blob. */
#define ANGLE_SPACING 0.7F
#define FEATURE_SPACING 0.9F

#define SECOND_PEAK 0.8F /* the share of the highest that earns a point of its own */

#include "keypoints/projection.inc"

float angle_sine(int angle)
{
    const int half = KEYPOINT_TURN / 2, turned = angle & (KEYPOINT_TURN - 1), within = turned % half;
    const float x = (float)(within < half / 2 ? within : half - within) * (6.2831853F / KEYPOINT_TURN);
    const float sine = x * (1 - x * x * (0.166657F - x * x * (0.0083143F - x * x * 0.00018542F)));
    return turned < half ? sine : -sine;
}

static void sample_patch(const struct keypoints_kernels *kernels, const struct scale_space *space,
                         const struct blob *blob, int angle, float spacing, struct patch *patch)
{
    const float unit = 65536.0F / (float)(1 << blob->octave), step = spacing * scale_size(blob->scale) * unit;
    const int32_t cosine = (int32_t)(step * angle_cosine(angle)), sine = (int32_t)(step * angle_sine(angle));
    const struct sampling_grid grid = {
        .origin = {(int32_t)(blob->x * unit) - 32768 - (cosine - sine) * (PATCH_SIDE - 1) / 2,
                   (int32_t)(blob->y * unit) - 32768 - (sine + cosine) * (PATCH_SIDE - 1) / 2},
        .across = {cosine, sine},
        .down = {-sine, cosine},
    };
    kernels->sample(&space->levels[blob->octave][blob->level], &grid, patch);
}

/* The highest peak, and the next if it is nearly as high. Gives how many. */
static size_t peak_angles(const int32_t histogram[PATCH_DIRECTIONS], uint8_t angles[2])
{
    int32_t heights[2] = {0};
    for (int d = 0; d < PATCH_DIRECTIONS; d++) {
        const int32_t before = histogram[(d + PATCH_DIRECTIONS - 1) % PATCH_DIRECTIONS],
                      height = histogram[d];
        const int32_t after = histogram[(d + 1) % PATCH_DIRECTIONS];
        if (height <= before || height < after || height <= heights[1])
            continue;
        const int32_t step = KEYPOINT_TURN / PATCH_DIRECTIONS;
        const size_t rank = height <= heights[0];
        heights[1] = heights[0];
        angles[1] = angles[0];
        heights[rank] = height;
        angles[rank] = (uint8_t)(d * step + step * (after - before) / (2 * (2 * height - before - after)));
    }
    return heights[0] == 0 ? 0 : (float)heights[1] > SECOND_PEAK * (float)heights[0] ? 2 : 1;
}

size_t keypoints_describe_blob(const struct scale_space *space, const struct blob *blob,
                               struct keypoint points[2], int8_t features[2][PATCH_FEATURES])
{
    const struct keypoints_kernels *kernels = kernels_get()->keypoints;
    struct patch patch;
    int32_t histogram[PATCH_DIRECTIONS];
    uint8_t angles[2] = {0};
    sample_patch(kernels, space, blob, 0, ANGLE_SPACING, &patch);
    kernels->directions(&patch, histogram);
    const size_t count = peak_angles(histogram, angles);
    for (size_t i = 0; i < count; i++) {
        points[i] = (struct keypoint){(uint16_t)(blob->x * KEYPOINT_PIXEL + 0.5F),
                                      (uint16_t)(blob->y * KEYPOINT_PIXEL + 0.5F), blob->scale, angles[i]};
        sample_patch(kernels, space, blob, angles[i], FEATURE_SPACING, &patch);
        kernels->features(&patch, features[i]);
    }
    return count;
}

/* Codes the last `count` points. */
static void encode(const int8_t *features, size_t count, struct keypoints *keypoints)
{
    int32_t dots[BATCH + 1][CODE_BITS];
    kernels_get()->vector->dots(features, count, projection, CODE_BITS, PATCH_FEATURES, dots[0]);
    const size_t first = keypoints->count - count;
    kernels_get()->keypoints->encode(dots[0], thresholds, count, keypoints->codes + first,
                                     keypoints->margins + first);
}

stipple_status keypoints_allocate(struct keypoints *keypoints, size_t room, bool has_margins,
                                  stipple_error *error)
{
    const size_t margins_size = has_margins ? sizeof *keypoints->margins : 0;
    keypoints->codes = array_new(room, sizeof *keypoints->codes + sizeof *keypoints->points + margins_size);
    if (!keypoints->codes)
        return FAIL_NO_MEMORY(error);
    keypoints->points = (void *)(keypoints->codes + room);
    keypoints->margins = has_margins ? (void *)(keypoints->points + room) : NULL;
    return STIPPLE_OK;
}

static stipple_status describe_blobs(const struct scale_space *space, const struct blobs *blobs, size_t most,
                                     struct keypoints *keypoints, stipple_error *error)
{
    TRY(keypoints_allocate(keypoints, size_min(2 * blobs->count, most) + 1, true, error));
    int8_t features[BATCH + 1][PATCH_FEATURES];
    for (size_t next = 0; next < blobs->count && keypoints->count < most;) {
        size_t count = 0;
        while (count < BATCH && next < blobs->count && keypoints->count + count < most)
            count += keypoints_describe_blob(space, &blobs->items[next++],
                                             keypoints->points + keypoints->count + count, features + count);
        count = size_min(count, most - keypoints->count);
        keypoints->count += count;
        encode(features[0], count, keypoints);
    }
    return STIPPLE_OK;
}

stipple_status keypoints_find(const struct scale_space *space, size_t most, struct keypoints *keypoints,
                              stipple_error *error)
{
    *keypoints = (struct keypoints){.width = space->width, .height = space->height};
    struct blobs blobs;
    /* Some blobs give two points. */
    stipple_status status = blobs_detect(space, most - most / 8, &blobs, error);
    if (status == STIPPLE_OK)
        status = describe_blobs(space, &blobs, most, keypoints, error);
    free(blobs.items);
    return status;
}

void keypoints_release(struct keypoints *keypoints)
{
    free(keypoints->codes);
    *keypoints = (struct keypoints){0};
}

/* A blob is this, then the codes, and then 32 bits for each point: its x, y, scale and angle, from the lowest
 * up. */
struct blob_header {
    uint16_t width;
    uint16_t height;
};

enum {
    PLACE_BITS = 10, /* of a share of the width or the height */
    POSE_BITS = 6,   /* the highest of a scale or an angle */
    POSE_STEP = 256 >> POSE_BITS
};

size_t keypoints_blob_size(size_t count)
{
    return sizeof(struct blob_header) + count * (sizeof(struct code) + sizeof(uint32_t));
}

static uint32_t pack_place(uint32_t place, uint32_t side)
{
    return (uint32_t)size_min((place << PLACE_BITS) / (side * KEYPOINT_PIXEL), (1U << PLACE_BITS) - 1);
}

static uint16_t unpack_place(uint32_t bits, uint32_t side)
{
    return (uint16_t)((2 * (bits % (1U << PLACE_BITS)) + 1) * side * KEYPOINT_PIXEL >> (PLACE_BITS + 1));
}

stipple_status keypoints_pack(const struct keypoints *keypoints, struct buffer *blob, stipple_error *error)
{
    const struct blob_header header = {(uint16_t)keypoints->width, (uint16_t)keypoints->height};
    blob->size = 0;
    TRY(buffer_reserve(blob, keypoints_blob_size(keypoints->count), error));
    TRY(buffer_append(blob, &header, sizeof header, error));
    TRY(buffer_append(blob, keypoints->codes, keypoints->count * sizeof *keypoints->codes, error));
    for (size_t i = 0; i < keypoints->count; i++) {
        const struct keypoint *point = &keypoints->points[i];
        const uint32_t pose = point->scale / POSE_STEP | (uint32_t)(point->angle / POSE_STEP) << POSE_BITS;
        const uint32_t bits = pack_place(point->x, header.width) |
                              pack_place(point->y, header.height) << PLACE_BITS | pose << 2 * PLACE_BITS;
        TRY(buffer_append(blob, &bits, sizeof bits, error));
    }
    return STIPPLE_OK;
}

stipple_status keypoints_make_blob(const struct image *image, struct buffer *blob, stipple_error *error)
{
    struct scale_space space;
    struct keypoints keypoints = {0};
    stipple_status status = scale_space_build(&space, image, error);
    if (status == STIPPLE_OK)
        status = keypoints_find(&space, STORED_KEYPOINTS, &keypoints, error);
    if (status == STIPPLE_OK)
        status = keypoints_pack(&keypoints, blob, error);
    keypoints_release(&keypoints);
    scale_space_release(&space);
    return status;
}

stipple_status keypoints_unpack(const uint8_t *blob, size_t size, struct keypoints *keypoints,
                                stipple_error *error)
{
    *keypoints = (struct keypoints){0};
    struct blob_header header;
    const size_t count = size / (keypoints_blob_size(1) - sizeof header);
    if (count > MOST_KEYPOINTS || size != keypoints_blob_size(count))
        return STIPPLE_OK;
    memcpy(&header, blob, sizeof header);
    if (!header.width || !header.height || size_max(header.width, header.height) > SCALE_SPACE_LONGEST_SIDE)
        return STIPPLE_OK;
    TRY(keypoints_allocate(keypoints, count, false, error));
    keypoints->width = header.width;
    keypoints->height = header.height;
    keypoints->count = count;
    memcpy(keypoints->codes, blob + sizeof header, count * sizeof *keypoints->codes);
    const uint8_t *next = blob + sizeof header + count * sizeof *keypoints->codes;
    for (size_t i = 0; i < count; i++, next += sizeof(uint32_t)) {
        uint32_t bits;
        memcpy(&bits, next, sizeof bits);
        const uint32_t pose = bits >> 2 * PLACE_BITS;
        keypoints->points[i] = (struct keypoint){unpack_place(bits, header.width),
                                                 unpack_place(bits >> PLACE_BITS, header.height),
                                                 (uint8_t)(pose * POSE_STEP + POSE_STEP / 2),
                                                 (uint8_t)((pose >> POSE_BITS) * POSE_STEP + POSE_STEP / 2)};
    }
    return STIPPLE_OK;
}
