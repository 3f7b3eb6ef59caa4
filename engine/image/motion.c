/*
 * Estimating the motion of the camera between two shots.
 *
 * A picture is reduced to a band of middling detail, and each cell is divided by the contrast around it, so
 * that neither a horizon nor a thing that moves outweighs the rest. Two are correlated at every shift, for a
 * few turns and zooms.
 */
#include "image/motion.h"

#include "base/memory.h"

#include <math.h>
#include <stddef.h>

enum {
    SIDE = DETAIL_MAP_SIDE,
    CELLS = SIDE * SIDE,
    MOST_SHIFT = 7, /* in cells */
    FAINT = 2 * 16, /* contrast that may be noise, in sixteenths of a level */
    DARK = 8,       /* added to each level, since black has no tint */
    AMPLITUDE = 32, /* of a cell that has the contrast of its surroundings */
    TURN = 179,     /* 2.5 degrees */
    LIKE_TINT = MOTION_ONE / 12,
    ZOOM = MOTION_ONE / 16
};

static int clamp(int value)
{
    return value < 0 ? 0 : value >= SIDE ? SIDE - 1 : value;
}

static void average(const int32_t *cells, int radius, int32_t *means)
{
    int32_t across[CELLS] = {0};
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            for (int step = -radius; step <= radius; step++)
                across[y * SIDE + x] += cells[y * SIDE + clamp(x + step)];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            int32_t sum = 0;
            for (int step = -radius; step <= radius; step++)
                sum += across[clamp(y + step) * SIDE + x];
            means[y * SIDE + x] = sum / ((2 * radius + 1) * (2 * radius + 1));
        }
}

stipple_status detail_map_make(const struct image *image, struct detail_map *map, stipple_error *error)
{
    struct image small;
    TRY(image_resize(image, SIDE, SIDE, &small, error));
    int32_t levels[CELLS], near[CELLS], around[CELLS];
    for (size_t i = 0; i < CELLS; i++)
        levels[i] = 4 * (small.rgb[3 * i] + 2 * small.rgb[3 * i + 1] + small.rgb[3 * i + 2]);
    int64_t sums[3] = {0};
    for (size_t i = 0; i < 3 * (size_t)CELLS; i++)
        sums[i % 3] += small.rgb[i] + DARK;
    image_release(&small);

    average(levels, 1, near);
    average(levels, 2, around);
    for (size_t i = 0; i < CELLS; i++) {
        levels[i] = (levels[i] + near[i]) / 2 - around[i];
        near[i] = abs(levels[i]);
    }
    average(near, 2, around);
    *map = (struct detail_map){.width = image->width, .height = image->height};
    for (size_t i = 0; i < 2; i++)
        map->tint[i] = (int32_t)((sums[2 * i] - sums[1]) * MOTION_ONE / (sums[0] + sums[1] + sums[2]));
    for (size_t i = 0; i < CELLS; i++)
        map->cells[i] = (int16_t)(AMPLITUDE * levels[i] / (around[i] + FAINT));
    return STIPPLE_OK;
}

bool detail_maps_have_like_tint(const struct detail_map *a, const struct detail_map *b)
{
    return abs(a->tint[0] - b->tint[0]) <= LIKE_TINT && abs(a->tint[1] - b->tint[1]) <= LIKE_TINT;
}

