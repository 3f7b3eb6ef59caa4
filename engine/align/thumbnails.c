/*
 * Registering two thumbnails: sampling grids from a summed-area table, a rough placement from sketches, and
 * then an exact alignment.
 */
#include "align/align.h"

#include "base/memory.h"
#include "kernels/families/vector.h"

#include <math.h>
#include <string.h>

struct area_table grid_sum_areas(const uint8_t *levels, size_t width, size_t height, float *sums)
{
    const struct area_table table = {width, height, sums, kernels_get()->align};
    table.kernels->sum_areas(levels, width, height, sums);
    return table;
}

/* Gives the size of a cell. */
static float cut_evenly(float from, float to, size_t size, size_t cells, struct cuts *cuts)
{
    const float first = from * (float)size, step = (to * (float)size - first) / (float)cells;
    const int32_t last = (int32_t)size - 1;
    cuts->cells = cells;
    for (int32_t i = 0; i <= (int32_t)cells; i++) {
        const float place = first + (float)i * step;
        cuts->befores[i] = (int32_t)place < last ? (int32_t)place : last;
        cuts->parts[i] = place - (float)cuts->befores[i];
    }
    return step;
}

void grid_sample(const struct area_table *table, struct window window, size_t columns, size_t rows,
                 float *grid)
{
    struct cuts across, down;
    const float area = cut_evenly(window.left, window.right, table->width, columns, &across) *
                       cut_evenly(window.top, window.bottom, table->height, rows, &down);
    table->kernels->sample(table->sums, table->width + 1, &across, &down, 1 / area, grid);
}

void grid_orient(const float *grid, size_t side, unsigned orientation, float *oriented)
{
    const size_t across = orientation & SWAP_AXES ? side : 1, down = orientation & SWAP_AXES ? 1 : side;
    for (size_t y = 0; y < side; y++) {
        const float *row = grid + (orientation & FLIP_DOWN ? side - 1 - y : y) * side;
        for (size_t x = 0; x < side; x++)
            oriented[y * down + x * across] = row[orientation & FLIP_ACROSS ? side - 1 - x : x];
    }
}

/*
 * Template matching on the directions of gradients, which no change of tone alters.
 *
 * A pattern is the 8 x 8 gradients between 9 x 9 cells, each scaled to g / (|g| + c), and two are compared by
 * their cosine (Steger, 2001). The inner picture's pattern is tried at every half cell of the outer one, at
 * several sizes and in each orientation.
 */

enum {
    PATTERN_ROW = 2 * PATTERN_SIDE,
    CELLS = PATTERN_SIDE + 1,
    STEPS = 2 * CELLS, /* half cells across a window */
    MOST_STEPS = 36,   /* across the outer picture, so a part is at least half as wide and half as high */
    FLIPS = 4
};

#define SIZE_RATIO 1.11F
#define LEAST_PART_SCORE 0.7F /* the best of thousands of windows reaches less by chance */

static inline void take_pattern(const int8_t *gradients, size_t stride, struct pattern *pattern)
{
    for (size_t y = 0; y < PATTERN_SIDE; y++)
        memcpy(pattern->values + y * PATTERN_ROW, gradients + 2 * y * stride, PATTERN_ROW);
}

static void find_patterns(const struct area_table *picture, struct window window, unsigned count,
                          struct pattern *patterns)
{
    float cells[CELLS * CELLS], oriented[CELLS * CELLS + 1] = {0};
    int8_t gradients[2 * CELLS * PATTERN_SIDE];
    grid_sample(picture, window, CELLS, CELLS, cells);
    for (unsigned orientation = 0; orientation < count; orientation++) {
        grid_orient(cells, CELLS, orientation, oriented);
        picture->kernels->find_gradients(oriented, CELLS, CELLS * (size_t)PATTERN_SIDE, gradients);
        take_pattern(gradients, CELLS, &patterns[orientation]);
    }
}

