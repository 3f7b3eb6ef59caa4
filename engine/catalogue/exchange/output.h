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

#endif
