/*
 * Blobs are the peaks, over place and scale, of the determinant of the Hessian times the fourth power of the
 * scale (Lindeberg, 1998). The pyramid is that of Lowe (2004), in integers, with no doubled first octave.
 * Only the peaks within a level are compared with the levels beside it, so an octave needs no extra levels.
 */
#include "keypoints/detect.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum {
    SHORTEST_SIDE = 12,
    MARGIN = 3,
    REGIONS = 6, /* across and down */
    QUOTA = 3    /* times a region's even share of the blobs */
};

#define LEAST_RESPONSE 1.0F /* that of a blob about four levels deep */

/* The variance of each level's blur, in its own pixels. A picture is taken to come with 0.3. */
static const float variances[OCTAVE_LEVELS + 1] = {1.0F, 1.587F, 2.52F, 3.75F};

/* Gaussians that add what each level needs. Halving adds the last 0.25. */
static const uint16_t blurs[OCTAVE_LEVELS + 1][BLUR_RADIUS + 1] = {
    {30976, 15392, 1888},
    {34000, 14609, 1159},
    {26230, 16011, 3642},
    {21674, 15804, 6127},
};

float scale_size(int scale)
{
    const int octave = (scale + 64 * OCTAVE_STEPS) / OCTAVE_STEPS - 64;
    const float x = (float)(scale - octave * OCTAVE_STEPS) / OCTAVE_STEPS;
    return ldexpf(1 + x * (0.6951F + x * (0.2262F + x * 0.0787F)), octave);
}

static uint16_t *row_of(const struct grey_plane *plane, int32_t y)
{
    return plane->levels + (ptrdiff_t)plane->width * (y < 0 ? 0 : y < plane->height ? y : plane->height - 1);
}

static void blur_plane(const struct keypoints_kernels *kernels, const struct grey_plane *from,
                       const uint16_t *weights, const struct grey_plane *to)
{
    const size_t width = (size_t)from->width;
    uint16_t line[SCALE_SPACE_LONGEST_SIDE + 2 * BLUR_RADIUS], *inside = line + BLUR_RADIUS;
    const uint16_t *rows[2 * BLUR_RADIUS + 1], *columns[2 * BLUR_RADIUS + 1];
    for (int32_t y = 0; y < from->height; y++) {
        for (int32_t tap = 0; tap <= 2 * BLUR_RADIUS; tap++) {
            rows[tap] = row_of(from, y + tap - BLUR_RADIUS);
            columns[tap] = line + tap;
        }
        kernels->blur(rows, weights, width, inside);
        for (size_t i = 0; i < BLUR_RADIUS; i++) {
            line[i] = inside[0];
            inside[width + i] = inside[width - 1];
        }
        kernels->blur(columns, weights, width, row_of(to, y));
    }
}

static stipple_status lay_out(struct scale_space *space, int32_t width, int32_t height, stipple_error *error)
{
    *space = (struct scale_space){.width = (uint32_t)width, .height = (uint32_t)height};
    if (width > SCALE_SPACE_LONGEST_SIDE || height > SCALE_SPACE_LONGEST_SIDE)
        return STIPPLE_OK;
    uint16_t *next = array_new((size_t)width * (size_t)height * (OCTAVE_LEVELS + 1) * 4 / 3, sizeof *next);
    if (!next)
        return FAIL_NO_MEMORY(error);
    space->levels[0][0].levels = next;
    for (; width >= SHORTEST_SIDE && height >= SHORTEST_SIDE && space->octave_count < MOST_OCTAVES;
         width /= 2, height /= 2, space->octave_count++)
        for (size_t level = 0; level <= OCTAVE_LEVELS; level++, next += (ptrdiff_t)width * height)
            space->levels[space->octave_count][level] = (struct grey_plane){next, width, height};
    return STIPPLE_OK;
}

stipple_status scale_space_build(struct scale_space *space, const struct image *image, stipple_error *error)
{
    const struct keypoints_kernels *kernels = kernels_get()->keypoints;
    TRY(lay_out(space, (int32_t)image->width, (int32_t)image->height, error));
    for (size_t octave = 0; octave < space->octave_count; octave++) {
        const struct grey_plane *levels = space->levels[octave];
        if (octave == 0) {
            kernels->to_grey(image->rgb, (size_t)image->width * image->height, levels[1].levels);
            blur_plane(kernels, &levels[1], blurs[0], &levels[0]);
        }
        for (int32_t y = 0; octave > 0 && y < levels->height; y++) {
            const struct grey_plane *larger = &space->levels[octave - 1][OCTAVE_LEVELS];
            kernels->halve(row_of(larger, 2 * y), row_of(larger, 2 * y + 1), (size_t)levels->width,
                           row_of(levels, y));
        }
        for (size_t level = 1; level <= OCTAVE_LEVELS; level++)
            blur_plane(kernels, &levels[level - 1], blurs[level], &levels[level]);
    }
    return STIPPLE_OK;
}