void sketch_make(const struct area_table *picture, float width, float height, struct sketch *sketch)
{
    const struct window window = {0, width / (float)picture->width, 0, height / (float)picture->height};
    float grid[COUNT_OF(sketch->levels)];
    grid_sample(picture, window, SKETCH_SIDE, SKETCH_SIDE, grid);
    for (size_t i = 0; i < COUNT_OF(grid); i++)
        sketch->levels[i] = (uint8_t)(grid[i] + 0.5F);
    sketch->aspect = width / height;
    find_patterns(picture, window, 1, &sketch->pattern);
}

void sketch_prepare(const struct sketch *sketch, struct prepared_sketch *prepared)
{
    prepared->aspect = sketch->aspect;
    prepared->areas = grid_sum_areas(sketch->levels, SKETCH_SIDE, SKETCH_SIDE, prepared->sums);
    find_patterns(&prepared->areas, WHOLE_WINDOW, ORIENTATION_COUNT, prepared->patterns);
}

static float length_of(const struct pattern *pattern)
{
    int32_t squares = 1;
    for (size_t i = 0; i < PATTERN_SIZE; i++)
        squares += pattern->values[i] * pattern->values[i];
    return sqrtf((float)squares);
}

struct placement placement_of_whole(const struct sketch *outer, const struct prepared_sketch *inner)
{
    int32_t dots[ORIENTATION_COUNT];
    kernels_get()->vector->dots(outer->pattern.values, 1, (const int8_t *)inner->patterns, ORIENTATION_COUNT,
                                PATTERN_SIZE, dots);
    unsigned best = 0;
    for (unsigned orientation = 1; orientation < ORIENTATION_COUNT; orientation++)
        if (dots[orientation] > dots[best])
            best = orientation;
    return (struct placement){WHOLE_WINDOW, best,
                              (float)dots[best] / (length_of(&outer->pattern) * length_of(inner->patterns))};
}

struct part_search {
    const struct vector_kernels *kernels;
    const struct area_table *outer;
    const struct pattern *inner;
    float faintest;
    struct placement best; /* its score is not yet divided by the length of the inner pattern */

    /* Even and odd columns lie apart, so a pattern's row is one run. Rows wrap into unused values. */
    float steps[MOST_STEPS * (MOST_STEPS + 2)];
    float cells[2][MOST_STEPS * MOST_STEPS / 2];
    int8_t gradients[2][MOST_STEPS * MOST_STEPS];
};

/* `columns` is even. */
static void find_all_gradients(struct part_search *search, size_t columns, size_t rows)
{
    grid_sample(search->outer, WHOLE_WINDOW, columns, rows, search->steps);
    const size_t stride = columns / 2;
    const struct align_kernels *kernels = search->outer->kernels;
    kernels->average_fours(search->steps, columns, stride * rows, search->cells[0], search->cells[1]);
    for (size_t odd = 0; odd < 2; odd++)
        kernels->find_gradients(search->cells[odd], columns, stride * (rows - 3), search->gradients[odd]);
}

/* Tries every window of an outer picture that is cut into this many half cells. */
static void try_size(struct part_search *search, size_t columns, size_t rows, unsigned swap)
{
    find_all_gradients(search, columns, rows);
    const size_t count = columns - STEPS + 1;
    for (size_t top = 0; top + STEPS <= rows; top++) {
        struct pattern windows[MOST_STEPS - STEPS + 1];
        int32_t dots[COUNT_OF(windows) * FLIPS];
        for (size_t left = 0; left < count; left++)
            take_pattern(search->gradients[left % 2] + top * columns + left / 2 * 2, columns, &windows[left]);
        search->kernels->dots((const int8_t *)windows, count, (const int8_t *)(search->inner + swap), FLIPS,
                              PATTERN_SIZE, dots);
        for (size_t i = 0; i < count * FLIPS; i++) {
            /* A window that is much fainter than the pattern is no match, so most need no length. */
            if ((float)dots[i] <= search->best.score * search->faintest)
                continue;
            const size_t left = i / FLIPS;
            const float score = (float)dots[i] / fmaxf(length_of(&windows[left]), search->faintest);
            if (score > search->best.score)
                search->best =
                    (struct placement){{(float)left / (float)columns, (float)(left + STEPS) / (float)columns,
                                        (float)top / (float)rows, (float)(top + STEPS) / (float)rows},
                                       swap + (unsigned)(i % FLIPS),
                                       score};
        }
    }
}

