/* Classifying the stream on standard input. */
#ifndef STIPPLE_CLI_CAMERA_WATCH_H
#define STIPPLE_CLI_CAMERA_WATCH_H

#include "cli/camera/options.h"
#include "cli/camera/recogniser.h"

/* Prints a line a frame until the stream ends. Opens the recogniser afresh when the catalogue has changed. */
enum exit_status watch_stream(struct recogniser *recogniser, const struct camera_options *options);

#endif
