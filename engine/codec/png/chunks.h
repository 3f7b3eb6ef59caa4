/* The chunks of a PNG file. */
#ifndef STIPPLE_CODEC_PNG_CHUNKS_H
#define STIPPLE_CODEC_PNG_CHUNKS_H

#include "codec/parts.h"

enum {
    PNG_SIGNATURE_SIZE = 8
};

/* Removes the next chunk from `rest`. False if that was the end marker, or the bytes ran out. */
bool chunks_take(struct span *rest, struct span *type, struct span *data);

/* The caller sets `chunks_left`, zeroes the rest, and releases `bytes`. */
struct unpacker {
    size_t chunks_left;
    struct buffer bytes;
    bool out_of_memory;
};

/*
 * Gives the text that follows a keyword, until the next call, or NULL bytes if it cannot be unpacked. `kind`
 * is the first letter of tEXt, zTXt or iTXt.
 */
struct span chunks_read_text(struct unpacker *unpacker, uint8_t kind, struct span text);

/* Fills all of `out` from the text of a raw profile. False for lack of memory. */
bool chunks_read_hexadecimal(struct span text, struct buffer *out);

stipple_status chunks_find_parts(struct span file, struct parts *parts, stipple_error *error);

#endif
