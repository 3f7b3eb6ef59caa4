/* Histograms of colour and of Hessian shape, with soft bins, weighted by salience about its centroid. */
#include "descriptors/sdpf2/sdpf2.h"

#include "kernels/families/sdpf2.h"

#include <math.h>
#include <string.h>

enum {

    SIDE = SDPF2_GRID_SIDE,

    HUES = 18,
    TONES = 9,
    SHAPES = 5,
    SIZES = 4,
    FEATURE_ONE = 4096
};

#define PIXELS ((size_t)SQUARE_SIDE * SQUARE_SIDE)
#define CELLS ((size_t)SIDE * SIDE)

struct work {
    int16_t full[4 * PIXELS], half[4 * 4 * CELLS], grid[4 * CELLS], smoothed[PIXELS], axes[3 * PIXELS];
    int16_t bins[HUES * 4 * CELLS], tones[12 * CELLS], weight[CELLS], fine_weight[4 * CELLS];
};
_Static_assert(sizeof(struct work) <= SDPF2_SCRATCH_SIZE, "the scratch space holds the planes");

static void find_weights(const struct sdpf2_kernels *run, const struct image *square, struct work *work)
{
    run->split(square->rgb, PIXELS, work->full);
    for (size_t c = 0; c < 4; c++) {
        run->halve(work->full + c * PIXELS, SQUARE_SIDE, work->half + c * 4 * CELLS);
        run->halve(work->half + c * 4 * CELLS, SQUARE_SIDE / 2, work->grid + c * CELLS);
    }
    run->hessian(work->half + 12 * CELLS, SQUARE_SIDE / 2, 1, work->axes);
    run->halve(work->axes, SQUARE_SIDE / 2, work->smoothed);
    int16_t *weight = work->weight;
    run->smooth(work->smoothed, SIDE, weight);
    int total = 0;
    for (size_t i = 0; i < CELLS; i++)
        total += weight[i] = (int16_t)sqrtf(15.0F * (float)weight[i]);
    double mass = 0, mean_x = 0, mean_y = 0, spread = 0;
    for (int y = 0, i = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++, i++) {
            weight[i] = (int16_t)fmax(weight[i] - (total >> 12), 1);
            mass += weight[i];
            mean_x += weight[i] * x;
            mean_y += weight[i] * y;
            spread += weight[i] * (x * x + y * y);
        }
    mean_x /= mass;
    mean_y /= mass;
    spread = 4.5 * (spread / mass - mean_x * mean_x - mean_y * mean_y);
    for (int y = 0, i = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++, i++) {
            const double far = 1 + ((x - mean_x) * (x - mean_x) + (y - mean_y) * (y - mean_y)) / spread;
            weight[i] = (int16_t)(weight[i] / (far * far * far) + 0.9);
        }
    for (size_t y = 0, i = 0; y < SQUARE_SIDE / 2; y++)
        for (size_t x = 0; x < SQUARE_SIDE / 2; x++)
            work->fine_weight[i++] = weight[y / 2 * SIDE + x / 2];
}

static int16_t *append_roots(const int32_t *sums, size_t count, int16_t *features)
{
    double total = 1;
    for (size_t i = 0; i < count; i++)
        total += sums[i];
    for (size_t i = 0; i < count; i++)
        *features++ = (int16_t)(FEATURE_ONE * sqrt(sums[i] / total));
    return features;
}

static int16_t *append_colours(const struct sdpf2_kernels *run, struct work *work, int mean,
                               int16_t *features)
{
    int32_t sums[HUES * TONES + 3];
    run->colour_axes(work->grid, CELLS, (int16_t)(mean * 5 / 4 + 1), work->axes);
    run->soft_bins(work->axes + CELLS, CELLS, 4, INT16_MAX, work->bins);
    run->soft_bins(work->axes + 2 * CELLS, CELLS, 3, INT16_MAX, work->bins + 4 * CELLS);
    for (size_t tone = 0; tone < 12; tone++) {
        run->multiply(work->bins + tone / 3 * CELLS, work->weight, CELLS, work->smoothed);
        run->multiply(work->bins + (4 + tone % 3) * CELLS, work->smoothed, CELLS, work->tones + tone * CELLS);
    }
    run->products(work->bins, 1, work->tones, 3, CELLS, sums);
    run->soft_bins(work->axes, CELLS, HUES, HUES * SDPF2_ONE, work->bins);
    run->products(work->bins, HUES, work->tones + 3 * CELLS, TONES, CELLS, sums + 3);
    return append_roots(sums, HUES * TONES + 3, features);
}

/* Appends two histograms: one weighted by salience, and one by the gradient. */
static int16_t *append_shapes(const struct sdpf2_kernels *run, struct work *work, const int16_t *luma,
                              size_t side, int noise, int16_t *features)
{
    run->smooth(luma, side, work->smoothed);
    run->hessian(work->smoothed, side, (int16_t)noise, work->axes);
    const size_t count = side == SIDE ? CELLS : 4 * CELLS, step = side * side / count;
    for (size_t plane = 0; step > 1 && plane < 3; plane++)
        for (size_t i = 0; i < count; i++)
            work->axes[plane * count + i] = work->axes[plane * PIXELS + i / 64 * 256 + i % 64 * 2];
    for (size_t i = 0; i < count; i++)
        work->axes[i] = (int16_t)(work->axes[i] / 17);
    int16_t *sizes = work->bins + SHAPES * count, *weighted = sizes + SIZES * count;
    run->soft_bins(work->axes + count, count, SHAPES, INT16_MAX, work->bins);
    run->soft_bins(work->axes + 2 * count, count, SIZES, INT16_MAX, sizes);
    const int16_t *weights[] = {side == SIDE ? work->weight : work->fine_weight, work->axes};
    for (size_t w = 0; w < 2; w++) {
        int32_t sums[SHAPES * SIZES];
        for (size_t s = 0; s < SIZES; s++)
            run->multiply(sizes + s * count, weights[w], count, weighted + s * count);
        run->products(work->bins, SHAPES, weighted, SIZES, count, sums);
        features = append_roots(sums, SHAPES * SIZES, features);
    }
    return features;
}

void sdpf2_features(const struct kernels *kernels, const struct image *square, void *scratch,
                    int16_t features[SDPF2_FEATURES])
{
    const struct sdpf2_kernels *run = kernels->sdpf2;
    struct work *work = scratch;
    find_weights(run, square, work);
    const int16_t *luma = work->grid + 3 * CELLS;
    double mass = 0, mean = 0, squares = 0;
    for (size_t i = 0; i < CELLS; i++) {
        mass += work->weight[i];
        mean += work->weight[i] * luma[i];
        squares += (double)work->weight[i] * luma[i] * luma[i];
    }
    mean /= mass;
    const int spread = (int)sqrt(squares / mass - mean * mean + 1) + 80;
    memset(features, 0, SDPF2_FEATURES * sizeof *features);
    features = append_colours(run, work, (int)mean, features);
    features = append_shapes(run, work, work->full + 3 * PIXELS, SQUARE_SIDE, spread / 9, features);
    features = append_shapes(run, work, work->half + 12 * CELLS, SQUARE_SIDE / 2, spread / 6, features);
    append_shapes(run, work, luma, SIDE, spread / 4, features);
}

void sdpf2_salience(const struct image *square, void *scratch, uint8_t map[SDPF2_GRID_SIDE * SDPF2_GRID_SIDE])
{
    struct work *work = scratch;
    find_weights(kernels_get()->sdpf2, square, work);
    for (size_t i = 0; i < CELLS; i++)
        map[i] = (uint8_t)work->weight[i];
}
