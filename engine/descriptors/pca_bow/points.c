/*
 * Difference-of-Gaussians points: D. Lowe, "Distinctive image features from scale-invariant keypoints", IJCV
 * 60, 2004. A point is an extreme among its 26 neighbours in place and scale that is neither faint nor on an
 * edge.
 *
 * Departures: Gaussians are repeated binomial filters, which are exact in integers, two scales to an octave;
 * and points are not refined between pixels.
 */
#include "descriptors/pca_bow/pca_bow.h"

#include <stdbool.h>
#include <string.h>

enum {
    SMALLEST_SIDE = 16,
    FAINTEST = PCA_GREY_UNIT / 2,
    EDGE_RATIO = 10 /* of the two principal curvatures */
};

/* An octave's Gaussians have variances of 1/2, 1, 2, 4 and 8. These lie midway from 1 to 2 and from 2 to 4.
 */
static const int32_t scales[PCA_DIFFERENCES - 2] = {304, 431};

/* Leaves the next octave's first Gaussian in scratch->blurred. */
static void subtract_gaussians(const struct pca_kernels *kernels, struct pca_scratch *scratch, size_t side)
{
    for (size_t level = 0; level < PCA_DIFFERENCES; level++) {
        int16_t *difference = scratch->differences[level];
        if (level == 2)
            kernels->halve(scratch->blurred, side, scratch->next_octave);
        memcpy(difference, scratch->blurred, side * side * sizeof *difference);
        for (int pass = 0; pass < 1 << level; pass++)
            kernels->blur(scratch->blurred, side);
        for (size_t i = 0; i < side * side; i++)
            difference[i] = (int16_t)(difference[i] - scratch->blurred[i]);
    }
    memcpy(scratch->blurred, scratch->next_octave, side * side / 4 * sizeof *scratch->blurred);
}

static bool is_on_edge(const int16_t *at, ptrdiff_t side)
{
    const int64_t xx = at[-1] + at[1] - 2 * *at, yy = at[-side] + at[side] - 2 * *at;
    const int64_t four_xy = at[side + 1] - at[side - 1] - at[1 - side] + at[-1 - side];
    return (xx + yy) * (xx + yy) * 16 * EDGE_RATIO >=
           (16 * xx * yy - four_xy * four_xy) * (EDGE_RATIO + 1) * (EDGE_RATIO + 1);
}

/* Adds the marked points to the `count` that there are, and gives the new count. */
static size_t add_points(struct pca_scratch *scratch, size_t level, int32_t side, size_t count)
{
    const int32_t step = SQUARE_SIDE / side;
    const uint8_t *mark = scratch->marks + side, *end = scratch->marks + side * (side - 1);
    for (; count < PCA_MOST_PATCHES && (mark = memchr(mark, 1, (size_t)(end - mark))); mark++) {
        const int32_t at = (int32_t)(mark - scratch->marks), x = at % side, y = at / side;
        if (x > 0 && x < side - 1 && !is_on_edge(scratch->differences[level] + at, side))
            scratch->points[count++] =
                (struct pca_point){(x * 256 + 128) * step, (y * 256 + 128) * step, scales[level - 1] * step};
    }
    return count;
}

size_t pca_find_points(struct pca_scratch *scratch)
{
    const struct pca_kernels *kernels = kernels_get()->pca;
    memcpy(scratch->blurred, scratch->pyramid, sizeof scratch->blurred);
    kernels->blur(scratch->blurred, SQUARE_SIDE);
    size_t count = 0;
    for (size_t side = SQUARE_SIDE; side >= SMALLEST_SIDE; side /= 2) {
        subtract_gaussians(kernels, scratch, side);
        for (size_t level = 1; level + 1 < PCA_DIFFERENCES; level++) {
            const int16_t *const planes[] = {scratch->differences[level - 1], scratch->differences[level],
                                             scratch->differences[level + 1]};
            kernels->mark_extremes(planes, side, FAINTEST, scratch->marks);
            count = add_points(scratch, level, (int32_t)side, count);
        }
    }
    return count;
}
