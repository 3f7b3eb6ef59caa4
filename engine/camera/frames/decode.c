/*
 * Decoding a frame, whether it is an image file or raw RGB or YUV.
 *
 * Raw frames are converted a row at a time, with the matrix of ITU-R BT.601 in 14-bit fixed point.
 */
#include "camera/frames/frames.h"

#include "codec/format.h"

#include <stipple/limits.h>

enum {
    FRACTION_BITS = 14
};

struct yuv_matrix {
    int black, luma, red_v, green_u, green_v, blue_u;
};

static const struct yuv_matrix video_range = {16, 19077, 26149, 6419, 13320, 33050};
static const struct yuv_matrix full_range = {0, 16384, 22970, 5638, 11700, 29032};

static uint64_t half_up(uint32_t side)
{
    return ((uint64_t)side + 1) / 2;
}

stipple_status frame_raw_size(stipple_layout layout, uint32_t width, uint32_t height, size_t *size,
                              stipple_error *error)
{
    const uint64_t pixels = (uint64_t)width * height;
    if (pixels == 0 || layout < STIPPLE_RGB24 || layout > STIPPLE_YUYV)
        return FAIL(error, STIPPLE_INVALID, "raw frames need a layout, a width and a height");
    const uint64_t bytes = layout == STIPPLE_RGB24 || layout == STIPPLE_BGR24 ? 3 * pixels
                           : layout == STIPPLE_GREY                           ? pixels
                           : layout == STIPPLE_YUYV                           ? 4 * half_up(width) * height
                                                    : pixels + 2 * half_up(width) * half_up(height);
    if (pixels > STIPPLE_MAX_FRAME_BYTES || bytes > STIPPLE_MAX_FRAME_BYTES)
        return FAIL(error, STIPPLE_TOO_LARGE, "a frame of %ux%u is past the limit of %d MiB", width, height,
                    STIPPLE_MAX_FRAME_BYTES >> 20);
    *size = (size_t)bytes;
    return STIPPLE_OK;
}

/* Where one row's samples are. Two pixels share each U and V. */
struct yuv_row {
    const uint8_t *luma, *u, *v;
    size_t luma_step, chroma_step;
};

static struct yuv_row find_yuv_row(const stipple_frame *frame, size_t y)
{
    const uint8_t *bytes = frame->bytes;
    const size_t pairs = (size_t)half_up(frame->width);
    if (frame->layout == STIPPLE_YUYV) {
        const uint8_t *row = bytes + 4 * pairs * y;
        return (struct yuv_row){row, row + 1, row + 3, 2, 4};
    }
    const uint8_t *luma = bytes + y * frame->width, *chroma = bytes + (size_t)frame->width * frame->height;
    if (frame->layout == STIPPLE_NV12)
        return (struct yuv_row){luma, chroma + y / 2 * 2 * pairs, chroma + y / 2 * 2 * pairs + 1, 1, 2};
    const uint8_t *u = chroma + y / 2 * pairs;
    return (struct yuv_row){luma, u, u + pairs * (size_t)half_up(frame->height), 1, 1};
}

static inline uint8_t to_level(int scaled)
{
    return (uint8_t)(scaled < 0 ? 0 : scaled >= 256 << FRACTION_BITS ? 255 : scaled >> FRACTION_BITS);
}

static inline void yuv_to_rgb(const struct yuv_matrix *matrix, int luma, int u, int v, uint8_t *rgb)
{
    const int grey = (luma - matrix->black) * matrix->luma + (1 << (FRACTION_BITS - 1));
    rgb[0] = to_level(grey + matrix->red_v * (v - 128));
    rgb[1] = to_level(grey - matrix->green_u * (u - 128) - matrix->green_v * (v - 128));
    rgb[2] = to_level(grey + matrix->blue_u * (u - 128));
}

/* Halving first, to the size of the chroma planes, converts a quarter as many pixels. */
static void convert_yuv_row(const stipple_frame *frame, size_t y, bool is_halved, uint8_t *restrict rgb)
{
    const struct yuv_matrix matrix = frame->layout == STIPPLE_YUV420_FULL ? full_range : video_range;
    const struct yuv_row row = find_yuv_row(frame, is_halved ? 2 * y : y);
    if (!is_halved) {
        for (size_t x = 0; x < frame->width; x++)
            yuv_to_rgb(&matrix, row.luma[x * row.luma_step], row.u[x / 2 * row.chroma_step],
                       row.v[x / 2 * row.chroma_step], rgb + 3 * x);
        return;
    }
    const uint8_t *below = find_yuv_row(frame, 2 * y + 1).luma;
    for (size_t x = 0; x < frame->width / 2; x++) {
        const size_t left = 2 * x * row.luma_step, right = left + row.luma_step;
        yuv_to_rgb(&matrix, (row.luma[left] + row.luma[right] + below[left] + below[right] + 2) / 4,
                   row.u[x * row.chroma_step], row.v[x * row.chroma_step], rgb + 3 * x);
    }
}

static void convert_row(const stipple_frame *frame, size_t y, bool is_halved, uint8_t *restrict rgb)
{
    const uint8_t *bytes = frame->bytes;
    const size_t width = frame->width;
    if (frame->layout == STIPPLE_RGB24) {
        memcpy(rgb, bytes + 3 * y * width, 3 * width);
    } else if (frame->layout == STIPPLE_BGR24) {
        for (size_t x = 0; x < width; x++)
            for (size_t channel = 0; channel < 3; channel++)
                rgb[3 * x + channel] = bytes[3 * (y * width + x) + 2 - channel];
    } else if (frame->layout == STIPPLE_GREY) {
        for (size_t x = 0; x < width; x++)
            memset(rgb + 3 * x, bytes[y * width + x], 3);
    } else {
        convert_yuv_row(frame, y, is_halved, rgb);
    }
}

static stipple_status paint_raw(const stipple_frame *frame, struct sink *sink, stipple_error *error)
{
    size_t size = 0;
    TRY(frame_raw_size(frame->layout, frame->width, frame->height, &size, error));
    if (frame->size != size)
        return FAIL(error, STIPPLE_DAMAGED, "%zu bytes, where a frame of %ux%u has %zu; is the size right?",
                    frame->size, frame->width, frame->height, size);
    const bool is_halved = frame->layout >= STIPPLE_YUV420 && frame->width % 2 == 0 &&
                           frame->height % 2 == 0 &&
                           size_min(frame->width, frame->height) / 2 >= sink->short_side;
    TRY(sink_set_size(sink, frame->width, frame->height, error));
    TRY(sink_start(sink, frame->width, frame->height, is_halved ? 2 : 1, error));
    for (size_t y = 0; y < frame->height >> is_halved; y++) {
        convert_row(frame, y, is_halved, sink_next_row(sink));
        sink_end_row(sink);
    }
    return STIPPLE_OK;
}

stipple_status frame_decode(const stipple_frame *frame, uint32_t short_side, enum detail detail,
                            struct picture *picture, stipple_error *error)
{
    if (frame->layout == STIPPLE_ENCODED)
        return codec_decode_detail(frame->bytes, frame->size, short_side, detail, picture, error);
    struct sink sink = {.short_side = short_side, .detail = detail};
    const stipple_status status = paint_raw(frame, &sink, error);
    *picture = (struct picture){.width = frame->width, .height = frame->height, .format = "raw"};
    if (status == STIPPLE_OK) {
        picture->image = resizer_take_image(&sink.resizer);
        picture->detail = resizer_take_image(&sink.detail_resizer);
    }
    sink_release(&sink);
    return status;
}
