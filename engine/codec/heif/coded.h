/* The size that a picture is coded at. A decoder goes by it, whatever the container declares. */
#ifndef STIPPLE_CODEC_HEIF_CODED_H
#define STIPPLE_CODEC_HEIF_CODED_H

#include "codec/span.h"

/* Each gives a number of pixels, or 0 if it finds none: from an hvcC box, and from an AV1 item's data. */
uint64_t coded_hevc_pixels(struct span settings);
uint64_t coded_av1_pixels(struct span data);

#endif
