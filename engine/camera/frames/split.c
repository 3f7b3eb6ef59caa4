/*
 * Cutting the bytes of a stream into frames: raw ones by their size, and MJPEG by its markers.
 *
 * A frame is walked segment by segment, so the markers of an embedded thumbnail do not end it. Bytes between
 * frames, such as multipart headers or padding, are passed over. Each byte is examined at most a few times
 * for each frame that could hold it.
 */
#include "camera/frames/frames.h"

#include "codec/codec.h"
#include "codec/formats/chunks.h"

#include <stipple/limits.h>

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define FRAME_START SPAN_OF("\xff\xd8\xff")

enum {
    MARKER_BASELINE = 0xc0,
    MARKER_PROGRESSIVE = 0xc2,
    MARKER_SIZE = 2
};

/* The offset of the first frame that starts from `from` and before `before`; otherwise `before`. */
static size_t find_start(struct span bytes, size_t from, size_t before)
{
    const size_t end = size_min(bytes.size, before + FRAME_START.size - 1);
    const uint8_t *found =
        from < end ? memmem(bytes.bytes + from, end - from, FRAME_START.bytes, FRAME_START.size) : NULL;
    return found ? (size_t)(found - bytes.bytes) : before;
}

static void note_size(struct mjpeg_splitter *splitter, struct segment segment)
{
    if (segment.marker < MARKER_BASELINE || segment.marker > MARKER_PROGRESSIVE)
        return;
    span_take(&segment.payload, 1);
    splitter->height = span_take_big_endian(&segment.payload, 2);
    splitter->width = span_take_big_endian(&segment.payload, 2);
}

/* The size of the frame that starts `bytes`, or 0 if that is not known yet. */
static size_t measure(struct mjpeg_splitter *splitter, struct span bytes, bool has_ended)
{
    for (;;) {
        struct span rest = bytes;
        span_take(&rest, splitter->examined);
        /* The next marker is needed to check that the segment's length was right. */
        if (rest.size < MARKER_SIZE && !has_ended)
            return 0;
        const struct segment segment = jpeg_take_segment(&rest);
        const size_t begin = splitter->examined + segment.before.size, end = bytes.size - rest.size;

        /* A segment that was cut short swallows the start of the next frame, and no marker follows it. */
        if (splitter->last_end && (segment.before.size > 0 || !segment.marker)) {
            const size_t start = find_start(bytes, splitter->last_segment + MARKER_SIZE, splitter->last_end);
            if (start < splitter->last_end)
                return start;
            splitter->last_end = 0;
        }
        if (segment.marker == MARKER_END_OF_IMAGE)
            return end;
        if (segment.marker == MARKER_START_OF_IMAGE || (!segment.marker && has_ended))
            return begin;
        if (rest.size == 0 && !has_ended) {
            splitter->examined = segment.marker ? begin : bytes.size - 1;
            return 0;
        }
        note_size(splitter, segment);
        splitter->last_segment = begin;
        splitter->examined = splitter->last_end = end;
    }
}

struct span mjpeg_split(struct mjpeg_splitter *splitter, struct span *pending, bool has_ended)
{
    if (!splitter->is_in_frame) {
        const size_t start = find_start(*pending, 0, pending->size);
        if (start == pending->size) {
            span_take(pending, start - size_min(start, has_ended ? 0 : FRAME_START.size - 1));
            return (struct span){0};
        }
        span_take(pending, start);
        *splitter = (struct mjpeg_splitter){.is_in_frame = true, .examined = MARKER_SIZE};
    }
    const size_t size = measure(splitter, *pending, has_ended);
    splitter->is_in_frame = size == 0;
    return span_take(pending, size);
}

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
    return FAIL_WITH(error, STIPPLE_NOT_IMAGE, STIPPLE_REMEDY_SEND_MJPEG,
                     "%s; send MJPEG, or give raw frames' layout and size", what);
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
    if (!pending->bytes) /* nothing has been read yet */
        return STIPPLE_OK;
    if (!source->has_given_a_frame && source->skipped == 0)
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
