/* The chunks of a PNG file. */
#ifndef STIPPLE_CODEC_PNG_CHUNKS_H
#define STIPPLE_CODEC_PNG_CHUNKS_H

#include "codec/parts.h"

stipple_status chunks_find_parts(struct span file, struct parts *parts, stipple_error *error);

#endif
