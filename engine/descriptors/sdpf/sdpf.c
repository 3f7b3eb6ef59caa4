/*
 * sdpf, the salient dither pattern feature: R. Bandara, L. Ranathunga and N. A. Abdullah, "Nature inspired
 * dimensional reduction technique for fast and invariant visual feature extraction", IJATCSE 8(3), 2019.
 *
 * The picture is dithered to eight colours and cut into 2x2 patterns. With d the number of sorted colours in
 * which two patterns differ, a pattern is salient where |Lxx Lyy - Lxy^2| passes a threshold T and is a local
 * maximum:
 *
 *     Lxx, Lyy   d to the two neighbours in the row, and in the column, summed
 *     Lxy        a quarter of the four d along the sides of the square of corner neighbours
 *     T          the eight d around the ring of neighbours, summed
 *
 * The colours of those patterns vote into 4 rings x 8 sectors x 8 colours about their centroid.
 *
 * Departures: the dither works in linear light, and scans every row from the left; maxima are taken among 3x3
 * patterns, not 5x5; and the histogram is square-rooted. docs/papers.md gives the reasons.
 */
#include "descriptors/sdpf/sdpf.h"

#include <stdbool.h>
#include <string.h>

_Static_assert(DITHER_SIDE == SQUARE_SIDE && 2 * SDPF_SIDE == SQUARE_SIDE,
               "the kernels fix the square's side");

/*
 * The weights of V. Ostromoukhov, "A simple and efficient error-diffusion algorithm", SIGGRAPH 2001, as in
 * the author's program, rounded to 128ths.
 */
const struct dither_shares sdpf_dither_shares = {
    .right = {92, 92, 87, 81, 79, 77, 75, 74, 72, 71, 69, 69, 68, 68, 67, 67, 66, 66, 66, 65, 65, 64,
              64, 64, 63, 63, 62, 62, 62, 61, 61, 60, 60, 59, 59, 59, 58, 58, 59, 59, 59, 59, 59, 60,
              60, 60, 60, 60, 61, 61, 61, 61, 62, 62, 62, 62, 62, 63, 63, 63, 63, 63, 64, 64, 64, 62,
              60, 58, 57, 55, 53, 51, 49, 56, 64, 71, 78, 85, 85, 85, 85, 85, 85, 85, 85, 85, 83, 81,
              79, 77, 75, 73, 70, 68, 66, 64, 64, 64, 64, 64, 64, 64, 64, 64, 64, 64, 64, 64, 65, 66,
              67, 68, 69, 70, 71, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85},
    .down_left = {0,  0,  0,  0,  0,  5,  10, 15, 20, 25, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 42,
                  43, 42, 42, 41, 40, 40, 39, 39, 38, 38, 37, 37, 36, 35, 35, 36, 37, 38, 39, 40, 41, 42,
                  43, 44, 45, 46, 47, 48, 49, 50, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65,
                  65, 66, 66, 67, 68, 68, 69, 59, 50, 40, 31, 21, 21, 21, 21, 21, 21, 21, 21, 21, 23, 25,
                  26, 28, 30, 32, 33, 35, 37, 38, 38, 38, 38, 38, 38, 38, 38, 38, 38, 38, 38, 38, 38, 37,
                  36, 35, 34, 33, 32, 32, 31, 30, 29, 28, 27, 26, 26, 25, 24, 23, 22, 21},
};

/*
 * The spatial-chromatic histogram: equations 12 to 26 of Bandara et al. (2019).
 *
 * Rings divide the largest squared distance from the centroid into four equal parts. The dominant orientation
 * is the least-squares line, of slope sum(dx dy) / sum(dx dx), and points to the side with more points.
 * Sectors of 45 degrees need no arctangent: the signs and sizes of a point's parts along and across that line
 * give them.
 *
 * What the paper leaves open: a point on a boundary belongs to the inner ring and the later sector; points in
 * one column lie along that column; and with equal sides the orientation points right, or else down.
 */

struct offset {
    int64_t x;
    int64_t y;
};

/* Below 2^18, and a direction is below 2^34, so their products fit. */
static struct offset from_centre(const struct sdpf_frame *frame, uint16_t place)
{
    return (struct offset){frame->count * (place % SDPF_SIDE) - frame->centre_x,
                           frame->count * (place / SDPF_SIDE) - frame->centre_y};
}

