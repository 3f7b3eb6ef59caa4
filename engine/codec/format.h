/* What each image format provides, and finding the one that a file is in. */
#ifndef STIPPLE_CODEC_FORMAT_H
#define STIPPLE_CODEC_FORMAT_H

#include "codec/canvas.h"
#include "codec/parts.h"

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
