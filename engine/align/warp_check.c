/*
 * Checks a warp on the thumbnails. Gauss-Newton steps (Lucas and Kanade, 1981) make its affine map exact,
 * after which a copy leaves only noise, and another shot leaves parallax or a change of exposure.
 */
#include "align/warp.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TERMS = 6,
    MOST_ROUNDS = 6,
    COARSE_CELLS = 24, /* along a side, as are the next two */
    FEWEST_CELLS = 36, /* with fewer, a copy cannot be told from a camera's zoom */
    EDGE_SAMPLES = 32,
    DETAIL_REACH = 3, /* cells */
    WHITE_LEVEL = 235,
    BLACK_LEVEL = 20,
    FEWEST_SWAPPED = 12, /* cells of a sketch */
    FEWEST_DETAILED = 12 /* blocks */
};

#define LEAST_TRIM 0.08F     /* of the area */
#define CONVERGED 0.03F      /* cells */
#define MOST_FILL_NOISE 7.0F /* levels, as are the next three */
#define MOST_TONING 2.0F
#define MOST_SHADING 1.5F
#define FAINT_DETAIL 2.0F
#define MEAN_SHARE 0.035F /* of a block's detail and noise, as is the next */
#define WORST_SHARE 0.3F
#define LEAST_RESEMBLANCE 0.55F

/* 1 if `a` is white where `b` is black, -1 the other way round, and otherwise 0. */
static int backdrop_swap(float a, float b)
{
    return (a > WHITE_LEVEL && b < BLACK_LEVEL) - (b > WHITE_LEVEL && a < BLACK_LEVEL);
}

bool sketches_differ_in_backdrop(const struct sketch *a, const struct sketch *b)
{
    int sum = 0, count = 0;
    for (size_t i = 0; i < COUNT_OF(a->levels); i++) {
        sum += backdrop_swap(a->levels[i], b->levels[i]);
        count += abs(backdrop_swap(a->levels[i], b->levels[i]));
    }
    return count >= FEWEST_SWAPPED && abs(sum) == count;
}

struct comparison {
    const struct prepared_thumbnail *inner;
    const struct prepared_thumbnail *outer;
    bool ignores_backdrop;
    struct overlay *overlay;
    bool is_hidden[GRID_MOST_CELLS];
    float toning; /* how far the levels differ in mean and spread */
};

/* The running sum between the entries of a table. */
static inline float sum_to(const float *row, size_t stride, float x, float down)
{
    const float *above = row + (int32_t)x, *below = above + stride, right = x - (float)(int32_t)x;
    const float top = above[0] + right * (above[1] - above[0]);
    return top + down * (below[0] + right * (below[1] - below[0]) - top);
}

/* Each cell is the mean of an upright box of its size. Those that reach past the outer picture are hidden. */
static void sample_outer(struct comparison *comparison, const struct homography *map)
{
    const struct area_table *table = &comparison->outer->grey;
    const size_t side = comparison->overlay->side, stride = table->width + 1;
    const float *m = map->m, width = (float)table->width, height = (float)table->height,
                cell = 1 / (float)side;
    const float half_x = sqrtf(m[0] * m[0] + m[1] * m[1]) * width * cell / 2;
    const float half_y = sqrtf(m[3] * m[3] + m[4] * m[4]) * height * cell / 2;
    for (size_t row = 0, i = 0; row < side; row++)
        for (size_t column = 0; column < side; column++, i++) {
            const float u = ((float)column + 0.5F) * cell, v = ((float)row + 0.5F) * cell;
            const float x = (m[0] * u + m[1] * v + m[2]) * width, y = (m[3] * u + m[4] * v + m[5]) * height;
            const float left = x - half_x, right = x + half_x, top = y - half_y, bottom = y + half_y;
            /* What surrounds the inner picture bleeds into its outermost cells. */
            comparison->is_hidden[i] = !(left > 1 && top > 1 && right < width - 1 && bottom < height - 1) ||
                                       !row || !column || row + 1 == side || column + 1 == side;
            if (comparison->is_hidden[i])
                continue;
            const float *upper = table->sums + (size_t)(int32_t)top * stride,
                        *lower = table->sums + (size_t)(int32_t)bottom * stride;
            const float up = top - (float)(int32_t)top, low = bottom - (float)(int32_t)bottom;
            const float sum = (sum_to(lower, stride, right, low) - sum_to(upper, stride, right, up)) -
                              (sum_to(lower, stride, left, low) - sum_to(upper, stride, left, up));
            comparison->overlay->outer[i] = sum / (4 * half_x * half_y) + 128;
        }
}

