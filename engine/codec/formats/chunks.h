/* Walking the segments of a JPEG and the chunks of a PNG or WebP, for decoders and metadata_diff/. */
#ifndef STIPPLE_CODEC_FORMATS_CHUNKS_H
#define STIPPLE_CODEC_FORMATS_CHUNKS_H

#include "codec/format.h"

/* The marker segments of a JPEG file (ITU-T T.81, annex B). */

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
struct segment jpeg_take_segment(struct span *rest);

/*
 * Removes the signature from the payload of a segment that holds metadata, and gives the kind of block, or
 * else BLOCK_TYPES. `usual_marker` is the one that the standards give that kind.
 */
enum block jpeg_take_signature(struct span *payload, uint8_t *usual_marker);

bool jpeg_is_frame(struct segment segment);
bool jpeg_has_end(struct span file);

/* Whether the scans are about as short as those of a picture of one colour. It reads only the header. */
bool jpeg_may_be_blank(struct span file);

stipple_status jpeg_parse(struct span file, struct container *container, stipple_error *error);

/* The chunks of a PNG file. */

enum {
    PNG_SIGNATURE_SIZE = 8
};

/* Removes the next chunk from `rest`. False if that was the end marker, or the bytes ran out. */
bool png_take_chunk(struct span *rest, struct span *type, struct span *data);

/* The caller sets `chunks_left`, zeroes the rest, and releases `bytes`. */
struct inflater {
    size_t chunks_left;
    struct buffer bytes;
    bool out_of_memory;
};

/*
 * Gives the text that follows a keyword, until the next call, or NULL bytes if it cannot be unpacked. `kind`
 * is the first letter of tEXt, zTXt or iTXt.
 */
struct span png_chunk_read_text(struct inflater *inflater, uint8_t kind, struct span text);

/* Fills all of `out` from the text of a raw profile. False for lack of memory. */
bool png_chunk_read_hexadecimal(struct span text, struct buffer *out);

stipple_status png_parse(struct span file, struct container *container, stipple_error *error);

/* The chunks of a WebP file. This is inline because webp.c is compiled only where libwebp is installed. */

/* Removes the next chunk from `rest`, with its padding. False if there are no more bytes. */
static inline bool webp_take_chunk(struct span *rest, struct span *type, struct span *data)
{
    *type = span_take(rest, 4);
    *data = span_take(rest, span_take_little_endian(rest, 4));
    span_take(rest, data->size % 2);
    return type->size > 0;
}

#endif
