/* Chooses the patches of a picture, on a grid or at its points, and describes them. */
#include "descriptors/pca_bow/pca_bow.h"

#include "kernels/families/sdpf.h"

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

/* The pixel before a sample, and the sample's way to the next in 256ths. Beyond the plane, its edge repeats.
 */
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
