/* Conversion to sRGB. A profile that is missing, broken or for other channels is ignored. */
#ifndef STIPPLE_CODEC_COLOUR_H
#define STIPPLE_CODEC_COLOUR_H

#include "codec/span.h"
#include "image/image.h"

/* In place, from an RGB or grey ICC profile. Any profile of sRGB leaves the bytes alone. */
stipple_status colour_apply_profile(struct span profile, struct image *image, stipple_error *error);

/* The same, from the CIE x and y of red, green, blue and white, with sRGB's tone curve. */
stipple_status colour_apply_primaries(const float xy[4][2], struct image *image, stipple_error *error);

/* The X, Y and Z of red, green and blue. False if the profile does not give them. */
bool colour_read_colorants(struct span profile, double colorants[9]);

/* Converts rows of CMYK. A zeroed struct is empty. */
struct cmyk_converter {
    void *transform; /* NULL without a profile */
    bool inverted;   /* 255 is no ink, as in Adobe's files */
};

stipple_status cmyk_start(struct span profile, bool inverted, struct cmyk_converter *converter,
                          stipple_error *error);
void cmyk_convert(const struct cmyk_converter *converter, const uint8_t *cmyk, uint32_t width, uint8_t *rgb);
void cmyk_release(struct cmyk_converter *converter);

#endif
