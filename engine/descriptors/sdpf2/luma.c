/*
 * The histograms of sdpf2 that a grey copy keeps: local forms, their strengths, shades and edge directions,
 * paired across scales and with the distance from the centroid. The seven forms are soft versions of what are
 * known as basic image features. Directions count only against each other or the radius, so turning or
 * mirroring the picture changes nothing.
 */
#include "descriptors/sdpf2/tally.h"

#include <stdlib.h>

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
    const int reach = maps->luma_spread * 3 / 2;
    const struct bins shades = tally_line(tally, luma, maps->mean_luma - reach, maps->mean_luma + reach, 4);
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

void sdpf2_tally_luma(struct tally *tally, const struct sdpf2_maps *maps)
{
    tally_clear(tally);
    tally_forms(tally, maps);
    tally_clear(tally);
    tally_shades(tally, maps);
    tally_clear(tally);
    tally_edges(tally, maps);
}
