/*
 * Derivatives at three scales, salience, and the local forms of the luma.
 *
 * The outline is that of Bandara, Ranathunga and Abdullah's salient dither pattern feature (2019): Hessian
 * analysis, salience, and place about a centroid. It departs in using the local colour itself, of which a
 * dither pattern is a noisy sample, and in giving every cell a weight where the paper picks points:
 *
 *     salience = sqrt(smoothed |gradient|)
 *     weight   = salience (1 - radius^2)^4, with the radius in units of 2.55 times the salience's own spread
 */
#include "descriptors/sdpf2/sdpf2.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum {
    BANDS = 4,
    LEAST_SPREAD = 80 /* of luma, so that noise on a flat picture is not taken for texture */
};

static void derive_scales(const struct sdpf2_kernels *run, const struct image *square,
                          struct sdpf2_maps *maps)
{
    run->split(square->rgb, maps->luma, maps->halved[SDPF2_RED_GREEN], maps->halved[SDPF2_YELLOW_BLUE]);
    for (size_t band = 0; band < BANDS; band++) {
        struct sdpf2_jet *jet = &maps->fine_bands[band];
        run->derive_halved(maps->luma, SQUARE_SIDE, band, jet);
        memcpy(maps->halved[SDPF2_LUMA] + band * SDPF2_CELLS, jet->level.at, sizeof jet->level.at);
    }
    for (size_t channel = 0; channel < SDPF2_CHANNELS; channel++) {
        _Alignas(64) struct sdpf2_plane smoothed;
        run->derive_halved(maps->halved[channel], SQUARE_SIDE / 2, 0, &maps->medium[channel]);
        run->smooth(&maps->medium[channel].level, 1, &smoothed);
        run->derive(&smoothed, &maps->coarse[channel]);
    }
}

/* The mean and variance of `values` under `weight`. Their products must stay below 2^21. */
static void find_moments(const struct sdpf2_plane *values, const struct sdpf2_plane *weight, double *mean,
                         double *variance)
{
    int32_t mass = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const int16_t weighted = (int16_t)(weight->at[i] * values->at[i]);
        mass += weight->at[i];
        sum += weighted;
        squares += weighted * values->at[i];
    }
    *mean = (double)sum / mass;
    *variance = (double)squares / mass - *mean * *mean;
}

static void find_luma_range(struct sdpf2_maps *maps)
{
    _Alignas(64) struct sdpf2_plane luma;
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        luma.at[i] = (int16_t)((maps->medium[SDPF2_LUMA].level.at[i] >> 5) - 64);
    double mean, variance;
    find_moments(&luma, &maps->weight, &mean, &variance);
    maps->mean_luma = (int16_t)(32 * (mean + 64.5));
    maps->luma_spread = (int16_t)(32 * sqrt(fabs(variance)) + LEAST_SPREAD);
}

static void find_salience(const struct sdpf2_kernels *run, struct sdpf2_maps *maps)
{
    _Alignas(64) struct sdpf2_plane slope, pooled, smoothed, roots;
    for (size_t band = 0; band < BANDS; band++) {
        run->length(&maps->fine_bands[band].dx, &maps->fine_bands[band].dy, &slope);
        run->pool(&slope, band, &pooled);
    }
    run->smooth(&pooled, 1, &smoothed);
    run->root(&smoothed, &roots);
    int16_t peak = 1;
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        peak = (int16_t)(roots.at[i] > peak ? roots.at[i] : peak);
    const uint16_t gain = (uint16_t)(254 * SDPF2_ONE / peak);
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        maps->salience.at[i] = (int16_t)(1 + (uint16_t)(roots.at[i] * gain) / SDPF2_ONE);
}

static void find_places(const struct sdpf2_kernels *run, struct sdpf2_maps *maps)
{
    _Alignas(64) struct sdpf2_plane x, y;
    for (int16_t i = 0; i < (int16_t)SDPF2_CELLS; i++) {
        x.at[i] = (int16_t)(i & 31);
        y.at[i] = (int16_t)(i >> 5);
    }
    double mean_x, mean_y, variance_x, variance_y;
    find_moments(&x, &maps->salience, &mean_x, &variance_x);
    find_moments(&y, &maps->salience, &mean_y, &variance_y);

    /* In sixteenths of a radius's unit, until the last step. */
    const int16_t cell = (int16_t)(16 * SDPF2_TYPICAL_RADIUS / sqrt(variance_x + variance_y + 2));
    const int16_t left = (int16_t)(8 - cell * mean_x), top = (int16_t)(8 - cell * mean_y);
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        x.at[i] = (int16_t)((int16_t)(left + cell * x.at[i]) >> 4);
        y.at[i] = (int16_t)((int16_t)(top + cell * y.at[i]) >> 4);
    }
    run->polar(&x, &y, &maps->place);
}

static void find_weight(struct sdpf2_maps *maps)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const int16_t radius = (int16_t)(maps->place.length.at[i] < 255 ? maps->place.length.at[i] : 255);
        uint16_t fade = (uint16_t)(255 - (uint16_t)(radius * radius) / SDPF2_ONE);
        fade = (uint16_t)(fade * fade) / SDPF2_ONE;
        fade = (uint16_t)(fade * fade) / SDPF2_ONE;
        maps->weight.at[i] = (int16_t)((uint16_t)(fade * maps->salience.at[i] + 255) / SDPF2_ONE);
    }
}

static void find_textures(const struct sdpf2_kernels *run, struct sdpf2_maps *maps)
{
    for (size_t band = 0; band < BANDS; band++) {
        _Alignas(64) struct sdpf2_texture texture;
        run->texture(&maps->fine_bands[band], (int16_t)(maps->luma_spread / 10), &texture);
        for (size_t form = 0; form < SDPF2_FORMS; form++)
            run->pool(&texture.forms[form], band, &maps->fine_texture.forms[form]);
        run->pool(&texture.strength, band, &maps->fine_texture.strength);
    }
    run->texture(&maps->medium[SDPF2_LUMA], (int16_t)(maps->luma_spread / 7), &maps->medium_texture);
    run->texture(&maps->coarse[SDPF2_LUMA], (int16_t)(maps->luma_spread / 5), &maps->coarse_texture);
}

void sdpf2_measure(const struct sdpf2_kernels *run, const struct image *square, struct sdpf2_maps *maps)
{
    derive_scales(run, square, maps);
    find_salience(run, maps);
    find_places(run, maps);
    find_weight(maps);
    find_luma_range(maps);
    find_textures(run, maps);
    run->polar(&maps->medium[SDPF2_RED_GREEN].level, &maps->medium[SDPF2_YELLOW_BLUE].level, &maps->chroma);
}
