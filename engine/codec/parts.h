/* The parts of an image file, gathered from whichever container holds them. */
#ifndef STIPPLE_CODEC_PARTS_H
#define STIPPLE_CODEC_PARTS_H

#include "codec/codec.h"
#include "codec/span.h"

#include <xxhash.h>

enum part {
    PART_EXIF, /* from its TIFF header on */
    PART_ICC,
    PART_XMP,
    PART_EXTENDED_XMP, /* a second packet, with what did not fit in a JPEG's first */
    PART_IPTC,         /* bare records, or Photoshop's resource blocks */
    PART_KINDS
};

/* The caller sets the first two fields, and zeroes the rest. */
struct parts {
    struct metadata *metadata; /* NULL unless it is wanted; a container may fill in what it knows */
    XXH3_state_t *picture;     /* takes the coded pixels, unless it is NULL */

    struct buffer blocks[PART_KINDS];
    enum orientation orientation; /* where the container overrules EXIF; else 0 */
    bool out_of_memory;
};

bool parts_want(const struct parts *parts, enum part part);

/* Appends to a part that is wanted. What would take it past STIPPLE_MAX_METADATA_BYTES is left out. */
void parts_add(struct parts *parts, enum part part, struct span bytes);
void parts_add_picture(struct parts *parts, struct span bytes);
void parts_release(struct parts *parts);

#endif