void scale_space_release(struct scale_space *space)
{
    free(space->levels[0][0].levels);
    *space = (struct scale_space){0};
}

static int level_scale(size_t octave, size_t level)
{
    return (int)((octave * OCTAVE_LEVELS + level) * OCTAVE_STEPS / OCTAVE_LEVELS);
}

const struct grey_plane *scale_space_level(const struct scale_space *space, float *blur, size_t *octave)
{
    size_t index = 0;
    while (index + 1 < space->octave_count * OCTAVE_LEVELS &&
           scale_size(level_scale(0, index) + OCTAVE_STEPS / OCTAVE_LEVELS / 2) < *blur)
        index++;
    *blur = scale_size(level_scale(0, index));
    *octave = index / OCTAVE_LEVELS;
    return &space->levels[*octave][index % OCTAVE_LEVELS];
}

/* What makes responses comparable between levels. Taking differences blurs a little too. */
static float level_gain(size_t level)
{
    const float variance = variances[level] + 0.1F;
    return variance * variance / (GREY_ONE * GREY_ONE);
}

/* The greatest in a square of `side` pixels. */
static float greatest_response(const struct grey_plane *plane, size_t level, int32_t left, int32_t top,
                               int32_t side)
{
    int32_t greatest = 0;
    for (int32_t y = top; y < top + side; y++)
        for (int32_t x = left; x < left + side; x++) {
            const int32_t response = hessian_at(row_of(plane, y) + x, plane->width);
            greatest = response > greatest ? response : greatest;
        }
    return (float)greatest * level_gain(level);
}

/* Where a parabola through three values has its top, from -0.5 to 0.5 if the middle one is the greatest. */
static float parabola_top(float before, float middle, float after)
{
    const float bend = 2 * middle - before - after;
    return bend > 0 ? (after - before) / (2 * bend) : 0;
}

/* A peak within one level. */
struct peak {
    uint16_t rank; /* lower for a stronger one */
    uint16_t x;
    uint16_t y;
    uint8_t octave;
    uint8_t level;
};

struct peaks {
    struct peak *items;
    size_t count;
    size_t capacity;
};

/* The high bits of a positive float are its logarithm. */
static uint16_t rank_of(float strength)
{
    uint32_t bits;
    memcpy(&bits, &strength, sizeof bits);
    return (uint16_t) ~(bits >> 15);
}

/* `responses` has room for three rows. */
static stipple_status search_level(const struct scale_space *space, size_t octave, size_t level,
                                   int32_t *responses, struct peaks *peaks, stipple_error *error)
{
    const struct keypoints_kernels *kernels = kernels_get()->keypoints;
    const struct grey_plane *plane = &space->levels[octave][level];
    const size_t width = (size_t)plane->width, count = width - (size_t)2 * MARGIN;
    const int32_t least = (int32_t)(LEAST_RESPONSE / level_gain(level));
    /* Large blobs are preferred, since they are found again in a smaller or softer picture. */
    const float gain = level_gain(level) * scale_size(level_scale(octave, level));
    const int32_t *rows[3] = {0};
    uint8_t flags[SCALE_SPACE_LONGEST_SIDE];
    for (int32_t y = MARGIN - 1; y <= plane->height - MARGIN; y++) {
        int32_t *newest = responses + (size_t)(y % 3) * width;
        kernels->hessians(row_of(plane, y) + 1, plane->width, width - 2, newest + 1);
        rows[0] = rows[1];
        rows[1] = rows[2];
        rows[2] = newest + MARGIN;
        if (y <= MARGIN)
            continue;
        kernels->flag_peaks(rows[0], rows[1], rows[2], least, count, flags);
        if (peaks->count + count > peaks->capacity &&
            !array_reserve(&peaks->items, &peaks->capacity, peaks->count + count, sizeof *peaks->items))
            return FAIL_NO_MEMORY(error);
        for (const uint8_t *flag = flags; (flag = memchr(flag, 1, count - (size_t)(flag - flags))); flag++)
            peaks->items[peaks->count++] =
                (struct peak){rank_of((float)rows[1][flag - flags] * gain), (uint16_t)(flag - flags + MARGIN),
                              (uint16_t)(y - 1), (uint8_t)octave, (uint8_t)level};
    }
    return STIPPLE_OK;
}

