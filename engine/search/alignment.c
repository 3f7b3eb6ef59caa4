/*
 * Gauss-Newton alignment (Lucas and Kanade, 1981) of a window's four edges, from a coarse grid to a fine one.
 *
 * It minimises the sum of w (inner - gain * outer)^2 over the pictures' detail. The weight w falls where they
 * differ by more than their common detail explains, so that a caption does not pull on the result.
 */
#include "search/alignment.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum {
    EDGES = 4,
    MOST_ROUNDS = 6
};

#define SETTLED 0.05F       /* cells; an edge that moves less has arrived */
#define MOST_OUTSIDE 0.004F /* of the outer picture */
#define SMALLEST_PART 0.3F
#define DETAIL_NOISE 1.0F /* squared levels */

static const struct {
    size_t side;
    float least_agreement;
} stages[] = {{20, 0.6F}, {48, 0.6F}};

void overlay_set_outer(struct overlay *overlay, const struct area_table *outer, struct window window)
{
    grid_sample(outer, window, overlay->side, overlay->side, overlay->outer);
    grid_find_detail(overlay->outer, overlay->side, overlay->spare, overlay->outer_detail);
}

void overlay_set_inner(struct overlay *overlay, const struct area_table *inner, unsigned orientation)
{
    grid_sample(inner, WHOLE_WINDOW, overlay->side, overlay->side, overlay->spare);
    grid_orient(overlay->spare, overlay->side, orientation, overlay->inner);
    grid_find_detail(overlay->inner, overlay->side, overlay->spare, overlay->inner_detail);
}

/* The normal equations, with the right-hand side as the last column, and what the next round needs. */
struct fit {
    float equations[EDGES][EDGES + 1];
    float inner_squares;
    float outer_squares;
    float products;
};

static void add_cell(const struct overlay *overlay, size_t x, size_t y, float gain, struct fit *fit)
{
    const size_t side = overlay->side;
    const float *inner = overlay->inner_detail + y * side + x, *outer = overlay->outer_detail + y * side + x;
    const float across = (inner[1] - inner[-1] + gain * (outer[1] - outer[-1])) * 0.25F;
    const float down = (inner[side] - *(inner - side) + gain * (outer[side] - *(outer - side))) * 0.25F;
    const float difference = *inner - gain * *outer;
    const float weight = 1 / (DETAIL_NOISE + across * across + down * down + 4 * difference * difference);
    const float rightward = ((float)x + 0.5F) / (float)side, downward = ((float)y + 0.5F) / (float)side;
    const float terms[EDGES + 1] = {across * (1 - rightward), across * rightward, down * (1 - downward),
                                    down * downward, difference};
    for (size_t row = 0; row < EDGES; row++)
        for (size_t column = 0; column <= EDGES; column++)
            fit->equations[row][column] += weight * terms[row] * terms[column];
    fit->inner_squares += weight * *inner * *inner;
    fit->outer_squares += weight * *outer * *outer;
    fit->products += weight * *inner * *outer;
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

struct progress {
    struct window window;
    float gain;
    float agreement;
    float outside;
};

/* Gives the furthest that an edge moved, in cells. */
static float take_step(const struct overlay *overlay, struct progress *progress)
{
    struct fit fit = {.inner_squares = 1, .outer_squares = 1};
    for (size_t y = 1; y + 1 < overlay->side; y++)
        for (size_t x = 1; x + 1 < overlay->side; x++)
            add_cell(overlay, x, y, progress->gain, &fit);
    progress->gain = sqrtf(fit.inner_squares / fit.outer_squares);
    progress->agreement = fit.products / sqrtf(fit.inner_squares * fit.outer_squares);

    float moves[EDGES], furthest = 0;
    solve(fit.equations, moves);
    struct window *window = &progress->window;
    const float sizes[] = {window->right - window->left, window->bottom - window->top};
    float *edges[EDGES] = {&window->left, &window->right, &window->top, &window->bottom};
    progress->outside = 0;
    for (size_t i = 0; i < EDGES; i++) {
        const float cell = sizes[i / 2] / (float)overlay->side;
        const float wanted = *edges[i] + moves[i] * cell, allowed = fminf(fmaxf(wanted, 0), 1);
        progress->outside = fmaxf(progress->outside, fabsf(wanted - allowed));
        furthest = fmaxf(furthest, fabsf(allowed - *edges[i]) / cell);
        *edges[i] = allowed;
    }
    return furthest;
}

bool alignment_refine(const struct area_table *outer, const struct area_table *inner, struct overlay *overlay,
                      struct placement *placement)
{
    struct progress progress = {.window = placement->window, .gain = 1};
    const struct window *window = &progress.window;
    for (size_t stage = 0; stage < COUNT_OF(stages); stage++) {
        overlay->side = stages[stage].side;
        overlay_set_inner(overlay, inner, placement->orientation);
        float moved = 1;
        for (size_t round = 0; round < MOST_ROUNDS && moved > SETTLED; round++) {
            overlay_set_outer(overlay, outer, *window);
            moved = take_step(overlay, &progress);
            if (window->right - window->left < SMALLEST_PART || window->bottom - window->top < SMALLEST_PART)
                return false;
        }
        if (progress.agreement < stages[stage].least_agreement)
            return false;
    }
    placement->window = *window;
    return progress.outside <= MOST_OUTSIDE;
}
