/* A frame's bytes to pixels, whether they are raw or encoded. */
#ifndef STIPPLE_CAMERA_FRAMES_FRAME_H
#define STIPPLE_CAMERA_FRAMES_FRAME_H

#include "codec/codec.h"

#include <stipple/stream.h>

/* The bytes in a raw frame. Refuses a size that is 0, or past the limit. */
stipple_status frame_raw_size(stipple_layout layout, uint32_t width, uint32_t height, size_t *size,
                              stipple_error *error);

/* As codec_decode. */
stipple_status frame_decode(const stipple_frame *frame, uint32_t short_side, struct picture *picture,
                            stipple_error *error);

#endif
