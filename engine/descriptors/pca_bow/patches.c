/* Chooses the patches of a picture, on a grid or at its points, and describes them. */
#include "descriptors/pca_bow/pca_bow.h"

#include "kernels/families/sdpf.h"

#include <stdbool.h>
#include <string.h>

enum {
    OCTAVES = 4,
    GRID_STEP = 4,
    FRAME_SCALES = 6, /* a point's frame reaches three times its scale on each side */

    /* Added to a patch's total, so that noise on a flat patch is not raised to the strength of an edge. */
    FAINT_VOTES = PCA_PATCH_SIDE * PCA_PATCH_SIDE * 16 * PCA_VOTE_UNIT
};

static int16_t *octave_plane(struct pca_scratch *scratch, unsigned octave)
{
    return scratch->pyramid + (PCA_AREA - (PCA_AREA >> 2 * octave)) * 4 / 3;
}

static void build_pyramid(const struct image *square, struct pca_scratch *scratch)
{
    const struct pca_kernels *kernels = kernels_get()->pca;
    kernels->grey(square->rgb, SQUARE_SIDE, scratch->pyramid);
    for (unsigned octave = 0; octave + 1 < OCTAVES; octave++)
        kernels->halve(octave_plane(scratch, octave), (size_t)SQUARE_SIDE >> octave,
                       octave_plane(scratch, octave + 1));
}

static void describe_patch(const struct kernels *kernels, const int16_t *corner, size_t side,
                           struct pca_patch *patch)
{
    uint16_t votes[PCA_PATCH_LENGTH];
    const uint32_t total = kernels->pca->vote(corner, side, votes);
    kernels->sdpf->root_shares(votes, PCA_PATCH_LENGTH, total + FAINT_VOTES, PCA_PATCH_SCALE, patch->values);
}

size_t pca_sample_dense(const struct image *square, struct pca_scratch *scratch)
{
    const struct kernels *kernels = kernels_get();
    build_pyramid(square, scratch);
    size_t count = 0;
    for (unsigned octave = 0; octave < OCTAVES; octave++) {
        const size_t side = (size_t)SQUARE_SIDE >> octave;
        for (size_t y = 0; y + PCA_PATCH_SIDE <= side; y += GRID_STEP)
            for (size_t x = 0; x + PCA_PATCH_SIDE <= side; x += GRID_STEP)
                describe_patch(kernels, octave_plane(scratch, octave) + y * side + x, side,
                               &scratch->patches[count++]);
    }
    return count;
}

/*
 * Difference-of-Gaussians points: D. Lowe, "Distinctive image features from scale-invariant keypoints", IJCV
 * 60, 2004. A point is an extreme among its 26 neighbours in place and scale that is neither faint nor on an
 * edge.
 *
 * Departures: Gaussians are repeated binomial filters, which are exact in integers, two scales to an octave;
 * and points are not refined between pixels.
 */

enum {
    SMALLEST_SIDE = 16,
    FAINTEST = PCA_GREY_UNIT / 2,
    EDGE_RATIO = 10 /* of the two principal curvatures */
};

/* An octave's Gaussians have variances 1/2, 1, 2, 4 and 8. These lie midway from 1 to 2, and 2 to 4. */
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

/* The pixel before a sample, and the sample's offset from it in 256ths. Edge pixels repeat outwards. */
struct tap {
    int32_t pixel;
    int32_t onward;
};

static void place_taps(int32_t centre, int32_t frame, unsigned octave, struct tap taps[PCA_PATCH_SIDE])
{
    const int32_t last = (SQUARE_SIDE >> octave) - 1;
    for (int32_t i = 0; i < PCA_PATCH_SIDE; i++) {
        int32_t place =
            (centre + frame * (2 * i + 1 - PCA_PATCH_SIDE) / (2 * PCA_PATCH_SIDE)) / (1 << octave) - 128;
        place = place < 0 ? 0 : place > 256 * last ? 256 * last : place;
        taps[i].pixel = place / 256 < last ? place / 256 : last - 1;
        taps[i].onward = place - 256 * taps[i].pixel;
    }
}

static int32_t blend(int32_t from, int32_t to, int32_t onward)
{
    return (from * (256 - onward) + to * onward + 128) >> 8;
}

/* Resamples a point's frame from the octave in which it is under two patches wide. */
static void cut_frame(struct pca_scratch *scratch, const struct pca_point *point, int16_t *patch)
{
    const int32_t frame = FRAME_SCALES * point->scale;
    unsigned octave = 0;
    while (octave + 1 < OCTAVES && frame >> octave >= 2 * PCA_PATCH_SIDE * 256)
        octave++;
    struct tap columns[PCA_PATCH_SIDE], rows[PCA_PATCH_SIDE];
    place_taps(point->x, frame, octave, columns);
    place_taps(point->y, frame, octave, rows);

    const int32_t side = SQUARE_SIDE >> octave;
    for (const struct tap *row = rows; row < rows + PCA_PATCH_SIDE; row++)
        for (const struct tap *column = columns; column < columns + PCA_PATCH_SIDE; column++) {
            const int16_t *at = octave_plane(scratch, octave) + row->pixel * side + column->pixel;
            *patch++ = (int16_t)blend(blend(at[0], at[1], column->onward),
                                      blend(at[side], at[side + 1], column->onward), row->onward);
        }
}

size_t pca_sample_points(const struct image *square, struct pca_scratch *scratch)
{
    const struct kernels *kernels = kernels_get();
    build_pyramid(square, scratch);
    const size_t count = pca_find_points(scratch);
    for (size_t i = 0; i < count; i++) {
        int16_t patch[PCA_PATCH_SIDE * PCA_PATCH_SIDE];
        cut_frame(scratch, &scratch->points[i], patch);
        describe_patch(kernels, patch, PCA_PATCH_SIDE, &scratch->patches[i]);
    }
    return count;
}
