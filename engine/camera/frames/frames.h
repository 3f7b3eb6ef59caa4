/* Reading, decoding and comparing the frames of a stream. */
#ifndef STIPPLE_CAMERA_FRAMES_FRAMES_H
#define STIPPLE_CAMERA_FRAMES_FRAMES_H

#include "codec/codec.h"
#include "codec/span.h"
#include "image/image.h"

#include <stipple/stream.h>

#include <stdbool.h>
#include <stddef.h>

/* A frame's bytes to pixels, whether they are raw or encoded. */

/* The bytes in a raw frame. Refuses a size that is 0, or past the limit. */
stipple_status frame_raw_size(stipple_layout layout, uint32_t width, uint32_t height, size_t *size,
                              stipple_error *error);

/* As codec_decode_detail. */
stipple_status frame_decode(const stipple_frame *frame, uint32_t short_side, enum detail detail,
                            struct picture *picture, stipple_error *error);

/* Finding where the frames of an MJPEG stream begin and end, as its bytes arrive. */

/* Start from a zeroed struct. Its offsets count from the frame's first byte. */
struct mjpeg_splitter {
    bool is_in_frame;
    size_t examined;
    size_t last_segment; /* where the latest segment began, until what follows it has been seen */
    size_t last_end;
    uint32_t width; /* as the frame's header gives them, or else 0 */
    uint32_t height;
};

/*
 * Removes from `pending` the next frame and whatever came before it, and gives the frame, which is empty if
 * more bytes are needed. Call again with the bytes that were left, followed by new ones. A frame may be
 * damaged, which is for the decoder to find.
 */
struct span mjpeg_split(struct mjpeg_splitter *splitter, struct span *pending, bool has_ended);

/* Cutting what a file descriptor gives into frames. */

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

/* Telling a camera, by its steady frame rate, from a program that writes frames as fast as it can. */

#define PACE_GAPS 16

/* Start from a zeroed struct. */
struct pace {
    double gaps[PACE_GAPS];
    size_t count;
    double last_arrival;
    bool is_steady;
};

void pace_note(struct pace *pace, double seconds);

/* Tiny copies of frames, for telling whether the exposure has settled and whether anything has moved. */

#define SMALL_FRAME_SIDE 24

struct small_frame {
    uint8_t rgb[3 * SMALL_FRAME_SIDE * SMALL_FRAME_SIDE];
};

stipple_status small_frame_make(const struct image *image, struct small_frame *small, stipple_error *error);

bool small_frame_is_black(const struct small_frame *small);

/* Whether they differ by more than noise, compression and flicker explain. */
bool small_frames_differ(const struct small_frame *a, const struct small_frame *b);

/* Two measures of each channel. A moving object changes only one of them, and exposure changes both. */
struct exposure {
    int mean[3];
    int bright[3]; /* the level that a twentieth of the picture passes */
};

struct exposure exposure_of(const struct small_frame *small);

/* Counts the warm-up: the first frames, whose exposure is unlike that of all in the last third. */
size_t exposure_count_warm_up(const struct exposure *exposures, size_t count);

#endif
