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
#include "descriptors/sdpf/sdpf.h"

#include <stdbool.h>
#include <string.h>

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
        frame.reach_squared = squared > frame.reach_squared ? squared : frame.reach_squared;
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
        ring += scaled > boundary * frame->reach_squared;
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