static void widen_hidden(struct comparison *comparison, size_t reach)
{
    const size_t side = comparison->overlay->side;
    bool was_hidden[GRID_MOST_CELLS];
    memcpy(was_hidden, comparison->is_hidden, side * side * sizeof *was_hidden);
    for (size_t y = 0; y < side; y++)
        for (size_t x = 0; x < side; x++)
            for (size_t v = y - size_min(y, reach);
                 was_hidden[y * side + x] && v < size_min(y + reach + 1, side); v++)
                for (size_t u = x - size_min(x, reach); u < size_min(x + reach + 1, side); u++)
                    comparison->is_hidden[v * side + u] = true;
}

/* With the cells beside it, in which an edge blends with it. */
static void hide_backdrop(struct comparison *comparison)
{
    const struct overlay *overlay = comparison->overlay;
    for (size_t i = 0; i < overlay->side * overlay->side; i++)
        comparison->is_hidden[i] =
            comparison->is_hidden[i] || backdrop_swap(overlay->inner[i], overlay->outer[i]);
    widen_hidden(comparison, 2);
}

/* Gives the outer picture the inner's brightness and contrast, and its levels where it is hidden. */
static void match_contrast(struct comparison *comparison)
{
    struct overlay *overlay = comparison->overlay;
    const size_t cells = overlay->side * overlay->side;
    double count = 1e-3, sums[2] = {0}, squares[2] = {0};
    for (size_t i = 0; i < cells; i++)
        if (!comparison->is_hidden[i]) {
            count++;
            sums[0] += overlay->inner[i];
            sums[1] += overlay->outer[i];
            squares[0] += overlay->inner[i] * overlay->inner[i];
            squares[1] += overlay->outer[i] * overlay->outer[i];
        }
    const double gain = sqrt((squares[0] - sums[0] * sums[0] / count + count) /
                             (squares[1] - sums[1] * sums[1] / count + count));
    const float offset = (float)((sums[0] - gain * sums[1]) / count);
    const double shift = (sums[0] - sums[1]) / count,
                 spread = squares[1] / count - sums[1] * sums[1] / count / count;
    comparison->toning = (float)sqrt(shift * shift + (gain - 1) * (gain - 1) * fmax(spread, 0));
    for (size_t i = 0; i < cells; i++)
        overlay->outer[i] =
            comparison->is_hidden[i] ? overlay->inner[i] : (float)gain * overlay->outer[i] + offset;
}

static void lay_over(struct comparison *comparison, const struct homography *map)
{
    struct overlay *overlay = comparison->overlay;
    sample_outer(comparison, map);
    if (comparison->ignores_backdrop)
        hide_backdrop(comparison);
    match_contrast(comparison);
    kernels_get()->align->find_detail(overlay->outer, overlay->side, overlay->scratch, overlay->outer_detail);
}

/* The unknowns are the moves across and then down, each as u a + v b + c. */
static void add_row(float sums[2][3][3], float v, float equations[TERMS][TERMS + 1])
{
    const float factors[] = {1, v, 1};
    for (size_t row = 0; row < TERMS; row++) {
        const size_t power = row % 3 == 0;
        for (size_t column = 0; column < TERMS; column++)
            equations[row][column] +=
                factors[row % 3] * factors[column % 3] * sums[row / 3][column / 3][power + (column % 3 == 0)];
        equations[row][TERMS] += factors[row % 3] * sums[row / 3][2][power];
    }
}

