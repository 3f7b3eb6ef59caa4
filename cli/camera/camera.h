/* Streams and scenes: the options that `learn` and `classify` share, and classifying a stream. */
#ifndef STIPPLE_CLI_CAMERA_CAMERA_H
#define STIPPLE_CLI_CAMERA_CAMERA_H

#include "cli/command.h"

#include <stipple/recognise.h>

/* clang-format off */
#define CROP_OPTION {"crop", 0, "AREA", "look only at WxH+X+Y or X,Y,W,H, in pixels or in shares such as 0.5"}
#define CAMERA_OPTIONS                                                                                       \
    CROP_OPTION,                                                                                             \
    {"no-background", 0, NULL, "take pictures whole, though a background was learnt"},                       \
    {"raw", 0, "LAYOUT", "the stream is rgb24, bgr24, gray, yuv420p, yuvj420p, nv12, yuyv422 or yuv420"},            \
    {"size", 0, "WxH", "the size of raw frames"},                                                            \
    {"live", 0, NULL, "drop stale frames, even if they come at no steady pace"},                             \
    {"every-frame", 0, NULL, "never drop a frame, even from a camera"}
/* clang-format on */

#define MOST_SMOOTHED_FRAMES 300
#define FRAMES_FOR_A_CHANGE 5 /* unless --smooth is given */

struct camera_options {
    bool is_stream;
    stipple_stream_options stream;
    stipple_scene_options scene;
    bool prints_changes;
    size_t smoothed_frames;
    double least_confidence; /* NAN unless it was given */
};

/* These take a zeroed crop. False if the text is no area, which the second reports as wrong usage. */
bool crop_parse(const char *text, stipple_crop *crop);
bool option_crop(const struct invocation *call, stipple_crop *crop);

/* The pictures are the call's operands from `first` on. False once it has reported wrong usage. */
bool camera_options_read(const struct invocation *call, size_t first, struct camera_options *options);

/* Opens a recogniser of the call's model, with the options' scene and confidence. */
stipple_status camera_open_recogniser(const struct invocation *call, stipple_catalogue *catalogue,
                                      const struct camera_options *options, stipple_recogniser **recogniser,
                                      stipple_error *error);

/* Opens standard input. NULL once it has reported why not. */
stipple_stream *camera_open_stream(const struct camera_options *options);

/* Tells of a damaged frame, but ever more rarely as `count` grows, so that a log does not fill the disk. */
void camera_report_skip(uint64_t count, const char *message);

/* As `conclude`, naming standard input if its content was at fault. */
enum exit_status camera_conclude(stipple_status status, const stipple_error *error);

/* Prints a line a frame, or a change, until the stream ends. It takes up changes to the catalogue as they are
 * made. */
enum exit_status watch_stream(const struct invocation *call, stipple_catalogue *catalogue,
                              const struct camera_options *options);

#endif
