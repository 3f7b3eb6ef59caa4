/* Where a format's decoder puts its rows: it checks the limits, flattens transparency and shrinks. */
#ifndef STIPPLE_CODEC_CANVAS_H
#define STIPPLE_CODEC_CANVAS_H

#include "codec/budget.h"
#include "codec/span.h"
#include "image/image.h"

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

#endif