/* Gives the furthest that a corner moved, in cells. A cell that differs by more than a shift explains counts
 * less. */
static float take_step(const struct comparison *comparison, struct homography *map)
{
    const float *inner = comparison->overlay->inner_detail, *outer = comparison->overlay->outer_detail;
    const size_t side = comparison->overlay->side;
    float equations[TERMS][TERMS + 1] = {{0}}, moves[TERMS];
    for (size_t y = 1; y + 1 < side; y++) {
        /* For each slope: its products with both slopes and the difference, times 1, u and u squared. */
        float sums[2][3][3] = {{{0}}};
        for (size_t x = 1, i = y * side + 1; x + 1 < side; x++, i++) {
            const float terms[] = {(inner[i + 1] - inner[i - 1] + outer[i + 1] - outer[i - 1]) / 4,
                                   (inner[i + side] - inner[i - side] + outer[i + side] - outer[i - side]) /
                                       4,
                                   inner[i] - outer[i]};
            const float weight = (float)!comparison->is_hidden[i] /
                                 (1 + terms[0] * terms[0] + terms[1] * terms[1] + 4 * terms[2] * terms[2]);
            const float u = ((float)x + 0.5F) / (float)side - 0.5F;
            for (size_t slope = 0; slope < 2; slope++)
                for (size_t term = slope; term < 3; term++) {
                    const float product = weight * terms[slope] * terms[term];
                    sums[slope][term][0] += product;
                    sums[slope][term][1] += product * u;
                    sums[slope][term][2] += product * u * u;
                }
        }
        memcpy(sums[1][0], sums[0][1], sizeof sums[1][0]);
        add_row(sums, ((float)y + 0.5F) / (float)side - 0.5F, equations);
    }
    equations_solve((float *)equations, TERMS, moves);
    struct homography step = homography_scaling(1, 1);
    float furthest = 0;
    for (size_t first = 0; first < TERMS; first += 3) {
        const float *move = moves + first;
        step.m[first] += move[0] / (float)side;
        step.m[first + 1] += move[1] / (float)side;
        step.m[first + 2] += (move[2] - (move[0] + move[1]) / 2) / (float)side;
        furthest = fmaxf(furthest, fabsf(move[2]) + (fabsf(move[0]) + fabsf(move[1])) / 2);
    }
    *map = homography_chain(&step, map);
    return furthest;
}

/* The cosine of their detail d, each value squashed to d / (|d| + c), so that a patch counts for its area. */
static float resemblance_of(const struct comparison *comparison)
{
    const struct overlay *overlay = comparison->overlay;
    /* Blank pictures have only this much in common. */
    float inner_squares = (float)overlay->side, outer_squares = inner_squares, products = 0;
    for (size_t i = 0; i < overlay->side * overlay->side; i++)
        if (!comparison->is_hidden[i]) {
            const float inner = overlay->inner_detail[i] / (fabsf(overlay->inner_detail[i]) + FAINT_DETAIL);
            const float outer = overlay->outer_detail[i] / (fabsf(overlay->outer_detail[i]) + FAINT_DETAIL);
            inner_squares += inner * inner;
            outer_squares += outer * outer;
            products += inner * outer;
        }
    return products / sqrtf(inner_squares * outer_squares);
}

/* The map must be right to about a cell. Leaves the pictures in the overlay. */
static void refine(struct comparison *comparison, size_t side, size_t rounds, struct homography *map)
{
    comparison->overlay->side = side;
    overlay_set_inner(comparison->overlay, &comparison->inner->grey, 0);
    lay_over(comparison, map);
    for (size_t round = 0; round < rounds && take_step(comparison, map) > CONVERGED; round++)
        lay_over(comparison, map);
}

