/* The loops of sdpf2. Casts keep each step within 16-bit lanes, so that compilers vectorise at full width. */
#include "kernels/families/sdpf2.h"

#include "kernels/families/sdpf2_cells.h"
#include "kernels/families/sdpf2_filters.h"
#include "kernels/families/sdpf2_histograms.h"

const struct sdpf2_kernels LEVEL_SYMBOL(sdpf2_kernels) = {
    .split = split,
    .derive_halved = derive_halved,
    .derive = derive,
    .smooth = smooth,
    .pool = pool,
    .texture = texture,
    .length = length,
    .polar = polar,
    .colour_uphill = colour_uphill,
    .colour_axis = colour_axis,
    .squash = squash,
    .root = root,
    .bin_line = bin_line,
    .bin_circle = bin_circle,
    .weigh = weigh,
    .products = products,
    .normalise = normalise,
    .project = project,
};
