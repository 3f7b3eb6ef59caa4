/*
 * sdpf, the salient dither pattern feature: R. Bandara, L. Ranathunga and N. A. Abdullah, "Nature inspired
 * dimensional reduction technique for fast and invariant visual feature extraction", IJATCSE 8(3), 2019.
 *
 * The picture is dithered to eight colours and cut into 2x2 patterns. With d the number of sorted colours in
 * which two patterns differ, a pattern is salient where |Lxx Lyy - Lxy^2| passes a threshold T and is a local
 * maximum:
 *
 *     Lxx, Lyy   d to the two neighbours in the row, and in the column, summed
 *     Lxy        a quarter of the four d along the sides of the square of corner neighbours
 *     T          the eight d around the ring of neighbours, summed
 *
 * The colours of those patterns vote into 4 rings x 8 sectors x 8 colours about their centroid.
 *
 * Departures: the dither works in linear light, and scans every row from the left; maxima are taken among 3x3
 * patterns, not 5x5; and the histogram is square-rooted. docs/papers.md gives the reasons.
 */
#include "descriptors/sdpf/sdpf.h"

#include <string.h>

_Static_assert(DITHER_SIDE == SQUARE_SIDE && 2 * SDPF_SIDE == SQUARE_SIDE,
               "the kernels fix the square's side");

static void describe(const struct image *square, const void *learnt, void *scratch, int8_t *vector)
{
    (void)learnt;
    const struct kernels *kernels = kernels_get();
    struct sdpf_stages *stages = scratch;

    kernels->sdpf_dither->dither(square->rgb, &sdpf_dither_shares, stages->colours);
    kernels->sdpf->sort_patterns(stages->colours, &stages->patterns);
    kernels->sdpf->hessian(&stages->patterns, &stages->dissimilarities, stages->strengths);
    const size_t count = kernels->sdpf->suppress(stages->strengths, stages->places);
    stages->frame = sdpf_find_frame(stages->places, count);
    sdpf_count_votes(&stages->frame, stages->places, &stages->patterns, stages->counts);

    if (count > 0)
        kernels->sdpf->root_shares(stages->counts, SDPF_LENGTH, (uint32_t)(4 * count), DESCRIPTOR_SCALE,
                                   vector);
    else
        memset(vector, 0, SDPF_LENGTH);
}

const struct descriptor sdpf_descriptor = {
    .name = "sdpf",
    .version = 1,
    .length = SDPF_LENGTH,
    .scratch_size = sizeof(struct sdpf_stages),
    .describe = describe,
};