struct placement placement_of_part(const struct prepared_sketch *outer, const struct prepared_sketch *inner)
{
    const float length = length_of(inner->patterns);
    struct part_search search = {.kernels = kernels_get()->vector,
                                 .outer = &outer->areas,
                                 .inner = inner->patterns,
                                 .faintest = 0.8F * length,
                                 .best = {WHOLE_WINDOW, 0, LEAST_PART_SCORE * length}};
    for (unsigned swap = 0; swap <= SWAP_AXES; swap += SWAP_AXES) {
        const float wider = swap ? outer->aspect * inner->aspect : outer->aspect / inner->aspect;
        float columns = STEPS * fmaxf(wider, 1), rows = STEPS * fmaxf(1 / wider, 1);
        while (fmaxf(columns, rows) < MOST_STEPS + 0.5F && columns * rows < 3 * STEPS * STEPS) {
            try_size(&search, 2 * (size_t)(columns / 2 + 0.5F), (size_t)(rows + 0.5F), swap);
            columns *= SIZE_RATIO;
            rows *= SIZE_RATIO;
        }
    }
    search.best.score = search.best.score > LEAST_PART_SCORE * length ? search.best.score / length : 0;
    return search.best;
}

/*
 * Gauss-Newton alignment (Lucas and Kanade, 1981) of a window's four edges, from a coarse grid to a fine one.
 *
 * It minimises the sum of w (inner - gain * outer)^2 over the pictures' detail. The weight w falls where they
 * differ by more than their common detail explains, so that a caption does not pull on the result.
 */

enum {
    EDGES = 4,
    MOST_ROUNDS = 6
};

#define CONVERGED 0.05F           /* cells; an edge that moves less has converged */
#define LEAST_SCORE_A_ROUND 0.25F /* a score below this, times the rounds so far, will not recover */
#define SMALLEST_PART 0.3F

void overlay_set_outer(struct overlay *overlay, const struct area_table *outer, struct window window)
{
    grid_sample(outer, window, overlay->side, overlay->side, overlay->outer);
    outer->kernels->find_detail(overlay->outer, overlay->side, overlay->scratch, overlay->outer_detail);
}

void overlay_set_inner(struct overlay *overlay, const struct area_table *inner, unsigned orientation)
{
    grid_sample(inner, WHOLE_WINDOW, overlay->side, overlay->side, overlay->scratch);
    grid_orient(overlay->scratch, overlay->side, orientation, overlay->inner);
    inner->kernels->find_detail(overlay->inner, overlay->side, overlay->scratch, overlay->inner_detail);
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

void equations_solve(float *rows, size_t count, float *unknowns)
{
    const size_t stride = count + 1;
    for (size_t row = 0; row < count; row++)
        rows[row * stride + row] += 0.1F;
    for (size_t pivot = 0; pivot < count; pivot++)
        for (size_t row = 0; row < count; row++) {
            const float times = row == pivot ? 0 : rows[row * stride + pivot] / rows[pivot * stride + pivot];
            for (size_t column = 0; column <= count; column++)
                rows[row * stride + column] -= times * rows[pivot * stride + column];
        }
    for (size_t row = 0; row < count; row++)
        unknowns[row] = rows[row * stride + count] / rows[row * stride + row];
}

/* Gives the furthest that an edge moved, in cells. */
static float take_step(const struct align_kernels *kernels, const struct overlay *overlay,
                       struct alignment *alignment)
{
    struct fit fit = fit_edges(kernels, overlay, alignment->gain);
    alignment->gain = sqrtf(fit.inner_squares / fit.outer_squares);
    alignment->placement.score = fit.products / sqrtf(fit.inner_squares * fit.outer_squares);

    float moves[EDGES], furthest = 0;
    equations_solve((float *)fit.equations, EDGES, moves);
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

struct alignment align_window(const struct area_table *outer, const struct area_table *inner,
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
        if (moved < CONVERGED ||
            alignment.placement.score < LEAST_SCORE_A_ROUND * (float)size_min(round + 1, 3))
            break;
    }
    return alignment;
}
