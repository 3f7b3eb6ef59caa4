/* Frames from a camera, a pipe or a file: MJPEG, or raw pixels of a known size. */
#ifndef STIPPLE_STREAM_H
#define STIPPLE_STREAM_H

#include <stipple/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Raw rows have no padding. YUV is BT.601, with luma from 16 to 235 unless it is called full. */
typedef enum stipple_layout {
    STIPPLE_ENCODED, /* the bytes of an image file; in a stream, of a JPEG */
    STIPPLE_RGB24,
    STIPPLE_BGR24,
    STIPPLE_GREY,
    STIPPLE_YUV420, /* three planes */
    STIPPLE_YUV420_FULL,
    STIPPLE_NV12,
    STIPPLE_YUYV
} stipple_layout;

/* One picture, borrowed. For an image file in memory, `bytes` and `size` are enough. */
typedef struct stipple_frame {
    const void *bytes;
    size_t size;
    stipple_layout layout;
    uint32_t width; /* may be 0 for an encoded frame */
    uint32_t height;
} stipple_frame;

/* A live source's frames are dropped once they are stale; any other source is made to wait. */
typedef enum stipple_liveness {
    STIPPLE_LIVE_IF_PACED, /* live while frames come at a camera's steady pace, and never for a file */
    STIPPLE_LIVE,
    STIPPLE_RECORDED
} stipple_liveness;

/* A zeroed struct reads MJPEG. */
typedef struct stipple_stream_options {
    stipple_layout layout;
    uint32_t width; /* of raw frames */
    uint32_t height;
    stipple_liveness liveness;
} stipple_stream_options;

typedef struct stipple_stream stipple_stream;

/* Starts a thread that reads from a file descriptor, which stays the caller's to close afterwards. */
STIPPLE_API stipple_status stipple_stream_open(int file, const stipple_stream_options *options,
                                               stipple_stream **stream, stipple_error *error);
STIPPLE_API void stipple_stream_close(stipple_stream *stream);

typedef struct stipple_arrival {
    stipple_frame frame; /* valid until the next call; `bytes` is NULL if none came. It may be damaged */
    uint64_t number;     /* counts the stream's frames from 0, dropped ones too */
    double seconds;      /* from the stream's opening until it came, or until the wait ended */
    bool is_live;
    bool has_ended;
} stipple_arrival;

/* Waits up to `timeout` seconds for a frame. Input that holds no frames is STIPPLE_NOT_IMAGE. */
STIPPLE_API stipple_status stipple_stream_next(stipple_stream *stream, double timeout,
                                               stipple_arrival *arrival, stipple_error *error);

#endif