/* No cell passes 25 times AMPLITUDE, so the sum fits. */
static int32_t dot(const int16_t *a, const int16_t *b, size_t count)
{
    int32_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* It has a lower bound, so that the faint noise of blank pictures cannot correlate strongly. */
static int64_t norm(const int16_t *a, const int16_t *b)
{
    return (int64_t)sqrt((double)((int64_t)(dot(a, a, CELLS) + 4 * CELLS) * (dot(b, b, CELLS) + 4 * CELLS)));
}

int32_t detail_maps_correlate(const struct detail_map *a, const struct detail_map *b)
{
    return (int32_t)((int64_t)dot(a->cells, b->cells, CELLS) * MOTION_ONE / norm(a->cells, b->cells));
}

void motion_apply(const struct motion *motion, int32_t point[2])
{
    const int64_t x = point[0] + motion->shift[0], y = point[1] + motion->shift[1];
    for (size_t axis = 0; axis < 2; axis++)
        point[axis] = (int32_t)((motion->matrix[axis][0] * x + motion->matrix[axis][1] * y) / MOTION_ONE);
}

/* Bilinear, at a point given from the middle; 0 outside. */
static int16_t sample(const int16_t *cells, const int32_t point[2])
{
    const int32_t x = (point[0] * SIDE + (SIDE - 1) * MOTION_ONE / 2) / 16;
    const int32_t y = (point[1] * SIDE + (SIDE - 1) * MOTION_ONE / 2) / 16;
    if (x < 0 || y < 0 || x >= SIDE * 256 || y >= SIDE * 256)
        return 0;
    const int16_t *above = cells + (ptrdiff_t)(y / 256) * SIDE,
                  *below = cells + (ptrdiff_t)clamp(y / 256 + 1) * SIDE;
    const int left = x / 256, right = clamp(left + 1), across = x % 256, down = y % 256;
    return (int16_t)(((above[left] * (256 - across) + above[right] * across) * (256 - down) +
                      (below[left] * (256 - across) + below[right] * across) * down) /
                     65536);
}

static struct motion find_shift(const int16_t *from, const int16_t *to, struct motion motion)
{
    int16_t warped[CELLS];
    for (int i = 0; i < CELLS; i++) {
        int32_t point[] = {(2 * (i % SIDE) + 1 - SIDE) * MOTION_ONE / (2 * SIDE),
                           (2 * (i / SIDE) + 1 - SIDE) * MOTION_ONE / (2 * SIDE)};
        motion_apply(&motion, point);
        warped[i] = sample(to, point);
    }
    const int64_t scale = norm(from, warped);
    for (int across = -MOST_SHIFT; across <= MOST_SHIFT; across++) {
        int16_t shifted[CELLS];
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                shifted[y * SIDE + x] =
                    (int16_t)(clamp(x + across) == x + across ? warped[y * SIDE + x + across] : 0);
        for (int down = -MOST_SHIFT; down <= MOST_SHIFT; down++) {
            const int rows = SIDE - abs(down), overlap = rows * (SIDE - abs(across));
            const int64_t sum = dot(from + (down < 0 ? -down * SIDE : 0),
                                    shifted + (down > 0 ? down * SIDE : 0), (size_t)rows * SIDE);
            /*
             * The score is only half corrected for the lost overlap, since less overlap matches more easily
             * by chance.
             */
            const int32_t score = (int32_t)(sum * MOTION_ONE * 2 * CELLS / (scale * (overlap + CELLS)));
            if (score > motion.score) {
                motion.score = score;
                motion.shift[0] = across * MOTION_ONE / SIDE;
                motion.shift[1] = down * MOTION_ONE / SIDE;
            }
        }
    }
    return motion;
}

struct motion motion_estimate(const struct detail_map *from, const struct detail_map *to, int32_t enough)
{
    static const struct {
        int turns;
        int zooms;
    } poses[] = {{0, 0}, {1, 0}, {-1, 0}, {2, 0}, {-2, 0}, {0, 1}, {0, -1}, {3, 0}, {-3, 0}};
    struct motion best = {0};
    for (size_t i = 0; i < COUNT_OF(poses) && best.score < enough; i++) {
        const int32_t zoom = MOTION_ONE + poses[i].zooms * ZOOM;
        const int64_t turn = (int64_t)poses[i].turns * TURN;
        const struct motion pose = {.matrix = {{zoom, (int32_t)(-turn * to->height / to->width)},
                                               {(int32_t)(turn * to->width / to->height), zoom}}};
        const struct motion found = find_shift(from->cells, to->cells, pose);
        if (i == 0 || found.score > best.score)
            best = found;
    }
    return best;
}
