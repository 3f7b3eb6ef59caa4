/* A text file as lines of UTF-8, in bounded memory. A line ends with LF, CRLF or CR. */
#ifndef STIPPLE_IMPORTERS_LINES_H
#define STIPPLE_IMPORTERS_LINES_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

struct lines {
    char *text;         /* the present line, without its ending; NULL after the last */
    const char *ending; /* empty if the file just stops */
    uint64_t number;    /* of that line, from 1 */
    struct decoder *decoder;
};

/* A byte-order mark decides the encoding, else `encoding`, else it is UTF-8. Close it even on failure. */
stipple_status lines_open(struct lines *lines, FILE *stream, const char *encoding, stipple_error *error);
stipple_status lines_next(struct lines *lines, stipple_error *error);

/* Puts "line N: " before the message. */
void lines_name_error(stipple_error *error, uint64_t number);

/* Leaves the stream open. */
void lines_close(struct lines *lines);

#endif
