/*
 * The features of sdpf2: joint histograms over its grid, with soft bins. h[r][c] is the sum over cells of
 * rows[r] * columns[c]. Each is kept as sqrt(h / sum h), which makes the Euclidean distance between two of
 * them the Hellinger distance.
 */
#include "descriptors/sdpf2/sdpf2.h"

#include <stdlib.h>

#define TALLY_MOST_BINS 96 /* in one histogram */

static struct sdpf2_plane *tally_planes(struct tally *tally, size_t count)
{
    tally->used += count;
    return tally->planes + tally->used - count;
}

void tally_keep(struct tally *tally)
{
    tally->kept = tally->used;
}

static void tally_clear(struct tally *tally)
{
    tally->kept = tally->used = 0;
}

/* These put the results of the kernels with the same names on the stack. */
static const struct sdpf2_polar *tally_polar(struct tally *tally, const struct sdpf2_plane *x,
                                             const struct sdpf2_plane *y)
{
    struct sdpf2_polar *polar = (struct sdpf2_polar *)tally_planes(tally, 2);
    tally->run->polar(x, y, polar);
    return polar;
}

static const struct sdpf2_plane *tally_squash(struct tally *tally, const struct sdpf2_plane *values, int knee)
{
    struct sdpf2_plane *shares = tally_planes(tally, 1);
    tally->run->squash(values, (int16_t)knee, shares);
    return shares;
}

static const struct sdpf2_plane *tally_smooth(struct tally *tally, const struct sdpf2_plane *plane,
                                              size_t radius)
{
    struct sdpf2_plane *smoothed = tally_planes(tally, 1);
    tally->run->smooth(plane, radius, smoothed);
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

static struct bins tally_weigh(struct tally *tally, struct bins bins, const struct sdpf2_plane *weight)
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

/* Appends rows.count x columns.count values, as a vector whose length is `percent` of SDPF2_ROOT_ONE. */
static void tally_joint(struct tally *tally, struct bins rows, struct bins columns, int percent)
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

/*
 * The histograms of sdpf2 that a grey copy keeps: local forms, their strengths, shades and edge directions,
 * paired across scales and with the distance from the centroid. The seven forms are soft versions of what are
 * known as basic image features. Directions count only against each other or the radius, so turning or
 * mirroring the picture changes nothing.
 */

enum {
    OUTER_RADIUS = SDPF2_TYPICAL_RADIUS * 3 / 2,
    WHITE = 255 * 16
};

static struct bins forms_of(const struct sdpf2_texture *texture)
{
    return (struct bins){texture->forms, SDPF2_FORMS};
}

static struct bins strengths_of(struct tally *tally, const struct sdpf2_texture *texture)
{
    return tally_line(tally, &texture->strength, 20, 220, 4);
}

static struct bins rings_of(struct tally *tally, const struct sdpf2_maps *maps, size_t count)
{
    return tally_weigh(tally, tally_line(tally, &maps->place.length, 0, OUTER_RADIUS, count), &maps->weight);
}

/* From 0 where two planes of angles agree, to half a turn. */
static const struct sdpf2_plane *angle_between(struct tally *tally, const struct sdpf2_plane *a,
                                               const struct sdpf2_plane *b)
{
    struct sdpf2_plane *between = tally_planes(tally, 1);
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const int16_t turned = (int16_t)((a->at[i] - b->at[i] + SDPF2_TURN / 2) & (SDPF2_TURN - 1));
        between->at[i] = (int16_t)abs((int16_t)(turned - SDPF2_TURN / 2));
    }
    return between;
}

/* Opposite directions become one. */
static const struct sdpf2_plane *doubled(struct tally *tally, const struct sdpf2_plane *angles)
{
    struct sdpf2_plane *twice = tally_planes(tally, 1);
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        twice->at[i] = (int16_t)((2 * angles->at[i]) & (SDPF2_TURN - 1));
    return twice;
}

/* How far the edges around each cell run one way: the length of their mean, with angles doubled. */
static const struct sdpf2_plane *alignment(struct tally *tally, const struct sdpf2_plane *angles,
                                           const struct sdpf2_plane *strength)
{
    const struct bins quarters = tally_weigh(tally, tally_circle(tally, doubled(tally, angles), 4), strength);
    const struct sdpf2_plane *means[2];
    for (size_t axis = 0; axis < 2; axis++) {
        struct sdpf2_plane *part = tally_planes(tally, 1);
        for (size_t i = 0; i < SDPF2_CELLS; i++)
            part->at[i] = (int16_t)(4 * (quarters.planes[axis].at[i] - quarters.planes[axis + 2].at[i]));
        means[axis] = tally_smooth(tally, tally_smooth(tally, part, 1), 2);
    }
    struct sdpf2_plane *lengths = tally_planes(tally, 1);
    tally->run->length(means[0], means[1], lengths);
    return lengths;
}

