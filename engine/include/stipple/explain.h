/* A diagram of the stages by which a picture is described. */
#ifndef STIPPLE_EXPLAIN_H
#define STIPPLE_EXPLAIN_H

#include <stipple/describe.h>

/*
 * Draws the stages of sdpf side by side, and the salience map of sdpf2, as a PNG that always has the same
 * width and height. Release `png` with free.
 */
STIPPLE_API stipple_status stipple_explain(const stipple_picture *picture, void **png, size_t *size,
                                           stipple_error *error);

#endif
