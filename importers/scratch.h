/* Temporary files, which stand between a pipe and work that must not wait for it. */
#ifndef STIPPLE_IMPORTERS_SCRATCH_H
#define STIPPLE_IMPORTERS_SCRATCH_H

#include "common/error.h"

#include <stdio.h>

/* It has no name, and so goes when it is closed. */
stipple_status scratch_open(FILE **scratch, stipple_error *error);

/* From writing it to reading it. Fails if any of the writing did. */
stipple_status scratch_rewind(FILE *scratch, stipple_error *error);

/* Writes out all that the scratch file holds. A failure of `stream` shows in its error flag. */
stipple_status scratch_send(FILE *scratch, FILE *stream, stipple_error *error);

/*
 * Reads to its end each of the two unread streams that is a pipe or a terminal, closes it, and puts a scratch
 * file in its place. They are read together, since one program may be writing both. Either may be NULL.
 */
stipple_status scratch_gather(FILE *streams[static 2], stipple_error *error);

#endif
