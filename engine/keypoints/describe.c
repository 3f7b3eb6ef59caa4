/*
 * A blob's angle is that of its strongest gradients. The patch around it, turned by that angle, gives
 * histograms of gradients as in SIFT (Lowe, 2004), whose square roots are the features (Arandjelovic and
 * Zisserman, 2012). The code is the signs of a projection of them, which tools/fit_keypoints.py fits.
 */
#include "keypoints/keypoints.h"

#include "base/memory.h"

#include <string.h>

/* The weakest points of a small picture add more to the time of indexing it than to the chance of finding it.
 */
enum {
    LEAST_STORED_POINTS = 90, /* which a picture of up to SMALL_PICTURE pixels gets */
    SMALL_PICTURE = 128 * 128,
    PIXELS_A_FURTHER_POINT = 80
};

/* In deviations of the blob. */
#define DISC_RADIUS 5.4F     /* of the gradients that give its angle */
#define SAMPLE_SPACING 1.22F /* of the patch that gives its features */

#include "keypoints/projection.inc"

float angle_sine(int angle)
{
    const int half = KEYPOINT_TURN / 2, turned = angle & (KEYPOINT_TURN - 1), within = turned % half;
    const float x = (float)(within < half / 2 ? within : half - within) * (6.2831853F / KEYPOINT_TURN);
    const float sine = x * (1 - x * x * (0.166657F - x * x * (0.0083143F - x * x * 0.00018542F)));
    return turned < half ? sine : -sine;
}

static struct disc disc_of(const struct blob *blob)
{
    const float unit = DISC_PIXEL / (float)(1 << blob->octave);
    const int32_t radius = (int32_t)(DISC_RADIUS * blob->size * unit);
    return (struct disc){(int32_t)(blob->x * unit) - DISC_PIXEL / 2,
                         (int32_t)(blob->y * unit) - DISC_PIXEL / 2,
                         radius < WIDEST_DISC ? radius : WIDEST_DISC};
}

static struct sampling_grid grid_of(const struct blob *blob, int angle)
{
    const float unit = 65536.0F / (float)(1 << blob->octave), step = SAMPLE_SPACING * blob->size * unit;
    const int32_t cosine = (int32_t)(step * angle_cosine(angle)), sine = (int32_t)(step * angle_sine(angle));
    return (struct sampling_grid){
        .origin = {(int32_t)(blob->x * unit) - 32768 - (cosine - sine) * (FEATURE_SIDE - 1) / 2,
                   (int32_t)(blob->y * unit) - 32768 - (sine + cosine) * (FEATURE_SIDE - 1) / 2},
        .across = {cosine, sine},
        .down = {-sine, cosine},
    };
}

/* Each step is taken for the whole batch, so that the processor need not wait for the one before. */
size_t keypoints_describe_blobs(const struct scale_space *space, const struct blob *blobs, size_t blob_count,
                                struct keypoint *points, int8_t (*features)[PATCH_FEATURES])
{
    const struct keypoints_kernels *kernels = kernels_get()->keypoints;
    const struct blob *sources[2 * BLOB_BATCH];
    size_t count = 0;
    for (const struct blob *blob = blobs; blob < blobs + blob_count; blob++) {
        const struct disc disc = disc_of(blob);
        uint8_t angles[2] = {0};
        const size_t found = kernels->find_angles(&space->levels[blob->octave][blob->level], &disc, angles);
        for (size_t i = 0; i < 2; i++) {
            sources[count + i] = blob;
            points[count + i] =
                (struct keypoint){(uint16_t)(blob->x * KEYPOINT_PIXEL + 0.5F),
                                  (uint16_t)(blob->y * KEYPOINT_PIXEL + 0.5F), blob->scale, angles[i]};
        }
        count += size_min(found, 2);
    }
    struct sampling_grid grids[2 * BLOB_BATCH];
    struct patch patches[2 * BLOB_BATCH];
    for (size_t i = 0; i < count; i++)
        grids[i] = grid_of(sources[i], points[i].angle);
    for (size_t i = 0; i < count; i++)
        kernels->sample(&space->levels[sources[i]->octave][sources[i]->level], &grids[i], FEATURE_SIDE,
                        &patches[i]);
    if (count > 0)
        kernels->features(patches, count, features);
    return count;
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
    for (size_t next = 0; next < blobs->count && keypoints->count < most;) {
        const size_t first = keypoints->count, room = most - first;
        const size_t batch = size_min(size_min(BLOB_BATCH, blobs->count - next), (room + 1) / 2);
        int8_t features[2 * BLOB_BATCH][PATCH_FEATURES];
        const size_t count = size_min(
            keypoints_describe_blobs(space, blobs->items + next, batch, keypoints->points + first, features),
            room);
        kernels_get()->keypoints->encode(&projection, features[0], count, keypoints->codes + first,
                                         keypoints->margins + first);
        keypoints->count += count;
        next += batch;
    }
    return STIPPLE_OK;
}

stipple_status keypoints_choose(const struct scale_space *space, enum blob_choice choice, size_t most,
                                struct keypoints *keypoints, stipple_error *error)
{
    *keypoints = (struct keypoints){.width = space->width, .height = space->height};
    struct blobs blobs;
    /* Some blobs give two points. */
    stipple_status status = blobs_detect(space, choice, most - most / 8, &blobs, error);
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

static stipple_status make_blob(const struct image *image, enum blob_choice choice, size_t most,
                                struct buffer *blob, stipple_error *error)
{
    struct scale_space space;
    struct keypoints keypoints = {0};
    stipple_status status = scale_space_build(&space, image, error);
    if (status == STIPPLE_OK)
        status = keypoints_choose(&space, choice, most, &keypoints, error);
    if (status == STIPPLE_OK)
        status = keypoints_pack(&keypoints, blob, error);
    keypoints_release(&keypoints);
    scale_space_release(&space);
    return status;
}

static size_t stored_count(const struct image *image)
{
    const size_t further = size_max((size_t)image->width * image->height, SMALL_PICTURE) - SMALL_PICTURE;
    return size_min(LEAST_STORED_POINTS + further / PIXELS_A_FURTHER_POINT, STORED_KEYPOINTS);
}

stipple_status keypoints_make_blob(const struct image *image, struct buffer *blob, stipple_error *error)
{
    return make_blob(image, BLOBS_THAT_LAST, stored_count(image), blob, error);
}

stipple_status keypoints_make_frame_blob(const struct image *image, struct buffer *blob, stipple_error *error)
{
    return make_blob(image, BLOBS_OF_EVERY_SIZE, 2 * stored_count(image), blob, error);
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
