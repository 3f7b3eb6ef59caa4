/*
 * Registering two pictures at full size. Previews give a first guess. Gauss-Newton steps (Lucas and Kanade,
 * 1981) on scattered patches then improve a shift and a stretch along each axis, on ever finer grids.
 */
#include "align/align.h"

#include "base/memory.h"

#include <math.h>

enum {
    PREVIEW_SIZE = PREVIEW_SIDE * PREVIEW_SIDE,
    PATCHES = 12, /* along each axis */
    COARSEST_CELLS = 96,
    MOST_ROUNDS = 6
};

#define CONVERGED 0.03 /* cells */

stipple_status preview_make(const struct plane *luma, struct preview *preview, stipple_error *error)
{
    float cells[PREVIEW_SIZE];
    const struct axis_map maps[] = {{(double)luma->size[0] / PREVIEW_SIDE, 0},
                                    {(double)luma->size[1] / PREVIEW_SIDE, 0}};
    TRY(plane_average(luma, maps, (const uint32_t[]){PREVIEW_SIDE, PREVIEW_SIDE}, cells, error));
    for (size_t i = 0; i < PREVIEW_SIZE; i++)
        preview->levels[i] = (uint8_t)(cells[i] + 0.5F);
    preview->aspect = (float)luma->size[0] / (float)luma->size[1];
    return STIPPLE_OK;
}

uint32_t preview_distance(const struct preview *a, const struct preview *b)
{
    int32_t squares = 0;
    for (size_t i = 0; i < PREVIEW_SIZE; i++) {
        const int32_t beyond_noise = abs(a->levels[i] - b->levels[i]) - 1;
        squares += beyond_noise > 0 ? beyond_noise * beyond_noise : 0;
    }
    return (uint32_t)squares;
}

struct preview_search {
    float sums[2][(PREVIEW_SIDE + 1) * (PREVIEW_SIDE + 1)];
    struct area_table tables[2];
    struct sketch sketches[2];
    struct prepared_sketch prepared[2];
    struct overlay overlay;
};

static void keep_better(struct placement placement, size_t inner, struct preview_placement *best)
{
    const struct window *window = &placement.window;
    if (placement.score > best->score)
        *best = (struct preview_placement){
            inner,
            placement.orientation,
            {{window->right - window->left, window->left}, {window->bottom - window->top, window->top}},
            placement.score};
}

static void search_parts(struct preview_search *search, struct placement whole,
                         struct preview_placement *best)
{
    sketch_prepare(&search->sketches[0], &search->prepared[0]);
    for (size_t inner = 0; inner < 2; inner++) {
        struct placement starts[] = {placement_of_part(&search->prepared[!inner], &search->prepared[inner]),
                                     inner ? whole
                                           : placement_of_whole(&search->sketches[1], search->prepared)};
        for (struct placement *start = starts; start < starts + COUNT_OF(starts); start++) {
            for (size_t side = 24; side <= 40 && start->score > 0; side += 16)
                *start = align_window(&search->tables[!inner], &search->tables[inner], *start, side,
                                      &search->overlay)
                             .placement;
            keep_better(*start, inner, best);
        }
    }
}

stipple_status align_previews(const struct preview *previews[2], bool may_be_part,
                              struct preview_placement *place, stipple_error *error)
{
    struct preview_search *search = malloc(sizeof *search);
    if (!search)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < 2; i++) {
        search->tables[i] = grid_sum_areas(previews[i]->levels, PREVIEW_SIDE, PREVIEW_SIDE, search->sums[i]);
        sketch_make(&search->tables[i], PREVIEW_SIDE, PREVIEW_SIDE, &search->sketches[i]);
        search->sketches[i].aspect = previews[i]->aspect;
    }
    sketch_prepare(&search->sketches[1], &search->prepared[1]);
    const struct placement whole = placement_of_whole(&search->sketches[0], &search->prepared[1]);
    *place = (struct preview_placement){.inner = 1, .window = {{1, 0}, {1, 0}}};
    if (may_be_part)
        search_parts(search, whole, place);
    else
        keep_better(whole, 1, place);
    free(search);
    return STIPPLE_OK;
}

struct interval axis_map_overlap(struct axis_map map, uint32_t size, uint32_t other_size)
{
    const struct axis_map back = axis_map_inverse(map);
    return (struct interval){fmax(axis_map_apply(back, 0), 0), fmin(axis_map_apply(back, other_size), size)};
}

/* The normal equations of a shift and a stretch, with the right-hand side as the last column. */
struct axis_fit {
    double equations[2][3];
};

/* `places` run from -1 to 1. A patch that differs by more than a shift explains counts less. */
static void add_patch(const float *own, const float *other, const double places[2], struct axis_fit fits[2])
{
    static const size_t neighbours[] = {BLOCK_SIDE, 1};
    double mean = 0, slopes[2] = {0}, products[2] = {0}, squares = 0;
    for (size_t i = 0; i < BLOCK_SIZE; i++)
        mean += (double)(own[i] - other[i]) / BLOCK_SIZE;
    for (size_t x = 1; x + 1 < BLOCK_SIDE; x++)
        for (size_t i = x * BLOCK_SIDE + 1; i + 1 < (x + 1) * BLOCK_SIDE; i++) {
            const double difference = own[i] - other[i] - mean;
            squares += difference * difference;
            for (size_t axis = 0; axis < 2; axis++) {
                const size_t next = i + neighbours[axis], last = i - neighbours[axis];
                const double slope = (own[next] - own[last] + other[next] - other[last]) / 4.0;
                slopes[axis] += slope * slope;
                products[axis] += slope * difference;
            }
        }
    const double weight = 1 / (BLOCK_SIZE + 0.1 * (slopes[0] + slopes[1]) + squares);
    for (size_t axis = 0; axis < 2; axis++)
        for (size_t row = 0; row < 2; row++) {
            const double times = row ? weight * places[axis] : weight;
            fits[axis].equations[row][0] += times * slopes[axis];
            fits[axis].equations[row][1] += times * slopes[axis] * places[axis];
            fits[axis].equations[row][2] += times * products[axis];
        }
}