/* Whether the edge of a picture has one level wherever the map takes it outside the other. */
static bool is_filled(const struct prepared_thumbnail *picture, const struct homography *map)
{
    const size_t width = picture->grey.width, height = picture->grey.height;
    float count = 1e-3F, sum = 0, squares = 0;
    for (size_t i = 0; i < 4 * (size_t)EDGE_SAMPLES; i++) {
        const size_t edge = i % 4, step = 2 * (i / 4) + 1;
        const size_t x = edge < 2 ? step * width / 2 / EDGE_SAMPLES : (edge - 2) * (width - 1);
        const size_t y = edge < 2 ? edge * (height - 1) : step * height / 2 / EDGE_SAMPLES;
        const struct point place = {((float)x + 0.5F) / (float)width, ((float)y + 0.5F) / (float)height};
        if (outside_unit_square(homography_apply(map, place)) < 2 * exact_limits.outside)
            continue;
        const float level = picture->levels[y * width + x];
        count++;
        sum += level;
        squares += level * level;
    }
    return squares - sum * sum / count < MOST_FILL_NOISE * MOST_FILL_NOISE * count;
}

static bool has_filled_corners(const struct comparison *comparison, const struct homography *map)
{
    const struct homography back = affine_inverse(map);
    return is_filled(comparison->inner, map) || is_filled(comparison->outer, &back);
}

static bool is_framed_as_copy(const struct comparison *comparison, const struct warp *warp,
                              const struct framing_limits *limits)
{
    const enum framing framing = warp_framing(warp, limits);
    if (comparison->ignores_backdrop && framing == FRAMING_UNMOVED)
        return true;
    /* A turn in place keeps the size, unless much is trimmed too. A round thing that wobbles does neither. */
    const float lost = 1 - affine_area(&warp->map);
    const bool is_edit_size = fabsf(lost) < 2 * limits->skew || lost > LEAST_TRIM;
    return framing == FRAMING_WITHIN ||
           (framing == FRAMING_TURNED_IN_PLACE && is_edit_size && has_filled_corners(comparison, &warp->map));
}

/* As many cells as leave about two pixels of the coarser picture in each. */
static size_t finest_side(const struct comparison *comparison, const struct homography *map)
{
    const struct area_table *inner = &comparison->inner->grey, *outer = &comparison->outer->grey;
    const float shown = sqrtf(fminf((float)(inner->width * inner->height),
                                    affine_area(map) * (float)(outer->width * outer->height)));
    return size_min((size_t)(shown / (2 * AGREEMENT_BLOCKS)) * AGREEMENT_BLOCKS, GRID_MOST_SIDE);
}

/* The root mean square of the differences between the blocks' mean levels. */
static float shading_of(const struct overlay *overlay)
{
    const size_t side = overlay->side, size = side / AGREEMENT_BLOCKS;
    float sums[AGREEMENT_BLOCKS][AGREEMENT_BLOCKS] = {{0}}, squares = 0;
    for (size_t y = 0; y < side; y++)
        for (size_t x = 0; x < side; x++)
            sums[y / size][x / size] += overlay->inner[y * side + x] - overlay->outer[y * side + x];
    for (size_t y = 0; y < AGREEMENT_BLOCKS; y++)
        for (size_t x = 0; x < AGREEMENT_BLOCKS; x++)
            squares += sums[y][x] * sums[y][x];
    return sqrtf(squares) / (float)(size * side);
}

/*
 * A camera that zooms on a far scene leaves no parallax, but its exposure and vignetting change. So unlike an
 * upright copy, these may not be toned or captioned as well.
 */
static bool leaves_only_noise(struct comparison *comparison)
{
    struct overlay *overlay = comparison->overlay;
    /* Hidden cells were made equal, and the backdrop's edge must not pass for detail that both have. */
    if (comparison->ignores_backdrop)
        widen_hidden(comparison, DETAIL_REACH);
    for (size_t i = 0; i < overlay->side * overlay->side; i++)
        if (comparison->is_hidden[i])
            overlay->inner_detail[i] = overlay->outer_detail[i] = 0;
    size_t detailed = 0;
    float total = 0, worst = 0;
    for (size_t i = 0; i < (size_t)AGREEMENT_BLOCKS * AGREEMENT_BLOCKS; i++) {
        const struct block block = overlay_measure_block(overlay, i);
        const float share = block.difference / (block.detail + BLOCK_NOISE);
        worst = fmaxf(worst, share);
        detailed += block.detail > LEAST_BLOCK_DETAIL;
        total += block.detail > LEAST_BLOCK_DETAIL ? share : 0;
    }
    return detailed >= FEWEST_DETAILED && total < MEAN_SHARE * (float)detailed && worst < WORST_SHARE &&
           comparison->toning < MOST_TONING && shading_of(overlay) < MOST_SHADING;
}

