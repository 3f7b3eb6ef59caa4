/*
 * The histograms of sdpf2 that need colour. Most count how the colour changes, across edges and against its
 * surroundings: a change of light shifts neighbouring cells alike, and so largely cancels.
 */
#include "descriptors/sdpf2/tally.h"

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
static const struct sdpf2_polar *tally_edges(struct tally *tally, const struct sdpf2_maps *maps,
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

void sdpf2_tally_colour(struct tally *tally, const struct sdpf2_maps *maps)
{
    tally_clear(tally);
    tally_spots(tally, maps);
    tally_contrasts(tally, maps);
    tally_edges(tally, maps, maps->coarse);
    tally_colours(tally, maps, tally_edges(tally, maps, maps->medium));
}
