/* The marker segments of a JPEG file (ITU-T T.81, annex B). */
#ifndef STIPPLE_CODEC_JPEG_SEGMENTS_H
#define STIPPLE_CODEC_JPEG_SEGMENTS_H

#include "codec/parts.h"

enum {
    MARKER_LOSSLESS_FRAME = 0xc3,
    MARKER_START_OF_IMAGE = 0xd8,
    MARKER_END_OF_IMAGE = 0xd9,
    MARKER_START_OF_SCAN = 0xda,
    MARKER_APP0 = 0xe0,
    MARKER_APP14 = 0xee,
    MARKER_COMMENT = 0xfe,
    EXTENDED_XMP_HEADER = 40 /* a digest, the full size and an offset */
};

struct segment {
    struct span before; /* a scan's coded data, or else stray bytes */
    uint8_t marker;     /* 0 if the bytes ran out first */
    struct span whole;  /* from the marker on */
    struct span payload;
};

/* Removes the next segment from `rest`. */
struct segment segments_next(struct span *rest);

bool segments_is_frame(struct segment segment);
bool segments_have_end(struct span file);

/* Whether the scans are about as short as those of a picture of one colour. It reads only the header. */
bool segments_may_be_blank(struct span file);

stipple_status segments_find_parts(struct span file, struct parts *parts, stipple_error *error);

#endif
