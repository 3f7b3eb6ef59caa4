/*
 * Blobs are the peaks, over place and scale, of the determinant of the Hessian times the fourth power of the
 * scale (Lindeberg, 1998). The pyramid is that of Lowe (2004), in integers, with no doubled first octave.
 * Only the peaks within a level are compared with the levels beside it, so an octave needs no extra levels.
 */
#include "keypoints/detect.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    SHORTEST_SIDE = 12,
    MARGIN = 3,
    ALIGNMENT = 64,
    RANK_STEP = 4, /* of a strength */
    RANKS = 1024,
    STRIP = 8192, /* pixels that are searched at a time, so that their strengths stay in the cache */
    FINE_LEVELS = 2,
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

static void *aligned(void *memory)
{
    return (char *)memory + -(uintptr_t)memory % ALIGNMENT;
}

static uint16_t *row_of(const struct grey_plane *plane, int32_t y)
{
    return plane->levels + (ptrdiff_t)plane->width * y;
}

static stipple_status lay_out(struct scale_space *space, int32_t width, int32_t height, stipple_error *error)
{
    *space = (struct scale_space){.width = (uint32_t)width, .height = (uint32_t)height};
    if (width > SCALE_SPACE_LONGEST_SIDE || height > SCALE_SPACE_LONGEST_SIDE)
        return STIPPLE_OK;
    const size_t levels = (size_t)width * (size_t)height * (OCTAVE_LEVELS + 1) * 4 / 3;
    space->memory = array_new(levels + 2 * PLANE_PADDING + ALIGNMENT, sizeof *space->memory);
    if (!space->memory)
        return FAIL_NO_MEMORY(error);
    uint16_t *next = aligned(space->memory + PLANE_PADDING);
    memset(next - PLANE_PADDING, 0, PLANE_PADDING * sizeof *next);
    for (; width >= SHORTEST_SIDE && height >= SHORTEST_SIDE && space->octave_count < MOST_OCTAVES;
         width /= 2, height /= 2, space->octave_count++)
        for (size_t level = 0; level <= OCTAVE_LEVELS; level++, next += (ptrdiff_t)width * height)
            space->levels[space->octave_count][level] = (struct grey_plane){next, width, height};
    memset(next, 0, PLANE_PADDING * sizeof *next);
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
            kernels->blur(&levels[1], blurs[0], levels[0].levels);
        }
        for (int32_t y = 0; octave > 0 && y < levels->height; y++) {
            const struct grey_plane *larger = &space->levels[octave - 1][OCTAVE_LEVELS];
            kernels->halve(row_of(larger, 2 * y), row_of(larger, 2 * y + 1), (size_t)levels->width,
                           row_of(levels, y));
        }
        for (size_t level = 1; level <= OCTAVE_LEVELS; level++)
            kernels->blur(&levels[level - 1], blurs[level], levels[level].levels);
    }
    return STIPPLE_OK;
}

