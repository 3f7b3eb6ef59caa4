/*
 * Template matching on the directions of gradients, which no change of tone alters.
 *
 * A pattern is the 8 x 8 gradients between 9 x 9 cells, each scaled to g / (|g| + c), and two are compared by
 * their cosine (Steger, 2001). The inner picture's pattern is tried at every half cell of the outer one, at
 * several sizes and in each orientation.
 */
#include "search/placement.h"

#include "base/memory.h"
#include "kernels/families/vector.h"

#include <math.h>
#include <string.h>

enum {
    PATTERN_SIDE = 8,
    PATTERN_SIZE = 2 * PATTERN_SIDE * PATTERN_SIDE,
    CELLS = PATTERN_SIDE + 1,
    STEPS = 2 * CELLS, /* half cells across a window */
    MOST_STEPS = 36,   /* across the outer picture, so a part is at least half as wide and half as high */
    FLIPS = 4
};

#define FAINT_GRADIENT 6.0F
#define SIZE_RATIO 1.11F

struct pattern {
    int8_t values[PATTERN_SIZE];
};

void sketch_draw(const struct area_table *picture, struct sketch *sketch)
{
    float grid[COUNT_OF(sketch->levels)];
    grid_sample(picture, WHOLE_WINDOW, SKETCH_SIDE, SKETCH_SIDE, grid);
    for (size_t i = 0; i < COUNT_OF(grid); i++)
        sketch->levels[i] = (uint8_t)(grid[i] + 0.5F);
    sketch->shape = (float)picture->width / (float)picture->height;
}

struct sketch_table {
    struct area_table areas;
    float sums[(SKETCH_SIDE + 1) * (SKETCH_SIDE + 1)];
};

static void sum_sketch(const struct sketch *sketch, struct sketch_table *table)
{
    table->areas = (struct area_table){SKETCH_SIDE, SKETCH_SIDE, table->sums};
    grid_sum_areas(&table->areas, sketch->levels);
}

/* The gradients between a row of cells and the next, as pairs of bytes. */
static void find_gradients(const float *upper, const float *lower, size_t count, int8_t *gradients)
{
    for (size_t x = 0; x < count; x++) {
        const float falling = lower[x + 1] - upper[x], rising = upper[x + 1] - lower[x];
        const float scale = 127 / (sqrtf(falling * falling + rising * rising) + FAINT_GRADIENT);
        gradients[2 * x] = (int8_t)(falling * scale);
        gradients[2 * x + 1] = (int8_t)(rising * scale);
    }
}

static void find_patterns(const struct sketch *sketch, unsigned count, struct pattern *patterns)
{
    struct sketch_table table;
    float cells[CELLS * CELLS], oriented[CELLS * CELLS];
    sum_sketch(sketch, &table);
    grid_sample(&table.areas, WHOLE_WINDOW, CELLS, CELLS, cells);
    for (unsigned orientation = 0; orientation < count; orientation++) {
        grid_orient(cells, CELLS, orientation, oriented);
        for (size_t y = 0; y < PATTERN_SIDE; y++)
            find_gradients(oriented + y * CELLS, oriented + (y + 1) * CELLS, PATTERN_SIDE,
                           patterns[orientation].values + y * 2 * PATTERN_SIDE);
    }
}

static float length_of(const struct pattern *pattern)
{
    int32_t squares = 1;
    for (size_t i = 0; i < PATTERN_SIZE; i++)
        squares += pattern->values[i] * pattern->values[i];
    return sqrtf((float)squares);
}

struct placement placement_of_whole(const struct sketch *outer, const struct sketch *inner)
{
    struct pattern whole, oriented[ORIENTATION_COUNT];
    int32_t dots[ORIENTATION_COUNT];
    find_patterns(outer, 1, &whole);
    find_patterns(inner, ORIENTATION_COUNT, oriented);
    kernels_get()->vector->dots(whole.values, 1, (const int8_t *)oriented, ORIENTATION_COUNT, PATTERN_SIZE,
                                dots);
    unsigned best = 0;
    for (unsigned orientation = 1; orientation < ORIENTATION_COUNT; orientation++)
        if (dots[orientation] > dots[best])
            best = orientation;
    return (struct placement){WHOLE_WINDOW, best,
                              (float)dots[best] / (length_of(&whole) * length_of(oriented))};
}

struct part_search {
    const struct vector_kernels *kernels;
    struct sketch_table outer;
    struct pattern inner[ORIENTATION_COUNT];
    struct placement best; /* its score is not yet divided by the length of the inner pattern */

    /* At every half cell: [row][whether the column is odd][half the column, twice]. */
    int8_t gradients[MOST_STEPS][2][MOST_STEPS];
};

static void find_all_gradients(struct part_search *search, size_t columns, size_t rows)
{
    float steps[MOST_STEPS * MOST_STEPS], cells[MOST_STEPS][2][MOST_STEPS / 2];
    grid_sample(&search->outer.areas, WHOLE_WINDOW, columns, rows, steps);
    for (size_t y = 0; y + 1 < rows; y++) {
        const float *upper = steps + y * columns, *lower = upper + columns;
        for (size_t x = 0; x + 1 < columns; x++)
            cells[y][x % 2][x / 2] = (upper[x] + upper[x + 1] + lower[x] + lower[x + 1]) * 0.25F;
    }
    for (size_t y = 0; y + 3 < rows; y++)
        for (size_t odd = 0; odd < 2; odd++)
            find_gradients(cells[y][odd], cells[y + 2][odd], (columns - odd) / 2 - 1,
                           search->gradients[y][odd]);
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
            for (size_t y = 0; y < PATTERN_SIDE; y++)
                memcpy(windows[left].values + y * 2 * PATTERN_SIDE,
                       search->gradients[top + 2 * y][left % 2] + left / 2 * 2, 2 * (size_t)PATTERN_SIDE);
        search->kernels->dots((const int8_t *)windows, count, (const int8_t *)(search->inner + swap), FLIPS,
                              PATTERN_SIZE, dots);
        for (size_t left = 0; left < count; left++) {
            const int32_t *flipped = dots + left * FLIPS;
            unsigned flip = 0;
            for (unsigned other = 1; other < FLIPS; other++)
                flip = flipped[other] > flipped[flip] ? other : flip;
            const float score = (float)flipped[flip] / length_of(&windows[left]);
            if (score > search->best.score)
                search->best =
                    (struct placement){{(float)left / (float)columns, (float)(left + STEPS) / (float)columns,
                                        (float)top / (float)rows, (float)(top + STEPS) / (float)rows},
                                       swap + flip,
                                       score};
        }
    }
}

struct placement placement_of_part(const struct sketch *outer, const struct sketch *inner)
{
    struct part_search search = {.kernels = kernels_get()->vector, .best.window = WHOLE_WINDOW};
    sum_sketch(outer, &search.outer);
    find_patterns(inner, ORIENTATION_COUNT, search.inner);
    for (unsigned swap = 0; swap <= SWAP_AXES; swap += SWAP_AXES) {
        const float wider = swap ? outer->shape * inner->shape : outer->shape / inner->shape;
        float columns = STEPS * fmaxf(wider, 1), rows = STEPS * fmaxf(1 / wider, 1);
        while (fmaxf(columns, rows) < MOST_STEPS + 0.5F && columns * rows < 3 * STEPS * STEPS) {
            try_size(&search, (size_t)(columns + 0.5F), (size_t)(rows + 0.5F), swap);
            columns *= SIZE_RATIO;
            rows *= SIZE_RATIO;
        }
    }
    search.best.score /= length_of(search.inner);
    return search.best;
}
