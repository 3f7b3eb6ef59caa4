/*
 * The interface between codec/ and the reader of each format: a reader parses a file into a container, and
 * decodes it into a sink.
 */
#ifndef STIPPLE_CODEC_FORMAT_H
#define STIPPLE_CODEC_FORMAT_H

#include "codec/budget.h"
#include "codec/codec.h"
#include "codec/span.h"
#include "image/image.h"

#include <xxhash.h>

/* The kinds of metadata that a file can hold. */
enum block {
    BLOCK_EXIF, /* from its TIFF header on */
    BLOCK_ICC,
    BLOCK_XMP,
    BLOCK_EXTENDED_XMP, /* a second packet, with what did not fit in a JPEG's first */
    BLOCK_IPTC,         /* bare records, or Photoshop's resource blocks */
    BLOCK_TYPES
};

/* The caller sets the first two fields, and zeroes the rest. */
struct container {
    struct metadata *metadata; /* NULL unless it is wanted; a container may fill in what it knows */
    XXH3_state_t *picture;     /* takes the coded pixels, unless it is NULL */

    struct buffer blocks[BLOCK_TYPES];
    enum orientation orientation; /* where the container overrules EXIF; else 0 */
    bool out_of_memory;
};

bool container_wants(const struct container *container, enum block type);

/* Appends to a part that is wanted. What would take it past STIPPLE_MAX_METADATA_BYTES is left out. */
void container_add(struct container *container, enum block type, struct span bytes);
void container_hash(struct container *container, struct span bytes);
void container_release(struct container *container);

/* Where a format's decoder puts its rows: it checks the limits, flattens transparency and shrinks. */

struct sink {
    /* What is asked of the decoder. */
    uint32_t short_side;
    enum detail detail;
    uint8_t backdrop; /* the grey level behind transparent pixels */
    struct span profile;

    /* Of the original, before any orientation. */
    uint32_t width;
    uint32_t height;

    bool has_alpha;
    bool is_transparent; /* somewhere; known only at the full size */
    struct resizer resizer;
    struct resizer detail_resizer; /* empty unless the rows have more to show than `resizer` keeps */
    struct reservation reservation;
};

/* Takes the original's size, and refuses one past the limit. Call it before any costly work. */
stipple_status sink_set_size(struct sink *sink, uint32_t width, uint32_t height, stipple_error *error);

/*
 * Waits until the decoder may use `bytes` besides the sink's own memory, or refuses what is past the limit.
 * Call it once the size is set, and before that memory is used. It replaces an earlier reservation.
 */
stipple_status sink_reserve(struct sink *sink, uint64_t bytes, stipple_error *error);

/* Gets ready for the rows of the original, or of a smaller preview, shrunk by `reduction` (resizer_start). */
stipple_status sink_start(struct sink *sink, uint32_t width, uint32_t height, uint32_t reduction,
                          stipple_error *error);

/* Where a decoder that can write RGB anywhere puts its next row, before it calls sink_end_row. */
static inline uint8_t *sink_next_row(struct sink *sink)
{
    return resizer_next_row(&sink->resizer);
}

void sink_end_row(struct sink *sink);

/* Takes a row of RGB or RGBA. */
void sink_push_row(struct sink *sink, const uint8_t *row, size_t channels);

/* Pixels that a library has decoded whole. */
struct raster {
    const uint8_t *pixels;
    uint32_t width;
    uint32_t height;
    size_t channels;
    size_t stride;
};

/* Starts the sink, and pushes every row. */
stipple_status sink_push_raster(struct sink *sink, const struct raster *raster, stipple_error *error);

/* Whether the rows were too coarse for the detail that was asked for, and a finer decoding would do better.
 */
bool sink_lacks_detail(const struct sink *sink);

void sink_release(struct sink *sink);

/* colour.c: conversion to sRGB. A profile that is missing, broken or for other channels is ignored. */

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

/* format.c: what each image format provides, and finding the one that a file is in. */

struct reader {
    /* Gathers what it can, and may leave damage for `decode` to report. */
    stipple_status (*parse)(struct span file, struct container *container, stipple_error *error);
    stipple_status (*decode)(struct span file, struct sink *sink, stipple_error *error);
    /* May be NULL. Fails if the format's library is not installed, which saves reading the whole file. */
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