/* One pass of a radix sort, which keeps the order of equals. */
static void sort_by_byte(const struct peak *from, size_t count, unsigned shift, struct peak *to)
{
    uint32_t starts[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(uint8_t)(from[i].rank >> shift) + 1]++;
    for (size_t byte = 0; byte < UINT8_MAX; byte++)
        starts[byte + 1] += starts[byte];
    for (size_t i = 0; i < count; i++)
        to[starts[(uint8_t)(from[i].rank >> shift)]++] = from[i];
}

/* The strongest come first. */
static stipple_status find_peaks(const struct scale_space *space, struct peaks *peaks, stipple_error *error)
{
    int32_t *responses = array_new(space->width, 3 * sizeof *responses);
    stipple_status status = responses ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (size_t i = 0; status == STIPPLE_OK && i < space->octave_count * OCTAVE_LEVELS; i++)
        status = search_level(space, i / OCTAVE_LEVELS, i % OCTAVE_LEVELS, responses, peaks, error);
    free(responses);
    if (status != STIPPLE_OK || peaks->count == 0)
        return status;
    if (!array_reserve(&peaks->items, &peaks->capacity, 2 * peaks->count, sizeof *peaks->items))
        return FAIL_NO_MEMORY(error);
    sort_by_byte(peaks->items, peaks->count, 0, peaks->items + peaks->count);
    sort_by_byte(peaks->items + peaks->count, peaks->count, 8, peaks->items);
    return STIPPLE_OK;
}

/* False unless it is a peak across scales too. */
static bool refine(const struct scale_space *space, const struct peak *peak, struct blob *blob)
{
    const size_t octave = peak->octave, level = peak->level;
    const struct grey_plane *levels = space->levels[octave];
    const int32_t x = peak->x, y = peak->y, stride = levels->width;
    const uint16_t *at = row_of(&levels[level], y) + x;
    const float middle = (float)hessian_at(at, stride), response = middle * level_gain(level);
    const float coarser = greatest_response(&levels[level + 1], level + 1, x - 1, y - 1, 3);
    if (coarser > response)
        return false;
    float finer = coarser;
    if (level > 0)
        finer = greatest_response(&levels[level - 1], level - 1, x - 1, y - 1, 3);
    else if (octave > 0)
        finer = greatest_response(&space->levels[octave - 1][OCTAVE_LEVELS - 1], OCTAVE_LEVELS - 1, 2 * x - 1,
                                  2 * y - 1, 4);
    if (finer > response)
        return false;

    const float across =
        parabola_top((float)hessian_at(at - 1, stride), middle, (float)hessian_at(at + 1, stride));
    const float down =
        parabola_top((float)hessian_at(at - stride, stride), middle, (float)hessian_at(at + stride, stride));
    const float scale = (float)level_scale(octave, level) +
                        parabola_top(finer, response, coarser) * OCTAVE_STEPS / OCTAVE_LEVELS;
    *blob = (struct blob){
        .x = ((float)x + 0.5F + across) * (float)(1 << octave),
        .y = ((float)y + 0.5F + down) * (float)(1 << octave),
        .scale = (uint8_t)size_min((size_t)(fmaxf(scale, 0) + 0.5F), UINT8_MAX),
        .octave = peak->octave,
        .level = peak->level,
    };
    return true;
}

/* Regions have quotas until all have had their turn, so that gravel cannot take every point from a pale box.
 */
static void choose(const struct scale_space *space, struct peaks *peaks, size_t most, struct blobs *blobs)
{
    const size_t quota = QUOTA * most / (REGIONS * REGIONS) + 1;
    size_t taken[REGIONS][REGIONS] = {0}, waiting = 0;
    for (size_t i = 0; i < peaks->count && blobs->count < most; i++) {
        const struct peak peak = peaks->items[i];
        size_t *region = &taken[(uint32_t)(peak.y << peak.octave) * REGIONS / space->height]
                               [(uint32_t)(peak.x << peak.octave) * REGIONS / space->width];
        if (*region == quota) {
            peaks->items[waiting++] = peak;
        } else if (refine(space, &peak, &blobs->items[blobs->count])) {
            blobs->count++;
            ++*region;
        }
    }
    for (size_t i = 0; i < waiting && blobs->count < most; i++)
        blobs->count += refine(space, &peaks->items[i], &blobs->items[blobs->count]);
}

stipple_status blobs_detect(const struct scale_space *space, size_t most, struct blobs *blobs,
                            stipple_error *error)
{
    *blobs = (struct blobs){.items = array_new(most, sizeof *blobs->items)};
    struct peaks peaks = {0};
    const stipple_status status = blobs->items ? find_peaks(space, &peaks, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        choose(space, &peaks, most, blobs);
    free(peaks.items);
    return status;
}
