/* The parts of an image file, gathered from whichever container holds them. */
#ifndef STIPPLE_CODEC_FORMAT_H
#define STIPPLE_CODEC_FORMAT_H

#include "codec/budget.h"
#include "codec/codec.h"
#include "codec/span.h"
#include "image/image.h"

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

/* Where a format's decoder puts its rows: it checks the limits, flattens transparency and shrinks. */

struct canvas {
    /* What is asked of the decoder. */
    uint32_t short_side;
    uint8_t backdrop; /* the grey level behind transparent pixels */
    struct span profile;

    /* Of the original, before any orientation. */
    uint32_t width;
    uint32_t height;

    bool has_alpha;
    bool is_transparent; /* somewhere; known only at the full size */
    struct resizer resizer;
    struct claim claim;
};

/* Takes the original's size, and refuses one past the limit. Call it before any costly work. */
stipple_status canvas_set_size(struct canvas *canvas, uint32_t width, uint32_t height, stipple_error *error);

/*
 * Waits until the decoder may use `bytes` besides the canvas's own memory, or refuses what is past the limit.
 * Call it once the size is set, and before that memory is used. It replaces an earlier claim.
 */
stipple_status canvas_claim(struct canvas *canvas, uint64_t bytes, stipple_error *error);

/* Gets ready for the rows of the original, or of a smaller preview, shrunk by `reduction` (resizer.h). */
stipple_status canvas_start(struct canvas *canvas, uint32_t width, uint32_t height, uint32_t reduction,
                            stipple_error *error);

/* Takes a row of RGB or RGBA. A decoder that can write RGB anywhere may use the resizer directly. */
void canvas_push_row(struct canvas *canvas, const uint8_t *row, size_t channels);

/* Pixels that a library has decoded whole. */
struct raster {
    const uint8_t *pixels;
    uint32_t width;
    uint32_t height;
    size_t channels;
    size_t stride;
};

/* Starts the canvas, and pushes every row. */
stipple_status canvas_draw(struct canvas *canvas, const struct raster *raster, stipple_error *error);

void canvas_release(struct canvas *canvas);

/* What each image format provides, and finding the one that a file is in. */

struct reader {
    /* Gathers what it can, and may leave damage for `decode` to report. */
    stipple_status (*find_parts)(struct span file, struct parts *parts, stipple_error *error);
    stipple_status (*decode)(struct span file, struct canvas *canvas, stipple_error *error);
    /* If not NULL, fails when what this format needs is not installed, before a whole file is read in vain.
     */
    stipple_status (*load)(const char *format, stipple_error *error);
};

extern const struct reader reader_jpeg, reader_png, reader_webp, reader_heif, reader_raw;

struct format {
    const char *name;
    const struct reader *reader; /* NULL if this build cannot read it */
};

/* As codec_identify, given a file or its start. */
stipple_status format_identify(struct span file, struct format *format, stipple_error *error);

#endif
