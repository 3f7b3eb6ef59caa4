/*
 * Joint histograms with soft bins: h[r][c] is the sum over cells of rows[r] * columns[c]. Each is kept as
 * sqrt(h / sum h), which makes the Euclidean distance between two of them the Hellinger distance.
 */
#include "descriptors/sdpf2/tally.h"

struct sdpf2_plane *tally_planes(struct tally *tally, size_t count)
{
    tally->used += count;
    return tally->planes + tally->used - count;
}

void tally_keep(struct tally *tally)
{
    tally->kept = tally->used;
}

void tally_clear(struct tally *tally)
{
    tally->kept = tally->used = 0;
}

const struct sdpf2_polar *tally_polar(struct tally *tally, const struct sdpf2_plane *x,
                                      const struct sdpf2_plane *y)
{
    struct sdpf2_polar *polar = (struct sdpf2_polar *)tally_planes(tally, 2);
    tally->run->polar(x, y, polar);
    return polar;
}

const struct sdpf2_plane *tally_squash(struct tally *tally, const struct sdpf2_plane *values, int knee)
{
    struct sdpf2_plane *shares = tally_planes(tally, 1);
    tally->run->squash(values, (int16_t)knee, shares);
    return shares;
}

const struct sdpf2_plane *tally_smooth(struct tally *tally, const struct sdpf2_plane *plane, size_t reach)
{
    struct sdpf2_plane *smoothed = tally_planes(tally, 1);
    tally->run->smooth(plane, reach, smoothed);
    return smoothed;
}

struct bins tally_line(struct tally *tally, const struct sdpf2_plane *values, int low, int high, size_t count)
{
    struct sdpf2_plane *planes = tally_planes(tally, count);
    tally->run->bin_line(values, (int16_t)low, (int16_t)high, count, planes);
    return (struct bins){planes, count};
}

struct bins tally_circle(struct tally *tally, const struct sdpf2_plane *angles, size_t count)
{
    struct sdpf2_plane *planes = tally_planes(tally, count);
    tally->run->bin_circle(angles, count, planes);
    return (struct bins){planes, count};
}

struct bins tally_weigh(struct tally *tally, struct bins bins, const struct sdpf2_plane *weight)
{
    struct sdpf2_plane *planes = tally_planes(tally, bins.count);
    tally->run->weigh(bins.planes, bins.count, weight, planes);
    return (struct bins){planes, bins.count};
}

static void append(struct tally *tally, const int32_t *sums, size_t count, int percent)
{
    tally->run->normalise(sums, count, (int16_t)(SDPF2_ROOT_ONE * percent / 100), tally->features);
    tally->features += count;
    tally->used = tally->kept;
}

void tally_joint(struct tally *tally, struct bins rows, struct bins columns, int percent)
{
    int32_t sums[TALLY_MOST_BINS];
    tally->run->products(rows.planes, rows.count, columns.planes, columns.count, sums);
    append(tally, sums, rows.count * columns.count, percent);
}

void tally_wheel(struct tally *tally, struct bins sectors, struct bins rings, struct bins layers, int percent)
{
    const struct bins outer_rings = {rings.planes + 1, rings.count - 1};
    const struct bins columns = {tally->planes + tally->used, outer_rings.count * layers.count};
    for (size_t layer = 0; layer < layers.count; layer++)
        tally_weigh(tally, outer_rings, layers.planes + layer);

    int32_t sums[TALLY_MOST_BINS];
    tally->run->products(rings.planes, 1, layers.planes, layers.count, sums);
    tally->run->products(sectors.planes, sectors.count, columns.planes, columns.count, sums + layers.count);
    append(tally, sums, layers.count + sectors.count * columns.count, percent);
}
