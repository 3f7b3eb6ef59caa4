/* The loops of sdpf2 that measure each cell alone. */
#include "kernels/families/sdpf2_lanes.h"

enum {
    FLAT_BELOW = 28, /* the strength at which a cell starts to be more than flat, and is wholly so 64 later */
    EDGE_ABOVE = 80, /* the same for the gradient's share in the response, and being an edge */
    SHADOW = 200,    /* luma added before dividing by it */
    GRADIENT_NOISE = 16, /* a slope whose direction is half trusted */
    COLOUR_NOISE = 4
};

static ALWAYS_INLINE int16_t ramp(int16_t share, int16_t start)
{
    return clamp((int16_t)(4 * (share - start)), 0, SDPF2_ONE - 1);
}

static void texture(const struct sdpf2_jet *restrict jet, int16_t knee,
                    struct sdpf2_texture *restrict texture)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const int16_t slope = length_of(jet->dx.at[i], jet->dy.at[i]), trace = jet->trace.at[i];
        const int16_t skew = length_of(jet->stretch.at[i], jet->twist.at[i]);
        const int16_t first_order = (int16_t)(slope - (slope >> 2)), second_order = length_of(trace, skew);
        const int16_t strength = share_of(most(first_order, second_order), knee);
        const int16_t busy = ramp(strength, FLAT_BELOW);
        const int16_t edge = share_product(busy, ramp(share_of(first_order, second_order), EDGE_ABOVE));

        /* 0 for a saddle, one for a line, and two for a spot; positive where it is dark. */
        const int16_t roundness =
            least((int16_t)((int16_t)(9 * share_of(magnitude(trace), skew)) >> 2), 2 * SDPF2_ONE);
        const int16_t shape = with_sign(roundness, trace);
#pragma GCC unroll 8
        for (int form = SDPF2_LIGHT_SPOT; form < SDPF2_FORMS; form++)
            texture->forms[form].at[i] = share_product(
                (int16_t)(busy - edge), tent((int16_t)(shape - (form - SDPF2_SADDLE) * SDPF2_ONE)));
        texture->forms[SDPF2_FLAT].at[i] = (int16_t)(SDPF2_ONE - 1 - busy);
        texture->forms[SDPF2_EDGE].at[i] = edge;
        texture->strength.at[i] = strength;
    }
}

static void length(const struct sdpf2_plane *restrict x, const struct sdpf2_plane *restrict y,
                   struct sdpf2_plane *restrict lengths)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        lengths->at[i] = length_of(x->at[i], y->at[i]);
}

static void polar(const struct sdpf2_plane *restrict x, const struct sdpf2_plane *restrict y,
                  struct sdpf2_polar *restrict polar)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        polar->angle.at[i] = angle_of(x->at[i], y->at[i]);
        polar->length.at[i] = length_of(x->at[i], y->at[i]);
    }
}

/* Twice the derivative along a unit vector whose parts are in units of 1 / 32768. */
static ALWAYS_INLINE int16_t along(const struct sdpf2_jet *jet, size_t i, int16_t x, int16_t y)
{
    return (int16_t)(high_product((int16_t)(4 * jet->dx.at[i]), x) +
                     high_product((int16_t)(4 * jet->dy.at[i]), y) + 1);
}

static void colour_uphill(const struct sdpf2_jet *restrict jets, struct sdpf2_polar *restrict change,
                          struct sdpf2_plane *restrict share)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const int16_t dx = jets[0].dx.at[i], dy = jets[0].dy.at[i], slope = length_of(dx, dy);
        const int16_t padded = (int16_t)(slope + GRADIENT_NOISE);
        const int16_t x = with_sign((int16_t)(512 * fraction(magnitude(dx), padded, 6)), dx);
        const int16_t y = with_sign((int16_t)(512 * fraction(magnitude(dy), padded, 6)), dy);
        const int16_t redder = along(&jets[1], i, x, y), yellower = along(&jets[2], i, x, y);
        const int16_t size = length_of(redder, yellower), level = (int16_t)(jets[0].level.at[i] + SHADOW);
        const int16_t contrast = fraction(least(slope, level), level, 9);
        change->angle.at[i] = angle_of(redder, yellower);
        change->length.at[i] = size;
        share->at[i] = share_of(size, (int16_t)(contrast + COLOUR_NOISE));
    }
}

/* The first singular value and vector of the 2x2 matrix of derivatives, as the sum of a turn and a mirror. */
static void colour_axis(const struct sdpf2_jet *restrict jets, struct sdpf2_polar *restrict axis)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const int16_t a = jets[1].dx.at[i], b = jets[1].dy.at[i], c = jets[2].dx.at[i], d = jets[2].dy.at[i];
        const int16_t turn_x = (int16_t)(a + d), turn_y = (int16_t)(c - b);
        const int16_t mirror_x = (int16_t)(a - d), mirror_y = (int16_t)(c + b);
        axis->angle.at[i] =
            (int16_t)((angle_of(turn_x, turn_y) + angle_of(mirror_x, mirror_y)) & (SDPF2_TURN - 1));
        axis->length.at[i] =
            (int16_t)((int16_t)(length_of(turn_x, turn_y) + length_of(mirror_x, mirror_y)) >> 1);
    }
}

static void squash(const struct sdpf2_plane *restrict values, int16_t knee,
                   struct sdpf2_plane *restrict shares)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++)
        shares->at[i] = with_sign(share_of(magnitude(values->at[i]), knee), values->at[i]);
}

static void root(const struct sdpf2_plane *restrict values, struct sdpf2_plane *restrict roots)
{
    for (size_t i = 0; i < SDPF2_CELLS; i++) {
        const uint16_t square = (uint16_t)(16 * least(values->at[i], 4095));
        uint16_t found = 0;
#pragma GCC unroll 8
        for (int bit = 7; bit >= 0; bit--) {
            const uint16_t trial = (uint16_t)(found | 1 << bit);
            found = (uint16_t)(trial * trial) <= square ? trial : found;
        }
        roots->at[i] = (int16_t)found;
    }
}
