/* Finding where the frames of an MJPEG stream begin and end, as its bytes arrive. */
#ifndef STIPPLE_CAMERA_FRAMES_MJPEG_H
#define STIPPLE_CAMERA_FRAMES_MJPEG_H

#include "codec/span.h"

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

#endif