void scale_space_release(struct scale_space *space)
{
    free(space->memory);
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
static float greatest_response(const struct keypoints_kernels *kernels, const struct grey_plane *plane,
                               size_t level, int32_t left, int32_t top, int32_t side)
{
    return (float)kernels->greatest_hessian(row_of(plane, top) + left, plane->width, side) *
           level_gain(level);
}

/* Where a parabola through three values has its top, from -0.5 to 0.5. The middle one is about the greatest.
 */
static float parabola_top(float before, float middle, float after)
{
    const float fall = fabsf(middle - before) + fabsf(middle - after);
    return (after - before) / (2 * fall + FLT_MIN);
}

/* A peak within one level. */
struct peak {
    uint32_t pixel;
    uint16_t rank; /* lower for a stronger one */
    uint8_t octave;
    uint8_t level;
};

struct peaks {
    struct peak *items;
    size_t count;
    size_t capacity;
    uint32_t rank_sizes[RANKS];
};

/* Room for the work on one strip. */
struct strip {
    int16_t strengths[STRIP + 2 * (SCALE_SPACE_LONGEST_SIDE + 2 * PEAK_BLOCK)];
    uint32_t places[STRIP / 2 + PEAK_BLOCK];
};

static size_t whole_blocks(size_t count)
{
    return (count + PEAK_BLOCK - 1) / PEAK_BLOCK * PEAK_BLOCK;
}

/* The plane is searched as one long row. The peaks that this finds in its margins are left to `choose`. */
static stipple_status search_level(const struct scale_space *space, size_t octave, size_t level,
                                   enum blob_choice choice, struct strip *strip, struct peaks *peaks,
                                   stipple_error *error)
{
    const struct keypoints_kernels *kernels = kernels_get()->keypoints;
    const struct grey_plane *plane = &space->levels[octave][level];
    const size_t width = (size_t)plane->width, end = width * (size_t)(plane->height - MARGIN);
    const size_t rim = whole_blocks(width + 1);
    const int16_t least = strength_of((int32_t)(LEAST_RESPONSE / level_gain(level)));
    /* Among blobs of every size the large are favoured, or the many fine ones would take all the places. */
    const float favour = choice == BLOBS_OF_EVERY_SIZE ? scale_size(level_scale(octave, level)) : 1;
    const int32_t faintest = least - (strength_of((int32_t)(256 * favour)) - strength_of(256));
    int16_t *strengths = strip->strengths + rim;
    kernels->strengths(row_of(plane, MARGIN) - rim, plane->width, 2 * rim, strip->strengths);
    for (size_t first = MARGIN * width; first < end; first += STRIP) {
        const size_t size = whole_blocks(size_min(STRIP, end - first));
        kernels->strengths(plane->levels + first + rim, plane->width, size, strengths + rim);
        const size_t count = kernels->list_peaks(strengths, plane->width, least, size, strip->places);
        if (!array_reserve(&peaks->items, &peaks->capacity, peaks->count + count + 1, sizeof *peaks->items))
            return FAIL_NO_MEMORY(error);
        struct peak *added = peaks->items + peaks->count;
        for (size_t i = 0; i < count; i++) {
            const uint32_t place = strip->places[i];
            const uint16_t rank = (uint16_t)(RANKS - 1 - (uint32_t)(strengths[place] - faintest) / RANK_STEP);
            added[i] = (struct peak){(uint32_t)first + place, rank, (uint8_t)octave, (uint8_t)level};
            peaks->rank_sizes[rank]++;
        }
        peaks->count += count;
        memmove(strip->strengths, strip->strengths + size, 2 * rim * sizeof *strengths);
    }
    return STIPPLE_OK;
}

/* A counting sort, which keeps the order of equals. */
static stipple_status sort_peaks(struct peaks *peaks, stipple_error *error)
{
    struct peak *sorted = array_new(peaks->count, sizeof *sorted);
    if (!sorted)
        return FAIL_NO_MEMORY(error);
    uint32_t starts[RANKS];
    for (uint32_t rank = 0, start = 0; rank < RANKS; start += peaks->rank_sizes[rank++])
        starts[rank] = start;
    for (size_t i = 0; i < peaks->count; i++)
        sorted[starts[peaks->items[i].rank]++] = peaks->items[i];
    free(peaks->items);
    peaks->items = sorted;
    return STIPPLE_OK;
}

/* In the levels from `first` up to `end`, counted across octaves. The strongest come first. */
static stipple_status find_peaks(const struct scale_space *space, enum blob_choice choice, size_t first,
                                 size_t end, struct peaks *peaks, stipple_error *error)
{
    void *memory = malloc(sizeof(struct strip) + ALIGNMENT);
    stipple_status status = memory ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (size_t i = first; status == STIPPLE_OK && i < size_min(end, space->octave_count * OCTAVE_LEVELS);
         i++)
        status =
            search_level(space, i / OCTAVE_LEVELS, i % OCTAVE_LEVELS, choice, aligned(memory), peaks, error);
    free(memory);
    return status == STIPPLE_OK ? sort_peaks(peaks, error) : status;
}

/* False if it is in the margin. */
static bool locate(const struct scale_space *space, const struct peak *peak, int32_t *x, int32_t *y)
{
    const struct grey_plane *plane = space->levels[peak->octave];
    *x = (int32_t)peak->pixel % plane->width;
    *y = (int32_t)peak->pixel / plane->width;
    return *x >= MARGIN && *x < plane->width - MARGIN && *y < plane->height - MARGIN;
}

/*
 * How the level below an octave's first compares with it. Both are measured in the larger octave, as they are
 * for that one's peaks. A coarser grid gives less, so a blob between the two would be refused by both.
 */
static float finer_share(const struct keypoints_kernels *kernels, const struct grey_plane *larger, int32_t x,
                         int32_t y)
{
    const size_t last = OCTAVE_LEVELS;
    return greatest_response(kernels, &larger[last - 1], last - 1, 2 * x - 1, 2 * y - 1, 4) /
           (greatest_response(kernels, &larger[last], last, 2 * x - 1, 2 * y - 1, 4) + level_gain(last));
}

/* False unless it is a peak across scales too. */
static bool refine(const struct keypoints_kernels *kernels, const struct scale_space *space,
                   const struct peak *peak, int32_t x, int32_t y, struct blob *blob)
{
    const size_t octave = peak->octave, level = peak->level;
    const struct grey_plane *levels = space->levels[octave];
    const int32_t stride = levels->width;
    const uint16_t *at = row_of(&levels[level], y) + x;
    const float middle = (float)hessian_at(at, stride), response = middle * level_gain(level);
    const float coarser = greatest_response(kernels, &levels[level + 1], level + 1, x - 1, y - 1, 3);
    if (coarser > response)
        return false;
    float finer = coarser;
    if (level > 0)
        finer = greatest_response(kernels, &levels[level - 1], level - 1, x - 1, y - 1, 3);
    else if (octave > 0)
        finer = response * finer_share(kernels, space->levels[octave - 1], x, y);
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
        .scale = (uint8_t)(scale + 0.5F),
        .octave = peak->octave,
        .level = peak->level,
    };
    blob->size = scale_size(blob->scale);
    return true;
}