struct refinement {
    const struct plane *planes[2];
    struct axis_map *maps;
    struct resampler resamplers[2];
};

/* Spreads patches of cells that are `pitch` pixels across over what the pictures share. */
static stipple_status spread_patches(struct refinement *refinement, double pitch, int32_t starts[2][PATCHES],
                                     bool *overlaps, stipple_error *error)
{
    struct block_axis blocks[2];
    struct axis_map own[2], other[2];
    for (size_t axis = 0; axis < 2; axis++) {
        const struct axis_map map = refinement->maps[axis];
        const uint32_t size = refinement->planes[0]->size[axis];
        const struct interval shared = axis_map_overlap(map, size, refinement->planes[1]->size[axis]);
        const double first = shared.from / pitch + 2, room = shared.to / pitch - 2 - BLOCK_SIDE - first;
        *overlaps = map.scale > 0 && room > 0;
        if (!*overlaps)
            return STIPPLE_OK;
        for (size_t i = 0; i < PATCHES; i++)
            starts[axis][i] = (int32_t)(first + room * (double)i / (PATCHES - 1));
        blocks[axis] = (struct block_axis){starts[axis], 0, PATCHES, (uint32_t)(size / pitch)};
        own[axis] = (struct axis_map){pitch, 0};
        other[axis] = (struct axis_map){pitch * map.scale, map.offset};
    }
    const enum resample_filter filter = pitch > 1 ? FILTER_TRIANGLE : FILTER_LANCZOS;
    TRY(resampler_start(&refinement->resamplers[0], refinement->planes[0], own, blocks, filter, error));
    return resampler_start(&refinement->resamplers[1], refinement->planes[1], other, blocks, filter, error);
}

/* Gives the furthest that a place moved, in cells. */
static stipple_status take_step(struct refinement *refinement, double pitch, double *moved,
                                stipple_error *error)
{
    int32_t starts[2][PATCHES];
    bool overlaps;
    *moved = 0;
    TRY(spread_patches(refinement, pitch, starts, &overlaps, error));
    const uint32_t *size = refinement->planes[0]->size;
    /* The damping keeps a parameter at rest if the picture does not constrain it. */
    struct axis_fit fits[2] = {{{{0.05, 0, 0}, {0, 0.05, 0}}}, {{{0.05, 0, 0}, {0, 0.05, 0}}}};
    for (size_t y = 0; overlaps && y < PATCHES; y++) {
        float own[PATCHES * BLOCK_SIZE], other[PATCHES * BLOCK_SIZE];
        resampler_read_row(&refinement->resamplers[0], y, own);
        resampler_read_row(&refinement->resamplers[1], y, other);
        for (size_t x = 0; x < PATCHES; x++)
            add_patch(own + x * BLOCK_SIZE, other + x * BLOCK_SIZE,
                      (const double[]){(2 * starts[0][x] + BLOCK_SIDE) * pitch / size[0] - 1,
                                       (2 * starts[1][y] + BLOCK_SIDE) * pitch / size[1] - 1},
                      fits);
    }
    for (size_t axis = 0; axis < 2; axis++) {
        const double *upper = fits[axis].equations[0], *lower = fits[axis].equations[1];
        /* Slopes from neighbours understate fine detail, so a whole step would overshoot. */
        const double per = 0.8 / (upper[0] * lower[1] - upper[1] * lower[0]);
        const double shift = per * (upper[2] * lower[1] - upper[1] * lower[2]);
        const double stretch = per * (upper[0] * lower[2] - upper[2] * lower[0]);
        struct axis_map *map = &refinement->maps[axis];
        if (fabs(shift) + fabs(stretch) > BLOCK_SIDE)
            continue;
        map->offset += map->scale * pitch * (shift - stretch);
        map->scale *= 1 + 2 * pitch * stretch / size[axis];
        *moved = fmax(*moved, fabs(shift) + fabs(stretch));
    }
    return STIPPLE_OK;
}

stipple_status align_planes(const struct plane *from, const struct plane *to, struct axis_map maps[2],
                            stipple_error *error)
{
    struct refinement refinement = {.planes = {from, to}, .maps = maps};
    stipple_status status = STIPPLE_OK;
    size_t pitch = size_max(size_max(from->size[0], from->size[1]) / COARSEST_CELLS, 1);
    for (; status == STIPPLE_OK && pitch > 0; pitch = pitch == 2 ? 1 : pitch / 3) {
        double moved = 1;
        for (size_t round = 0; status == STIPPLE_OK && round < MOST_ROUNDS; round++)
            if (moved > (pitch > 1 ? 4 * CONVERGED : CONVERGED))
                status = take_step(&refinement, (double)pitch, &moved, error);
    }
    resampler_release(&refinement.resamplers[0]);
    resampler_release(&refinement.resamplers[1]);

    /* A crop, or a border, that was not resized moves whole pixels. */
    for (size_t axis = 0; axis < 2; axis++) {
        const double size = from->size[axis], shift = axis_map_apply(maps[axis], size / 2) - size / 2;
        if (fabs(maps[axis].scale - 1) * size < 0.6 && fabs(shift - round(shift)) < 0.3)
            maps[axis] = (struct axis_map){1, round(shift)};
    }
    return status;
}
