/*
 * Gauss-Newton alignment (Lucas and Kanade, 1981) of a window's four edges, from a coarse grid to a fine one.
 *
 * It minimises the sum of w (inner - gain * outer)^2 over the pictures' detail. The weight w falls where they
 * differ by more than their common detail explains, so that a caption does not pull on the result.
 */
#include "align/alignment.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum {
    EDGES = 4,
    MOST_ROUNDS = 6
};

#define SETTLED 0.05F  /* cells; an edge that moves less has arrived */
#define HOPELESS 0.25F /* a score below this, times the rounds so far, will not recover */
#define SMALLEST_PART 0.3F

void overlay_set_outer(struct overlay *overlay, const struct area_table *outer, struct window window)
{
    grid_sample(outer, window, overlay->side, overlay->side, overlay->outer);
    outer->kernels->find_detail(overlay->outer, overlay->side, overlay->spare, overlay->outer_detail);
}

void overlay_set_inner(struct overlay *overlay, const struct area_table *inner, unsigned orientation)
{
    grid_sample(inner, WHOLE_WINDOW, overlay->side, overlay->side, overlay->spare);
    grid_orient(overlay->spare, overlay->side, orientation, overlay->inner);
    inner->kernels->find_detail(overlay->inner, overlay->side, overlay->spare, overlay->inner_detail);
}

/* The normal equations, with the right-hand side as the last column, and what the next round needs. */
struct fit {
    float equations[EDGES][EDGES + 1];
    float inner_squares;
    float outer_squares;
    float products;
};

static struct fit fit_edges(const struct align_kernels *kernels, const struct overlay *overlay, float gain)
{
    float moments[MOMENT_COUNT][GRID_MOST_SIDE], sums[MOMENT_COUNT] = {0}, right[MOMENT_COUNT] = {0};
    kernels->sum_moments(overlay->inner_detail, overlay->outer_detail, overlay->side, gain, moments);
    float far_right = 0;
    for (size_t x = 1; x + 1 < overlay->side; x++) {
        const float rightward = ((float)x + 0.5F) / (float)overlay->side;
        for (size_t moment = 0; moment < MOMENT_COUNT; moment++) {
            sums[moment] += moments[moment][x];
            right[moment] += moments[moment][x] * rightward;
        }
        far_right += moments[MOMENT_XX][x] * rightward * rightward;
    }
    /* The unknowns are a shift and a stretch, across and then down. */
    return (struct fit){
        {{sums[MOMENT_XX], right[MOMENT_XX], sums[MOMENT_XY], sums[MOMENT_XYD], sums[MOMENT_XE]},
         {right[MOMENT_XX], far_right, right[MOMENT_XY], right[MOMENT_XYD], right[MOMENT_XE]},
         {sums[MOMENT_XY], right[MOMENT_XY], sums[MOMENT_YY], sums[MOMENT_YYD], sums[MOMENT_YE]},
         {sums[MOMENT_XYD], right[MOMENT_XYD], sums[MOMENT_YYD], sums[MOMENT_YYDD], sums[MOMENT_YED]}},
        sums[MOMENT_II] + 1,
        sums[MOMENT_OO] + 1,
        sums[MOMENT_IO],
    };
}

/* Gauss-Jordan elimination. The damping holds still an edge that nothing in the picture fixes. */
static void solve(float equations[EDGES][EDGES + 1], float moves[EDGES])
{
    for (size_t row = 0; row < EDGES; row++)
        equations[row][row] += 0.1F;
    for (size_t pivot = 0; pivot < EDGES; pivot++)
        for (size_t row = 0; row < EDGES; row++) {
            const float times = row == pivot ? 0 : equations[row][pivot] / equations[pivot][pivot];
            for (size_t column = 0; column <= EDGES; column++)
                equations[row][column] -= times * equations[pivot][column];
        }
    for (size_t row = 0; row < EDGES; row++)
        moves[row] = equations[row][EDGES] / equations[row][row];
}

/* Gives the furthest that an edge moved, in cells. */
static float take_step(const struct align_kernels *kernels, const struct overlay *overlay,
                       struct alignment *alignment)
{
    struct fit fit = fit_edges(kernels, overlay, alignment->gain);
    alignment->gain = sqrtf(fit.inner_squares / fit.outer_squares);
    alignment->placement.score = fit.products / sqrtf(fit.inner_squares * fit.outer_squares);

    float moves[EDGES], furthest = 0;
    solve(fit.equations, moves);
    moves[1] += moves[0];
    moves[3] += moves[2];
    struct window *window = &alignment->placement.window;
    const float sizes[] = {window->right - window->left, window->bottom - window->top};
    float *edges[EDGES] = {&window->left, &window->right, &window->top, &window->bottom};
    alignment->outside = 0;
    for (size_t i = 0; i < EDGES; i++) {
        const float cell = sizes[i / 2] / (float)overlay->side;
        const float wanted = *edges[i] + moves[i] * cell, allowed = fminf(fmaxf(wanted, 0), 1);
        alignment->outside = fmaxf(alignment->outside, fabsf(wanted - allowed));
        furthest = fmaxf(furthest, fabsf(allowed - *edges[i]) / cell);
        *edges[i] = allowed;
    }
    return furthest;
}

struct alignment alignment_refine(const struct area_table *outer, const struct area_table *inner,
                                  struct placement placement, size_t side, struct overlay *overlay)
{
    struct alignment alignment = {.placement = placement, .gain = 1};
    const struct window *window = &alignment.placement.window;
    overlay->side = side;
    overlay_set_inner(overlay, inner, placement.orientation);
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        overlay_set_outer(overlay, outer, *window);
        const float moved = take_step(outer->kernels, overlay, &alignment);
        if (!(window->right - window->left > SMALLEST_PART && window->bottom - window->top > SMALLEST_PART))
            return (struct alignment){.placement.window = WHOLE_WINDOW};
        if (moved < SETTLED || alignment.placement.score < HOPELESS * (float)size_min(round + 1, 3))
            break;
    }
    return alignment;
}