static struct sdpf_frame fit_line(const uint16_t *places, size_t count)
{
    struct sdpf_frame frame = {.count = (int32_t)count};
    int32_t sum_xx = 0, sum_xy = 0;
    for (size_t i = 0; i < count; i++) {
        const int32_t x = places[i] % SDPF_SIDE, y = places[i] / SDPF_SIDE;
        frame.centre_x += x;
        frame.centre_y += y;
        sum_xx += x * x;
        sum_xy += x * y;
    }
    frame.direction_x = (int64_t)frame.count * sum_xx - (int64_t)frame.centre_x * frame.centre_x;
    frame.direction_y = (int64_t)frame.count * sum_xy - (int64_t)frame.centre_x * frame.centre_y;
    if (frame.direction_x == 0)
        frame.direction_y = 1;
    return frame;
}

struct sdpf_frame sdpf_find_frame(const uint16_t *places, size_t count)
{
    struct sdpf_frame frame = fit_line(places, count);
    int more_ahead = 0;
    for (size_t i = 0; i < count; i++) {
        const struct offset offset = from_centre(&frame, places[i]);
        const int64_t squared = offset.x * offset.x + offset.y * offset.y;
        const int64_t along = offset.x * frame.direction_x + offset.y * frame.direction_y;
        frame.radius_squared = squared > frame.radius_squared ? squared : frame.radius_squared;
        more_ahead += (along > 0) - (along < 0);
    }
    if (more_ahead < 0) {
        frame.direction_x = -frame.direction_x;
        frame.direction_y = -frame.direction_y;
    }
    return frame;
}

/* Whether the angle of (along, across) is from 180 up to 360 degrees. */
static bool past_half_turn(int64_t along, int64_t across)
{
    return 2 * across - (along < 0) < 0;
}

/* Without branches, since the points' angles cannot be predicted. Each test turns the point by 45 degrees. */
static unsigned sector_of(int64_t along, int64_t across)
{
    const bool second_half = past_half_turn(along, across);
    const unsigned passed = (unsigned)(past_half_turn(along + across, across - along) == second_half) +
                            (past_half_turn(across, -along) == second_half) +
                            (past_half_turn(across - along, -along - across) == second_half);
    return (along | across) == 0 ? 0 : 4U * second_half + passed;
}

unsigned sdpf_cell(const struct sdpf_frame *frame, uint16_t place)
{
    const struct offset offset = from_centre(frame, place);
    const int64_t scaled = SDPF_RINGS * (offset.x * offset.x + offset.y * offset.y);
    unsigned ring = 0;
    for (int boundary = 1; boundary < SDPF_RINGS; boundary++)
        ring += scaled > boundary * frame->radius_squared;
    return ring * SDPF_SECTORS + sector_of(offset.x * frame->direction_x + offset.y * frame->direction_y,
                                           offset.y * frame->direction_x - offset.x * frame->direction_y);
}

void sdpf_count_votes(const struct sdpf_frame *frame, const uint16_t *places,
                      const struct sdpf_patterns *patterns, uint16_t counts[SDPF_LENGTH])
{
    memset(counts, 0, SDPF_LENGTH * sizeof *counts);
    for (int32_t i = 0; i < frame->count; i++) {
        uint16_t *cell = counts + sdpf_cell(frame, places[i]) * SDPF_COLOURS;
        for (size_t n = 0; n < 4; n++)
            cell[patterns->colours[n][places[i]]]++;
    }
}

void sdpf_describe(const struct image *square, struct sdpf_stages *stages, int8_t vector[SDPF_LENGTH])
{
    const struct kernels *kernels = kernels_get();

    kernels->sdpf_dither->dither(square->rgb, &sdpf_dither_shares, stages->colours);
    kernels->sdpf->sort_patterns(stages->colours, &stages->patterns);
    kernels->sdpf->hessian(&stages->patterns, &stages->dissimilarities, stages->strengths);
    const size_t count = kernels->sdpf->suppress(stages->strengths, stages->places);
    stages->frame = sdpf_find_frame(stages->places, count);
    sdpf_count_votes(&stages->frame, stages->places, &stages->patterns, stages->counts);

    if (count > 0)
        kernels->sdpf->root_shares(stages->counts, SDPF_LENGTH, (uint32_t)(4 * count), DESCRIPTOR_SCALE,
                                   vector);
    else
        memset(vector, 0, SDPF_LENGTH);
}

static stipple_status describe(const struct descriptor_batch *batch, stipple_error *error)
{
    (void)error;
    sdpf_describe(batch->squares, batch->scratch, batch->vectors);
    return STIPPLE_OK;
}

const struct descriptor sdpf_descriptor = {
    .name = "sdpf",
    .version = 1,
    BUILT_IN_DESCRIPTOR,
    .length = SDPF_LENGTH,
    .scratch_size = sizeof(struct sdpf_stages),
    .is_always_stored = true,
    /* On the paper's sparse counts, whitening does harm that cross-validation is too noisy to see. */
    .skips_whitening = true,
    .describe = describe,
};
