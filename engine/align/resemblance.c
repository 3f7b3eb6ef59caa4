/*
 * A looser test for an edit. It searches the turns, zooms and shifts that straightening a photo can make,
 * from coarse to fine.
 *
 * Pictures are compared by the cosine of their detail d, each value squashed to d / (|d| + c). So no change
 * of tone matters, and a retouched patch counts for no more than its area.
 */
#include "align/same_picture.h"

#include "base/memory.h"

#include <math.h>

enum {
    COARSE_DIAGONAL = 44, /* in cells */
    FINE_DIAGONAL = 128,
    BLUR_RADIUS = 2,
    TURN_STEPS = 5, /* to each side, as are the next two */
    ZOOM_STEPS = 6,
    SHIFT_STEPS = 2,
    PARAMETERS = 4
};

#define FAINT_DETAIL 2.0F /* levels */
#define LEAST_OVERLAP 0.4F
#define LEAST_SCORE 0.55F

/* Radians, the logarithm of a zoom, and shares of the diagonal. */
static const float coarse_steps[PARAMETERS] = {0.045F, 0.06F, 0.025F, 0.025F};

struct detail_map {
    int width;
    int height;
    float diagonal;
    float detail[FINE_DIAGONAL * FINE_DIAGONAL / 2 + 2 * FINE_DIAGONAL];
};

struct pose {
    float values[PARAMETERS];
    float score;
};

static float level_at(const struct image *image, int x, int y)
{
    const uint8_t *pixel = image->rgb + 3 * ((size_t)y * image->width + (size_t)x);
    return 0.299F * (float)pixel[0] + 0.587F * (float)pixel[1] + 0.114F * (float)pixel[2];
}

static stipple_status find_detail(const struct image *image, int diagonal, struct detail_map *map,
                                  stipple_error *error)
{
    const float scale = (float)diagonal / hypotf((float)image->width, (float)image->height);
    const int width = (int)fmaxf(roundf(scale * (float)image->width), 1);
    const int height = (int)fmaxf(roundf(scale * (float)image->height), 1);
    struct image small;
    TRY(image_resize(image, (uint32_t)width, (uint32_t)height, &small, error));
    map->width = width;
    map->height = height;
    map->diagonal = hypotf((float)width, (float)height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float sum = 0, count = 0;
            for (int v = y - BLUR_RADIUS; v <= y + BLUR_RADIUS; v++)
                for (int u = x - BLUR_RADIUS; u <= x + BLUR_RADIUS; u++)
                    if (u >= 0 && u < width && v >= 0 && v < height) {
                        sum += level_at(&small, u, v);
                        count++;
                    }
            const float detail = level_at(&small, x, y) - sum / count;
            map->detail[y * width + x] = detail / (fabsf(detail) + FAINT_DETAIL);
        }
    image_release(&small);
    return STIPPLE_OK;
}

static float score_of(const struct detail_map maps[2], const float pose[PARAMETERS])
{
    const struct detail_map *a = &maps[0], *b = &maps[1];
    const float zoom = expf(pose[1]) * b->diagonal / a->diagonal;
    const float across = zoom * cosf(pose[0]), down = zoom * sinf(pose[0]);
    const float middle_x = (float)(b->width - 1) / 2 + pose[2] * b->diagonal;
    const float middle_y = (float)(b->height - 1) / 2 + pose[3] * b->diagonal;
    /* Blank pictures have only this much in common. */
    float a_squares = a->diagonal, b_squares = a->diagonal, products = 0, shared = 0;
    for (int y = 0; y < a->height; y++)
        for (int x = 0; x < a->width; x++) {
            const float dx = (float)x - (float)(a->width - 1) / 2, dy = (float)y - (float)(a->height - 1) / 2;
            const float u = middle_x + across * dx - down * dy, v = middle_y + down * dx + across * dy;
            if (u < 0 || v < 0 || u >= (float)(b->width - 1) || v >= (float)(b->height - 1))
                continue;
            const float *above = b->detail + (int)v * b->width + (int)u, *below = above + b->width;
            const float right = u - (float)(int)u, low = v - (float)(int)v;
            const float top = above[0] + right * (above[1] - above[0]);
            const float theirs = top + low * (below[0] + right * (below[1] - below[0]) - top);
            const float own = a->detail[y * a->width + x];
            a_squares += own * own;
            b_squares += theirs * theirs;
            products += own * theirs;
            shared++;
        }
    return shared < LEAST_OVERLAP * (float)(a->width * a->height) ? 0
                                                                  : products / sqrtf(a_squares * b_squares);
}

static bool try_pose(const struct detail_map maps[2], struct pose pose, struct pose *best)
{
    pose.score = score_of(maps, pose.values);
    if (pose.score <= best->score)
        return false;
    *best = pose;
    return true;
}

static struct pose search_coarsely(const struct detail_map maps[2])
{
    struct pose best = {0};
    for (int turn = -TURN_STEPS; turn <= TURN_STEPS; turn++)
        for (int zoom = -ZOOM_STEPS; zoom <= ZOOM_STEPS; zoom++)
            for (int y = -SHIFT_STEPS; y <= SHIFT_STEPS; y++)
                for (int x = -SHIFT_STEPS; x <= SHIFT_STEPS; x++)
                    try_pose(
                        maps,
                        (struct pose){.values = {(float)turn * coarse_steps[0], (float)zoom * coarse_steps[1],
                                                 (float)x * coarse_steps[2], (float)y * coarse_steps[3]}},
                        &best);
    return best;
}

/* Moves one parameter at a time while that helps, and then halves the steps. */
static struct pose climb(const struct detail_map maps[2], struct pose best)
{
    best.score = score_of(maps, best.values);
    for (int divisor = 2; divisor <= 16;) {
        bool has_moved = false;
        for (int move = 0; move < 2 * PARAMETERS; move++) {
            struct pose next = best;
            next.values[move / 2] += coarse_steps[move / 2] / (float)(move % 2 ? divisor : -divisor);
            has_moved |= try_pose(maps, next, &best);
        }
        divisor *= has_moved ? 1 : 2;
    }
    return best;
}

static stipple_status compare(const struct image *images[2], struct detail_map maps[2], float *score,
                              stipple_error *error)
{
    for (size_t i = 0; i < 2; i++)
        TRY(find_detail(images[i], COARSE_DIAGONAL, &maps[i], error));
    const struct pose rough = climb(maps, search_coarsely(maps));
    for (size_t i = 0; i < 2; i++)
        TRY(find_detail(images[i], FINE_DIAGONAL, &maps[i], error));
    *score = climb(maps, rough).score;
    return STIPPLE_OK;
}

stipple_status resembles_edit(const struct image *a, const struct image *b, bool *resembles,
                              stipple_error *error)
{
    struct detail_map *maps = array_new(2, sizeof *maps);
    float score = 0;
    const stipple_status status =
        maps ? compare((const struct image *[]){a, b}, maps, &score, error) : FAIL_NO_MEMORY(error);
    free(maps);
    *resembles = score >= LEAST_SCORE;
    return status;
}
