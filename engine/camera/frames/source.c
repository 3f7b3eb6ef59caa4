#include "camera/frames/source.h"

#include "codec/codec.h"

#include <stipple/limits.h>

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    READ_SIZE = 1 << 17,
    MOST_BYTES_BEFORE_FRAMES = 1 << 23 /* joining a stream half way skips less than a frame */
};

static stipple_status read_more(struct source *source, stipple_error *error)
{
    struct buffer *input = &source->input;
    TRY(buffer_reserve(input, READ_SIZE, error));
    if (input->bytes && source->used > 0)
        memmove(input->bytes, input->bytes + source->used, input->size - source->used);
    input->size -= source->used;
    source->used = 0;

    struct pollfd files[] = {{.fd = source->file, .events = POLLIN}, {.fd = source->stop, .events = POLLIN}};
    const int ready = poll(files, COUNT_OF(files), -1);
    if (ready > 0 && files[1].revents)
        return FAIL(error, STIPPLE_CANCELLED, "stopped");
    const ssize_t got = ready > 0 ? read(source->file, input->bytes + input->size, READ_SIZE) : -1;
    if (got < 0 && errno != EINTR && errno != EAGAIN)
        return FAIL(error, STIPPLE_IO, "cannot be read: %s", strerror(errno));
    input->size += got > 0 ? (size_t)got : 0;
    source->has_ended = got == 0;
    return STIPPLE_OK;
}

static stipple_status refuse(const char *what, stipple_error *error)
{
    return FAIL(error, STIPPLE_NOT_IMAGE,
                "%s; send MJPEG (rpicam-vid --codec mjpeg --flush, ffmpeg -f mjpeg), or give raw frames' "
                "layout and size",
                what);
}

/* Other images can hold a JPEG preview, and H.264 is what cameras send unless told otherwise. */
static stipple_status check_opening(struct span opening, stipple_error *error)
{
    const char *format = NULL;
    if (span_has_at(opening, 0, SPAN_OF("\0\0\0\1")))
        return refuse("this is H.264 or H.265 video", error);
    if (opening.size > 0 && opening.bytes[0] != 0xff)
        codec_identify(opening.bytes, size_min(opening.size, CODEC_HEAD_SIZE), &format, NULL);
    if (format)
        return FAIL(error, STIPPLE_NOT_IMAGE, "this is a %s file and not MJPEG; give the file's name",
                    format);
    return STIPPLE_OK;
}

static stipple_status cut_jpeg(struct source *source, struct span *pending, stipple_frame *frame,
                               stipple_error *error)
{
    if (pending->bytes && !source->has_given_a_frame && source->skipped == 0)
        TRY(check_opening(*pending, error));
    const size_t size_before = pending->size;
    struct span found = mjpeg_split(&source->splitter, pending, source->has_ended);
    if (pending->size > STIPPLE_MAX_FRAME_BYTES && found.size == 0)
        return FAIL(error, STIPPLE_TOO_LARGE, "a frame is past the limit of %d MiB",
                    STIPPLE_MAX_FRAME_BYTES >> 20);
    source->skipped += size_before - pending->size - found.size;
    if (found.size > 0)
        *frame = (stipple_frame){found.bytes, found.size, STIPPLE_ENCODED, source->splitter.width,
                                 source->splitter.height};
    else if (!source->has_given_a_frame && source->skipped > MOST_BYTES_BEFORE_FRAMES)
        return refuse("no JPEG frame was found", error);
    return STIPPLE_OK;
}

static stipple_status cut(struct source *source, stipple_frame *frame, stipple_error *error)
{
    struct span pending = span_of_buffer(&source->input);
    span_take(&pending, source->used);
    if (source->shape.layout == STIPPLE_ENCODED) {
        TRY(cut_jpeg(source, &pending, frame, error));
    } else if (pending.size >= source->shape.size || (source->has_ended && pending.size > 0)) {
        const struct span found = span_take(&pending, source->shape.size);
        *frame = source->shape;
        frame->bytes = found.bytes;
        frame->size = found.size;
    }
    source->used = source->input.size - pending.size;
    return STIPPLE_OK;
}

stipple_status source_next(struct source *source, stipple_frame *frame, stipple_error *error)
{
    *frame = (stipple_frame){0};
    TRY(cut(source, frame, error));
    while (!frame->bytes && !source->has_ended) {
        TRY(read_more(source, error));
        TRY(cut(source, frame, error));
    }
    source->has_given_a_frame |= frame->bytes != NULL;
    if (source->has_given_a_frame)
        return STIPPLE_OK;
    return source->skipped ? refuse("no JPEG frame was found", error)
                           : FAIL(error, STIPPLE_NOT_IMAGE, "it ended before any frame came");
}
