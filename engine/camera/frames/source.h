/* Cutting what a file descriptor gives into frames. */
#ifndef STIPPLE_CAMERA_FRAMES_SOURCE_H
#define STIPPLE_CAMERA_FRAMES_SOURCE_H

#include "camera/frames/mjpeg.h"

#include <stipple/stream.h>

struct source {
    int file;
    int stop;            /* reading gives up once this is readable */
    stipple_frame shape; /* of raw frames, with their size */
    struct mjpeg_splitter splitter;
    struct buffer input;
    size_t used;
    uint64_t skipped; /* bytes that were in no frame */
    bool has_given_a_frame;
    bool has_ended;
};

/* The frame is valid until the next call. Its `bytes` are NULL at the end; a stop is STIPPLE_CANCELLED. */
stipple_status source_next(struct source *source, stipple_frame *frame, stipple_error *error);

#endif
