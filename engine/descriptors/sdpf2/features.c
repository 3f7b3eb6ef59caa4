/* From a picture to the features of sdpf2. */
#include "descriptors/sdpf2/sdpf2.h"
#include "descriptors/sdpf2/tally.h"

enum {
    TRACE_OF_COLOUR = 16 /* a mean chroma of about three levels in 255, on a middle grey */
};

struct work {
    struct sdpf2_plane planes[TALLY_PLANES];
    struct sdpf2_maps maps;
};
_Static_assert(sizeof(struct work) <= SDPF2_SCRATCH_SIZE, "the scratch space holds the work");
_Static_assert(SDPF2_GRID_SIDE == SDPF2_SIDE, "the salience map is the grid");

static int16_t colourfulness(const struct sdpf2_maps *maps)
{
    int32_t mass = 0, chroma = 0;
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        mass += maps->weight.at[i];
        chroma += maps->weight.at[i] * maps->chroma.length.at[i];
    }
    const int32_t enough = mass * TRACE_OF_COLOUR;
    return (int16_t)(chroma >= enough ? SDPF2_ONE : chroma * SDPF2_ONE / enough);
}

void sdpf2_features(const struct kernels *kernels, const struct image *square, void *scratch,
                    struct sdpf2_features *features)
{
    struct work *work = scratch;
    sdpf2_measure(kernels->sdpf2, square, &work->maps);
    struct tally tally = {.run = kernels->sdpf2, .planes = work->planes, .features = features->values};
    sdpf2_tally_luma(&tally, &work->maps);
    sdpf2_tally_colour(&tally, &work->maps);
    features->colourfulness = colourfulness(&work->maps);
}

void sdpf2_salience(const struct image *square, void *scratch, uint8_t map[SDPF2_GRID_SIDE * SDPF2_GRID_SIDE])
{
    struct work *work = scratch;
    sdpf2_measure(kernels_get()->sdpf2, square, &work->maps);
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        map[i] = (uint8_t)work->maps.weight.at[i];
}