static void tally_forms(struct tally *tally, const struct sdpf2_maps *maps)
{
    const struct bins fine = tally_weigh(tally, forms_of(&maps->fine_texture), &maps->weight);
    tally_keep(tally);
    tally_joint(tally, forms_of(&maps->medium_texture), fine, 100);
    tally_joint(tally, forms_of(&maps->coarse_texture), fine, 100);
}

static void tally_shades(struct tally *tally, const struct sdpf2_maps *maps)
{
    const struct sdpf2_plane *luma = &maps->medium[SDPF2_LUMA].level;
    const int range = maps->luma_spread * 3 / 2;
    const struct bins shades = tally_line(tally, luma, maps->mean_luma - range, maps->mean_luma + range, 4);
    const struct bins rings = rings_of(tally, maps, 3);
    tally_keep(tally);
    tally_joint(tally, tally_weigh(tally, shades, &maps->weight), forms_of(&maps->medium_texture), 100);
    tally_joint(tally, shades, rings, 100);
    tally_joint(tally, forms_of(&maps->medium_texture), rings, 70);
    tally_joint(tally, strengths_of(tally, &maps->fine_texture), rings, 100);

    /* The only histogram of absolute brightness, which tells a black picture from a white one. */
    tally_joint(tally, tally_line(tally, luma, 0, WHITE, 5), (struct bins){&maps->weight, 1}, 30);
}

static void tally_edges(struct tally *tally, const struct sdpf2_maps *maps)
{
    const struct sdpf2_jet *jets[] = {&maps->medium[SDPF2_LUMA], &maps->coarse[SDPF2_LUMA]};
    const struct sdpf2_texture *textures[] = {&maps->medium_texture, &maps->coarse_texture};
    const struct bins fine_strengths =
        tally_weigh(tally, strengths_of(tally, &maps->fine_texture), &maps->weight);
    const struct bins rings = rings_of(tally, maps, 4);
    const struct sdpf2_polar *gradient = NULL;
    for (size_t scale = 0; scale < 2; scale++) {
        gradient = tally_polar(tally, &jets[scale]->dx, &jets[scale]->dy);
        const struct sdpf2_plane *strength = tally_squash(tally, &gradient->length, maps->luma_spread);
        tally_keep(tally);
        tally_joint(tally, strengths_of(tally, textures[scale]), fine_strengths, 100);

        const struct sdpf2_plane *from_radius = angle_between(tally, &gradient->angle, &maps->place.angle);
        tally_joint(tally, tally_weigh(tally, rings, strength),
                    tally_line(tally, from_radius, 0, SDPF2_TURN / 2, 6), 70);

        const struct sdpf2_plane *aligned =
            tally_squash(tally, alignment(tally, &gradient->angle, strength), 60);
        tally_joint(tally, tally_line(tally, aligned, 0, 200, 4), fine_strengths, 100);
    }

    /* Whether the coarse forms curve along the gradient or across it. */
    const struct sdpf2_polar *curvature = tally_polar(tally, &jets[1]->stretch, &jets[1]->twist);
    const struct sdpf2_plane *from_gradient =
        angle_between(tally, doubled(tally, &gradient->angle), &curvature->angle);
    const struct bins turns =
        tally_weigh(tally, tally_line(tally, from_gradient, 0, SDPF2_TURN / 2, 4), &maps->weight);
    tally_joint(tally, turns, (struct bins){&textures[1]->forms[SDPF2_EDGE], SDPF2_FORMS - 1}, 100);
}

/* Appends the first SDPF2_LUMA_FEATURES values. */
static void tally_luma(struct tally *tally, const struct sdpf2_maps *maps)
{
    tally_clear(tally);
    tally_forms(tally, maps);
    tally_clear(tally);
    tally_shades(tally, maps);
    tally_clear(tally);
    tally_edges(tally, maps);
}

/*
 * The histograms of sdpf2 that need colour. Most count how the colour changes, across edges and against its
 * surroundings: a change of light shifts neighbouring cells alike, and so largely cancels.
 */

enum {
    NEUTRALS = 3,
    HUES = 9,
    VIVID = 500,     /* the chroma from which a cell has no share in the neutrals */
    NEARLY_ONE = 213 /* where the last bin of a squashed value lies, at five times its knee */
};

static struct bins weight_of(const struct sdpf2_maps *maps)
{
    return (struct bins){&maps->weight, 1};
}

/* Twelve broad colours, weighted: dark, middle and light neutrals, then the hues. */
static struct bins palette(struct tally *tally, const struct sdpf2_maps *maps)
{
    struct sdpf2_plane *planes = tally_planes(tally, NEUTRALS + HUES);
    tally_keep(tally);
    const struct bins vividness =
        tally_weigh(tally, tally_line(tally, &maps->chroma.length, 0, VIVID, 2), &maps->weight);
    const struct bins shades = tally_line(tally, &maps->medium[SDPF2_LUMA].level, maps->mean_luma / 4,
                                          maps->mean_luma * 7 / 4, NEUTRALS);
    tally->run->weigh(shades.planes, NEUTRALS, &vividness.planes[0], planes);
    tally->run->weigh(tally_circle(tally, &maps->chroma.angle, HUES).planes, HUES, &vividness.planes[1],
                      planes + NEUTRALS);
    return (struct bins){planes, NEUTRALS + HUES};
}