bool warp_shows_copy(const struct prepared_thumbnail *pair[2], struct warp *warp, struct overlay *overlay)
{
    struct comparison comparison = {
        .inner = pair[warp->inner], .outer = pair[!warp->inner], .overlay = overlay};
    comparison.ignores_backdrop = warp_framing(warp, &exact_limits) == FRAMING_UNMOVED &&
                                  sketches_differ_in_backdrop(&pair[0]->sketch, &pair[1]->sketch);
    const size_t side = finest_side(&comparison, &warp->map);
    if (side < FEWEST_CELLS)
        return false;
    refine(&comparison, COARSE_CELLS, MOST_ROUNDS / 2 + 1, &warp->map);
    if (!is_framed_as_copy(&comparison, warp, &close_limits) || shading_of(overlay) > 1.5F * MOST_SHADING)
        return false;
    refine(&comparison, side, 2, &warp->map);
    return is_framed_as_copy(&comparison, warp, &exact_limits) && leaves_only_noise(&comparison);
}

static bool resembles_at(const struct prepared_thumbnail pair[2], struct warp warp, size_t first_side,
                         struct overlay *overlay)
{
    struct comparison comparison = {
        .inner = &pair[warp.inner], .outer = &pair[!warp.inner], .overlay = overlay};
    for (size_t side = first_side; side <= GRID_MOST_SIDE; side += side / 2)
        refine(&comparison, side, MOST_ROUNDS, &warp.map);
    /* It may have been trimmed unevenly after a turn, but only a camera that moved skews a picture. */
    struct framing_limits limits = rough_limits;
    limits.skew = 3 * exact_limits.skew;
    limits.least_move = exact_limits.outside;
    return resemblance_of(&comparison) >= LEAST_RESEMBLANCE &&
           warp_framing(&warp, &limits) != FRAMING_OTHER_VIEW;
}

static stipple_status find_points(const struct image *image, struct keypoints *keypoints,
                                  stipple_error *error)
{
    struct scale_space space;
    stipple_status status = scale_space_build(&space, image, error);
    if (status == STIPPLE_OK)
        status = keypoints_find(&space, STORED_KEYPOINTS, keypoints, error);
    scale_space_release(&space);
    return status;
}

stipple_status resembles_edit(const struct image *a, const struct image *b, bool *resembles,
                              stipple_error *error)
{
    struct prepared_thumbnail pair[2] = {0};
    struct keypoints points[2] = {0};
    struct overlay *overlay = malloc(sizeof *overlay);
    stipple_status status = overlay ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < 2 && status == STIPPLE_OK; i++)
        if ((status = thumbnail_prepare(i ? b : a, &pair[i], error)) == STIPPLE_OK)
            status = find_points(i ? b : a, &points[i], error);
    const float aspects[] = {pair[0].sketch.aspect, pair[1].sketch.aspect};
    /* A plain picture has too few points, but a slight edit is within reach of a coarse grid. */
    struct warp warp, unmoved = {.map = homography_scaling(1, 1)};
    *resembles = status == STIPPLE_OK &&
                 ((warp_find(points, aspects, true, &warp) && resembles_at(pair, warp, 32, overlay)) ||
                  resembles_at(pair, unmoved, 10, overlay));
    for (size_t i = 0; i < 2; i++) {
        prepared_thumbnail_release(&pair[i]);
        keypoints_release(&points[i]);
    }
    free(overlay);
    return status == STIPPLE_DAMAGED ? STIPPLE_OK : status;
}