/* Regions have quotas until all have had their turn, so that gravel cannot take every point from a pale box.
 */
static void choose(const struct scale_space *space, struct peaks *peaks, size_t most, struct blobs *blobs)
{
    const struct keypoints_kernels *kernels = kernels_get()->keypoints;
    const size_t quota = QUOTA * most / (REGIONS * REGIONS) + 1;
    size_t taken[REGIONS][REGIONS] = {0}, waiting = 0;
    int32_t x, y;
    for (size_t i = 0; i < peaks->count && blobs->count < most; i++) {
        const struct peak peak = peaks->items[i];
        if (!locate(space, &peak, &x, &y))
            continue;
        size_t *region = &taken[(uint32_t)(y << peak.octave) * REGIONS / space->height]
                               [(uint32_t)(x << peak.octave) * REGIONS / space->width];
        if (*region == quota) {
            peaks->items[waiting++] = peak;
        } else if (refine(kernels, space, &peak, x, y, &blobs->items[blobs->count])) {
            blobs->count++;
            ++*region;
        }
    }
    for (size_t i = 0; i < waiting && blobs->count < most; i++) {
        locate(space, &peaks->items[i], &x, &y);
        blobs->count += refine(kernels, space, &peaks->items[i], x, y, &blobs->items[blobs->count]);
    }
}

static stipple_status add_blobs(const struct scale_space *space, enum blob_choice choice, size_t first_level,
                                size_t end_level, size_t most, struct blobs *blobs, stipple_error *error)
{
    struct peaks peaks = {0};
    const stipple_status status = find_peaks(space, choice, first_level, end_level, &peaks, error);
    if (status == STIPPLE_OK)
        choose(space, &peaks, most, blobs);
    free(peaks.items);
    return status;
}

stipple_status blobs_detect(const struct scale_space *space, enum blob_choice choice, size_t most,
                            struct blobs *blobs, stipple_error *error)
{
    *blobs = (struct blobs){.items = array_new(most, sizeof *blobs->items)};
    if (!blobs->items)
        return FAIL_NO_MEMORY(error);
    const size_t first_level = choice == BLOBS_THAT_LAST ? FINE_LEVELS : 0;
    TRY(add_blobs(space, choice, first_level, SIZE_MAX, most, blobs, error));
    return first_level > 0 && blobs->count < most
               ? add_blobs(space, choice, 0, first_level, most, blobs, error)
               : STIPPLE_OK;
}
