/* A JPEG's own luma and chroma, with no conversion to RGB and back. */
#ifndef STIPPLE_CODEC_JPEG_PLANES_H
#define STIPPLE_CODEC_JPEG_PLANES_H

#include "codec/canvas.h"
#include "image/planes.h"

/* Sets the steps, and if `wants_pixels`, the planes. A file that is not coded as luma and chroma gives
 * neither. */
stipple_status jpeg_read_planes(struct span file, bool wants_pixels, struct canvas *canvas,
                                struct planes *planes, stipple_error *error);

#endif
