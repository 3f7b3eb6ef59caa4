/* MJPEG streams: the frames must not depend on the pieces in which the bytes arrive. */
#include "camera/frames/frames.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* A checksum of where the frames lie. */
static uint64_t split(const uint8_t *bytes, size_t size, size_t piece)
{
    struct mjpeg_splitter splitter = {0};
    struct span pending = {bytes, 0};
    uint64_t checksum = 0;
    for (bool has_ended = false; !has_ended;) {
        const size_t more = size_min(piece, size - (size_t)(pending.bytes - bytes) - pending.size);
        pending.size += more;
        has_ended = more == 0;
        for (struct span frame; (frame = mjpeg_split(&splitter, &pending, has_ended)).size > 0;)
            checksum = (checksum * 1000003 + (size_t)(frame.bytes - bytes)) * 1000003 + frame.size;
    }
    if (pending.size > 0)
        abort();
    return checksum;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size > 0 && split(bytes, size, size) != split(bytes, size, 1 + bytes[size - 1] % 16U))
        abort();
    return 0;
}
