/* The inside of an output. */
#ifndef STIPPLE_CATALOGUE_OUTPUT_H
#define STIPPLE_CATALOGUE_OUTPUT_H

#include <stipple/export.h>

struct stipple_output {
    stipple_catalogue *catalogue;
    stipple_replace replace;
    char *name;   /* as it was given */
    char *target; /* with links resolved */
    char *draft;  /* beside the target; NULL where the stream is the target itself */
    FILE *stream;
    uint64_t rows;
};

/* An output that SQLite is to write, by the name of its draft. */
stipple_status output_open_database(stipple_catalogue *catalogue, const char *path, bool may_replace,
                                    stipple_output **output, stipple_error *error);

#endif