/* The hue and strength of a vector of colour, by a third axis. */
static void tally_vectors(struct tally *tally, const struct sdpf2_polar *vectors, size_t sectors,
                          size_t rings, int knee, struct bins layers, int percent)
{
    const struct bins lengths =
        tally_line(tally, tally_squash(tally, &vectors->length, knee), 0, NEARLY_ONE, rings);
    tally_wheel(tally, tally_circle(tally, &vectors->angle, sectors), lengths, layers, percent);
}

/* Leaves the change of colour towards the lighter side on the stack. */
static const struct sdpf2_polar *tally_colour_edges(struct tally *tally, const struct sdpf2_maps *maps,
                                                    const struct sdpf2_jet *jets)
{
    struct sdpf2_polar *change = (struct sdpf2_polar *)tally_planes(tally, 2);
    tally_keep(tally);
    struct sdpf2_plane *share = tally_planes(tally, 1);
    tally->run->colour_uphill(jets, change, share);
    tally_wheel(tally, tally_circle(tally, &change->angle, 16), tally_line(tally, share, 0, SDPF2_ONE, 4),
                weight_of(maps), 120);

    struct sdpf2_polar *axis = (struct sdpf2_polar *)tally_planes(tally, 2);
    tally->run->colour_axis(jets, axis);
    tally_vectors(tally, axis, 10, 4, 50, weight_of(maps), 100);
    return change;
}

static void tally_colours(struct tally *tally, const struct sdpf2_maps *maps,
                          const struct sdpf2_polar *change)
{
    const struct bins colours = palette(tally, maps);
    tally_joint(tally, colours, (struct bins){maps->medium_texture.forms, SDPF2_FORMS}, 100);
    const struct sdpf2_plane *strength = tally_squash(tally, &change->length, 25);
    tally_joint(tally, tally_weigh(tally, tally_circle(tally, &change->angle, 8), strength), colours, 100);
    tally_vectors(tally, &maps->chroma, 12, 4, 300, weight_of(maps), 35);
}

/* The colour of spots and lines, by whether they are lighter or darker than what is beside them. */
static void tally_spots(struct tally *tally, const struct sdpf2_maps *maps)
{
    const struct sdpf2_jet *jets = maps->medium;
    const struct sdpf2_polar *spots =
        tally_polar(tally, &jets[SDPF2_RED_GREEN].trace, &jets[SDPF2_YELLOW_BLUE].trace);
    const struct sdpf2_plane *darkness =
        tally_squash(tally, &jets[SDPF2_LUMA].trace, maps->mean_luma / 16 + 12);
    const struct bins shades =
        tally_weigh(tally, tally_line(tally, darkness, -NEARLY_ONE, NEARLY_ONE, 3), &maps->weight);
    tally_joint(tally, tally_circle(tally, &spots->angle, 12),
                tally_weigh(tally, shades, tally_squash(tally, &spots->length, 16)), 80);
}

/* Each cell less its surroundings, over about a third of the picture's width. */
static void tally_contrasts(struct tally *tally, const struct sdpf2_maps *maps)
{
    struct sdpf2_plane *contrasts = tally_planes(tally, SDPF2_CHANNELS);
    for (size_t channel = 0; channel < SDPF2_CHANNELS; channel++) {
        const struct sdpf2_plane *around =
            tally_smooth(tally, tally_smooth(tally, &maps->coarse[channel].level, 2), 4);
        for (size_t i = 0; i < SDPF2_CELLS; i++)
            contrasts[channel].at[i] = (int16_t)(maps->medium[channel].level.at[i] - around->at[i]);
    }
    const struct bins shades =
        tally_line(tally, &contrasts[SDPF2_LUMA], -maps->luma_spread, maps->luma_spread, 3);
    const struct sdpf2_polar *tints =
        tally_polar(tally, &contrasts[SDPF2_RED_GREEN], &contrasts[SDPF2_YELLOW_BLUE]);
    tally_vectors(tally, tints, 12, 3, 80, tally_weigh(tally, shades, &maps->weight), 70);
}

static void tally_colour(struct tally *tally, const struct sdpf2_maps *maps)
{
    tally_clear(tally);
    tally_spots(tally, maps);
    tally_contrasts(tally, maps);
    tally_colour_edges(tally, maps, maps->coarse);
    tally_colours(tally, maps, tally_colour_edges(tally, maps, maps->medium));
}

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
    tally_luma(&tally, &work->maps);
    tally_colour(&tally, &work->maps);
    features->colourfulness = colourfulness(&work->maps);
}

void sdpf2_salience(const struct image *square, void *scratch, uint8_t map[SDPF2_GRID_SIDE * SDPF2_GRID_SIDE])
{
    struct work *work = scratch;
    sdpf2_measure(kernels_get()->sdpf2, square, &work->maps);
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        map[i] = (uint8_t)work->maps.weight.at[i];
}
