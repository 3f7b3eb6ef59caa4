/*
 * A frame is walked segment by segment, so the markers of an embedded thumbnail do not end it. Bytes between
 * frames, such as multipart headers or padding, are passed over. Each byte is examined at most a few times
 * for each frame that could hold it.
 */
#include "camera/frames/mjpeg.h"

#include "codec/formats/chunks.h"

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
        /* What follows a segment shows whether its length was true, and that takes a marker's worth. */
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
