/*
 * Template matching on the directions of gradients, which no change of tone alters.
 *
 * A pattern is the 8 x 8 gradients between 9 x 9 cells, each scaled to g / (|g| + c), and two are compared by
 * their cosine (Steger, 2001). The inner picture's pattern is tried at every half cell of the outer one, at
 * several sizes and in each orientation.
 */
#include "align/placement.h"

#include "base/memory.h"
#include "kernels/families/vector.h"

#include <math.h>
#include <string.h>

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

void sketch_draw(const struct area_table *picture, float width, float height, struct sketch *sketch)
{
    const struct window window = {0, width / (float)picture->width, 0, height / (float)picture->height};
    float grid[COUNT_OF(sketch->levels)];
    grid_sample(picture, window, SKETCH_SIDE, SKETCH_SIDE, grid);
    for (size_t i = 0; i < COUNT_OF(grid); i++)
        sketch->levels[i] = (uint8_t)(grid[i] + 0.5F);
    sketch->shape = width / height;
    find_patterns(picture, window, 1, &sketch->pattern);
}

void sketch_study(const struct sketch *sketch, struct study *study)
{
    study->shape = sketch->shape;
    study->areas = grid_sum_areas(sketch->levels, SKETCH_SIDE, SKETCH_SIDE, study->sums);
    find_patterns(&study->areas, WHOLE_WINDOW, ORIENTATION_COUNT, study->patterns);
}

static float length_of(const struct pattern *pattern)
{
    int32_t squares = 1;
    for (size_t i = 0; i < PATTERN_SIZE; i++)
        squares += pattern->values[i] * pattern->values[i];
    return sqrtf((float)squares);
}

struct placement placement_of_whole(const struct sketch *outer, const struct study *inner)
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

    /* Even and odd columns lie apart, so that a pattern's row is one run. Rows wrap, into values never used.
     */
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

struct placement placement_of_part(const struct study *outer, const struct study *inner)
{
    const float length = length_of(inner->patterns);
    struct part_search search = {.kernels = kernels_get()->vector,
                                 .outer = &outer->areas,
                                 .inner = inner->patterns,
                                 .faintest = 0.8F * length,
                                 .best = {WHOLE_WINDOW, 0, LEAST_PART_SCORE * length}};
    for (unsigned swap = 0; swap <= SWAP_AXES; swap += SWAP_AXES) {
        const float wider = swap ? outer->shape * inner->shape : outer->shape / inner->shape;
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
