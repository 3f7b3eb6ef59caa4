/* Writing a catalogue to a name where another may be, or may have been. */
#ifndef STIPPLE_EXCHANGE_REPLACE_H
#define STIPPLE_EXCHANGE_REPLACE_H

#include "exchange/output.h"

/* What it may take the place of. That is never a picture, a video, or a foreign or newer database. */
enum replaceable {
    OVER_NOTHING,
    OVER_A_CATALOGUE, /* however damaged */
    OVER_ANY_FILE
};

/* The new catalogue is to be written into the output's draft. `source` lends its callbacks. */
stipple_status replace_begin(stipple_catalogue *source, const char *path, enum replaceable replaceable,
                             stipple_output **output, stipple_error *error);

/*
 * Puts the draft in place if `status` is STIPPLE_OK, frees the output, and gives the first failure. Unless
 * `kept` is NULL, what was there stays beside it, under a name that the caller frees.
 */
stipple_status replace_end(stipple_output *output, stipple_status status, char **kept, stipple_error *error);

#endif
