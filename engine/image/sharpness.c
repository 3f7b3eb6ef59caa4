/*
 * Measuring the sharpness of a picture, and comparing that of two shots of one scene.
 *
 * Blur takes more from fine detail than from broad contrast, and exposure scales both. So sharpness is
 *
 *     sqrt(energy of second differences / energy of differences across several pixels)
 *
 * Over a whole picture, that also changes by some per cent with what enters or leaves the frame, which hides
 * slight blur. So two shots are compared tile by tile: each tile is followed down a pyramid to its place in
 * the other shot, the noise of each shot is taken off, and the tiles' scores are averaged without the
 * extremes, which are things that moved. No pixel is interpolated, since that would blur it.
 *
 * Square roots are of whole numbers that a double holds exactly, so IEEE 754 fixes their results.
 */
#include "image/sharpness.h"

#include "base/memory.h"
#include "kernels/families/image.h"

#include <math.h>

enum {
    SCALE = 10000,
    FAINT_CONTRAST = 64, /* for each sample, so that a blank picture's noise does not pass for detail */
    SMALLEST_SIDE = 64,  /* of a pyramid's top */
    TILES_ACROSS = 16,
    TILES = TILES_ACROSS * TILES_ACROSS,
    PATCH = 8, /* half the side of what is matched */
    FIRST_SEARCH = 4,
    CONTRAST_RADIUS = 3 /* half the distance across which a tile's contrast is taken */
};

static int64_t root(uint64_t value)
{
    return (int64_t)sqrt((double)value);
}

int64_t sharpness_measure(const struct image *image)
{
    const size_t margin = CONTRAST_DISTANCE, stride = 3 * (size_t)image->width;
    if (image->width <= 2 * margin || image->height <= 2 * margin)
        return 0;
    const struct image_kernels *kernels = kernels_get()->image;
    const size_t count = stride - 6 * margin;
    struct energies sums = {.contrast = 1};
    /* An edge shows in the second differences of two rows, so every other row is enough. */
    for (size_t y = margin; y < image->height - margin; y += 2) {
        kernels->add_energies(image->rgb + y * stride + 3 * margin, (ptrdiff_t)stride, count, &sums);
        sums.contrast += FAINT_CONTRAST * count;
    }
    return root((sums.detail << 16) / sums.contrast * SCALE * SCALE >> 16);
}

