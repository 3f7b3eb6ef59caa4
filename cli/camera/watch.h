/* Classifying the stream on standard input. */
#ifndef STIPPLE_CLI_CAMERA_WATCH_H
#define STIPPLE_CLI_CAMERA_WATCH_H

#include "cli/camera/options.h"

/* Prints a line a frame until the stream ends. It takes up changes to the catalogue as they are made. */
enum exit_status watch_stream(const struct invocation *call, stipple_catalogue *catalogue,
                              const struct camera_options *options);

#endif