static stipple_status add_plane(struct pyramid *pyramid, int width, int height, stipple_error *error)
{
    int16_t *levels = array_new((size_t)width * (size_t)height, sizeof *levels);
    pyramid->planes[pyramid->count++] = (struct shrunk_plane){width, height, levels};
    return levels ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

static int16_t *level_at(const struct shrunk_plane *plane, int x, int y)
{
    return plane->levels + (ptrdiff_t)y * plane->width + x;
}

/* The first plane has the sums of two by two pixels at every pixel, which spares detail more than noise. */
stipple_status pyramid_make(const struct image *image, struct pyramid *pyramid, stipple_error *error)
{
    *pyramid = (struct pyramid){0};
    struct shrunk_plane *plane = pyramid->planes;
    TRY(add_plane(pyramid, (int)image->width - 1, (int)image->height - 1, error));
    for (int y = 0; y < plane->height; y++) {
        const uint8_t *a = image->rgb + (size_t)y * image->width * 3, *b = a + (size_t)image->width * 3;
        for (int x = 0; x < plane->width; x++, a += 3, b += 3)
            *level_at(plane, x, y) = (int16_t)(a[0] + a[2] + a[3] + a[5] + b[0] + b[2] + b[3] + b[5] +
                                               2 * (a[1] + a[4] + b[1] + b[4]));
    }
    for (; pyramid->count < SHARPNESS_LEVELS && plane->width >= 2 * SMALLEST_SIDE &&
           plane->height >= 2 * SMALLEST_SIDE;
         plane++) {
        TRY(add_plane(pyramid, plane->width / 2, plane->height / 2, error));
        for (int y = 0; y < plane[1].height; y++)
            for (int x = 0; x < plane[1].width; x++) {
                const int16_t *a = level_at(plane, 2 * x, 2 * y), *b = a + plane->width;
                *level_at(plane + 1, x, y) = (int16_t)((a[0] + a[1] + b[0] + b[1]) / 4);
            }
    }
    return STIPPLE_OK;
}

void pyramid_release(struct pyramid *pyramid)
{
    for (size_t i = 0; i < pyramid->count; i++)
        free(pyramid->planes[i].levels);
    *pyramid = (struct pyramid){0};
}

struct point {
    int x;
    int y;
};

static bool has_room(const struct shrunk_plane *plane, struct point centre, int margin)
{
    return centre.x >= margin && centre.y >= margin && centre.x < plane->width - margin &&
           centre.y < plane->height - margin;
}

static int within(int value, int margin, int size)
{
    return value < margin ? margin : value >= size - margin ? size - margin - 1 : value;
}

/* The variance of the difference between two patches, which a change of brightness leaves alone. */
static int64_t mismatch(const int16_t *a, const int16_t *b, ptrdiff_t stride)
{
    int64_t sum = 0, squares = 0;
    for (int y = -PATCH; y < PATCH; y++) {
        int32_t row_sum = 0, row_squares = 0;
        for (int x = -PATCH; x < PATCH; x++) {
            const int16_t difference = (int16_t)(a[y * stride + x] - b[y * stride + x]);
            row_sum += difference;
            row_squares += difference * difference;
        }
        sum += row_sum;
        squares += row_squares;
    }
    return squares * 4 * PATCH * PATCH - sum * sum;
}

/* The best offset within `radius` of a guess. Near the border, the nearest patch that fits stands in. */
static struct point search(const struct shrunk_plane *from, const struct shrunk_plane *to,
                           struct point centre, struct point guess, int radius)
{
    centre = (struct point){within(centre.x, PATCH, from->width), within(centre.y, PATCH, from->height)};
    struct point best = guess;
    int64_t least = INT64_MAX;
    for (int y = guess.y - radius; y <= guess.y + radius; y++)
        for (int x = guess.x - radius; x <= guess.x + radius; x++) {
            if (!has_room(from, centre, PATCH) ||
                !has_room(to, (struct point){centre.x + x, centre.y + y}, PATCH))
                continue;
            /* Along a straight edge all offsets match alike, and the guess should win. */
            const int64_t cost = mismatch(level_at(from, centre.x, centre.y),
                                          level_at(to, centre.x + x, centre.y + y), to->width) *
                                 (16 + abs(x - guess.x) + abs(y - guess.y));
            if (cost < least) {
                least = cost;
                best = (struct point){x, y};
            }
        }
    return best;
}

static struct point track(const struct pyramid *from, const struct pyramid *to, struct point centre,
                          struct point guess)
{
    const int top = (int)from->count - 1;
    struct point offset = {(guess.x - centre.x) / (1 << top), (guess.y - centre.y) / (1 << top)};
    for (int level = top; level >= 0; level--) {
        offset = search(&from->planes[level], &to->planes[level],
                        (struct point){centre.x >> level, centre.y >> level}, offset,
                        level == top ? FIRST_SEARCH : 1);
        if (level > 0)
            offset = (struct point){2 * offset.x, 2 * offset.y};
    }
    return (struct point){centre.x + offset.x, centre.y + offset.y};
}

/* Means in four directions, under a window that fades out, so that a pixel's misplacement hardly counts. */
static struct energies measure_tile(const struct shrunk_plane *plane, struct point centre, int radius)
{
    const ptrdiff_t steps[] = {1, plane->width, plane->width + 1, plane->width - 1};
    struct energies sums = {0};
    for (int y = 1 - radius; y < radius; y++)
        for (int x = 1 - radius; x < radius; x++) {
            const int16_t *at = level_at(plane, centre.x + x, centre.y + y);
            int32_t detail = 0, contrast = 0;
            for (size_t i = 0; i < COUNT_OF(steps); i++) {
                const int32_t second_difference = 2 * *at - at[steps[i]] - at[-steps[i]];
                const int32_t difference = at[CONTRAST_RADIUS * steps[i]] - at[-CONTRAST_RADIUS * steps[i]];
                detail += second_difference * second_difference;
                contrast += difference * difference;
            }
            const uint64_t weight = (uint64_t)(radius - abs(x)) * (uint64_t)(radius - abs(y));
            sums.detail += weight * (uint64_t)detail;
            sums.contrast += weight * (uint64_t)contrast;
        }
    const uint64_t area = (uint64_t)radius * (uint64_t)radius;
    return (struct energies){sums.detail / (area * area) + 1, sums.contrast / (area * area) + 1};
}

struct tile {
    struct energies shots[2];
    int64_t value;
    int64_t weight;
};

static size_t measure_tiles(const struct pyramid *reference, const struct pyramid *other,
                            const struct motion *movement, struct tile *tiles)
{
    const struct shrunk_plane *plane = reference->planes;
    const int radius = (int)size_min((size_t)plane->width, (size_t)plane->height) / TILES_ACROSS + 2;
    size_t count = 0;
    for (int i = 0; i < TILES; i++) {
        int32_t point[] = {(2 * (i % TILES_ACROSS) + 1 - TILES_ACROSS) * MOTION_ONE / (2 * TILES_ACROSS + 4),
                           (2 * (i / TILES_ACROSS) + 1 - TILES_ACROSS) * MOTION_ONE / (2 * TILES_ACROSS + 4)};
        struct point centres[2];
        for (size_t shot = 0; shot < 2; shot++, motion_apply(movement, point))
            centres[shot] = (struct point){plane->width / 2 + point[0] * plane->width / MOTION_ONE,
                                           plane->height / 2 + point[1] * plane->height / MOTION_ONE};
        centres[1] = track(reference, other, centres[0], centres[1]);
        if (has_room(plane, centres[0], radius + CONTRAST_RADIUS) &&
            has_room(plane, centres[1], radius + CONTRAST_RADIUS))
            tiles[count++] = (struct tile){.shots = {measure_tile(plane, centres[0], radius),
                                                     measure_tile(other->planes, centres[1], radius)}};
    }
    return count;
}

static int compare_values(const void *first, const void *second)
{
    const struct tile *a = first, *b = second;
    return (a->value > b->value) - (a->value < b->value);
}

/* Estimates the noise from the tiles that have the least detail. */
static uint64_t find_noise(struct tile *tiles, size_t count, size_t shot)
{
    for (size_t i = 0; i < count; i++)
        tiles[i].value = (int64_t)tiles[i].shots[shot].detail;
    qsort(tiles, count, sizeof *tiles, compare_values);
    return (uint64_t)tiles[count / 8].value;
}

/* The value is (b - a) / (b + a) of the two shots' ratios. A tile is weighted by its signal over noise. */
static void score_tile(struct tile *tile, const uint64_t noise[2])
{
    int64_t ratios[2];
    uint64_t signal = 0;
    for (size_t shot = 0; shot < 2; shot++) {
        const struct energies *own = &tile->shots[shot];
        const uint64_t above = own->detail > noise[shot] ? own->detail - noise[shot] : 0;
        ratios[shot] = (int64_t)(((above + noise[shot] / 16) << 20) / (own->contrast + noise[shot])) + 1;
        signal += above;
    }
    const int64_t share = (int64_t)(256 * signal / (signal + 2 * (noise[0] + noise[1])));
    tile->value = (ratios[1] - ratios[0]) * SHARPNESS_EQUAL / (ratios[1] + ratios[0]);
    tile->weight = share * share;
}

int64_t sharpness_compare(const struct pyramid *reference, const struct pyramid *other,
                          const struct motion *movement)
{
    struct tile tiles[TILES];
    const size_t count = measure_tiles(reference, other, movement, tiles);
    if (count == 0)
        return 0;
    const uint64_t noise[] = {find_noise(tiles, count, 0), find_noise(tiles, count, 1)};
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        score_tile(&tiles[i], noise);
        total += tiles[i].weight;
    }
    qsort(tiles, count, sizeof *tiles, compare_values);

    /* The mean of the middle half, by weight. */
    const int64_t low = total / 4, high = total - low;
    int64_t sum = 0, from = 0;
    for (size_t i = 0; i < count; from += tiles[i++].weight) {
        const int64_t to = from + tiles[i].weight, part = (to < high ? to : high) - (from > low ? from : low);
        sum += part > 0 ? part * tiles[i].value : 0;
    }
    if (total == 0)
        return 0;
    const int64_t mean = sum / (high - low);
    return root(
        (uint64_t)((SHARPNESS_EQUAL + mean) * SHARPNESS_EQUAL * SHARPNESS_EQUAL / (SHARPNESS_EQUAL - mean)));
}
