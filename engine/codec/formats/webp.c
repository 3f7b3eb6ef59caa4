/* WebP through libwebp. An animation is known by its first frame. */
#include "base/library.h"
#include "codec/formats/chunks.h"

#include <webp/decode.h>
#include <webp/demux.h>

/* The headers' usual entry points are inline wrappers round those named Internal. */
#define FUNCTIONS(each)                                                                                      \
    each(WebPInitDecoderConfigInternal) each(WebPGetFeaturesInternal) each(WebPDecode)                       \
        each(WebPFreeDecBuffer) each(WebPDemuxInternal) each(WebPDemuxGetFrame) each(WebPDemuxDelete)
DEFINE_LIBRARY(STIPPLE_WEBP_LIBRARY, FUNCTIONS, NULL, 2);

enum {
    RIFF_HEADER_SIZE = 12,
    FORMAT_LOSSY = 1,
    SPARE_RESOLUTION = 4 /* libwebp shrinks by averaging, so it leaves this much for the better filter */
};

/* Widens `extent` to hold a frame of an animation. Like the size of a canvas, it is the last x and y. */
static void add_frame(struct span frame, uint32_t extent[2])
{
    uint32_t last[2];
    for (size_t i = 0; i < 2; i++)
        last[i] = 2 * span_take_little_endian(&frame, 3);
    for (size_t i = 0; i < 2; i++) {
        last[i] += span_take_little_endian(&frame, 3);
        extent[i] = last[i] > extent[i] ? last[i] : extent[i];
    }
}

static bool has_margin(struct span canvas_size, const uint32_t extent[2])
{
    return span_take_little_endian(&canvas_size, 3) != extent[0] ||
           span_take_little_endian(&canvas_size, 3) != extent[1];
}

/*
 * VP8X is left out of the picture, because its flags change when metadata is added. The size in it counts
 * only where the frames do not imply it.
 */
static stipple_status parse(struct span file, struct container *container, stipple_error *error)
{
    (void)error;
    struct span canvas_size = {0};
    uint32_t extent[2] = {0};
    bool is_animated = false;
    span_take(&file, RIFF_HEADER_SIZE);
    for (struct span type, data; webp_take_chunk(&file, &type, &data);) {
        if (span_is(type, "EXIF"))
            container_add(container, BLOCK_EXIF, data);
        else if (span_is(type, "XMP "))
            container_add(container, BLOCK_XMP, data);
        else if (span_is(type, "ICCP"))
            container_add(container, BLOCK_ICC, data);
        else if (span_is(type, "VP8 ") || span_is(type, "VP8L") || span_is(type, "ALPH") ||
                 span_is(type, "ANMF"))
            container_hash(container, data);
        if (span_is(type, "VP8X")) {
            canvas_size = data;
            span_take(&canvas_size, 4);
        } else if (span_is(type, "ANMF")) {
            is_animated = true;
            add_frame(data, extent);
        }
    }
    if (is_animated && has_margin(canvas_size, extent))
        container_hash(container, canvas_size);
    return STIPPLE_OK;
}

static stipple_status explain(VP8StatusCode code, stipple_error *error)
{
    if (code == VP8_STATUS_OK)
        return STIPPLE_OK;
    if (code == VP8_STATUS_OUT_OF_MEMORY)
        return FAIL_NO_MEMORY(error);
    return FAIL(error, STIPPLE_DAMAGED, "damaged WebP: %s",
                code == VP8_STATUS_NOT_ENOUGH_DATA ? "it is truncated" : "its data is corrupt");
}

static stipple_status read_features(struct span file, WebPDecoderConfig *config, stipple_error *error)
{
    if (!lib.WebPInitDecoderConfigInternal(config, WEBP_DECODER_ABI_VERSION))
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "the installed libwebp is not the version that this build needs");
    return explain(
        lib.WebPGetFeaturesInternal(file.bytes, file.size, &config->input, WEBP_DECODER_ABI_VERSION), error);
}

/* libwebp holds lossless pixels whole at any scale, and codes alpha as a lossless picture of its own. */
static stipple_status decode_whole(struct span file, WebPDecoderConfig *config, struct sink *sink,
                                   struct raster *raster, stipple_error *error)
{
    const WebPDecoderOptions *options = &config->options;
    const uint64_t pixels = (uint64_t)config->input.width * (uint64_t)config->input.height;
    const uint64_t kept =
        options->use_scaling ? (uint64_t)options->scaled_width * (uint64_t)options->scaled_height : pixels;
    const uint64_t held = config->input.format != FORMAT_LOSSY ? 4 : config->input.has_alpha ? 5 : 0;
    const WebPDecBuffer *out = &config->output;
    const size_t channels = out->colorspace == MODE_RGBA ? 4 : 3;
    TRY(sink_reserve(sink, held * pixels + channels * kept, error));
    TRY(explain(lib.WebPDecode(file.bytes, file.size, config), error));
    *raster = (struct raster){out->u.RGBA.rgba, (uint32_t)out->width, (uint32_t)out->height, channels,
                              (size_t)out->u.RGBA.stride};
    return STIPPLE_OK;
}

static stipple_status decode_still(struct span file, WebPDecoderConfig *config, struct sink *sink,
                                   stipple_error *error)
{
    const size_t reduction = size_min(sink->width, sink->height) / SPARE_RESOLUTION / sink->short_side;
    if (reduction > 1) {
        config->options.use_scaling = 1;
        config->options.scaled_width = (int)(sink->width / reduction);
        config->options.scaled_height = (int)(sink->height / reduction);
    }
    config->output.colorspace = config->input.has_alpha ? MODE_RGBA : MODE_RGB;
    struct raster raster;
    TRY(decode_whole(file, config, sink, &raster, error));
    return sink_push_raster(sink, &raster, error);
}

/* The rest of the animation's canvas is transparent, and so is made a row at a time. */
static stipple_status draw_frame(const WebPIterator *frame, WebPDecoderConfig *config, struct sink *sink,
                                 stipple_error *error)
{
    const struct span coded = {frame->fragment.bytes, frame->fragment.size};
    TRY(read_features(coded, config, error));
    config->output.colorspace = MODE_RGBA;
    struct raster raster;
    TRY(decode_whole(coded, config, sink, &raster, error));
    const size_t left = (size_t)frame->x_offset, top = (size_t)frame->y_offset;
    if (left + raster.width > sink->width || top + raster.height > sink->height)
        return explain(VP8_STATUS_BITSTREAM_ERROR, error);
    TRY(sink_start(sink, sink->width, sink->height, 1, error));
    uint8_t *row = array_zeroed(sink->width, 4);
    if (!row)
        return FAIL_NO_MEMORY(error);
    for (size_t y = 0; y < sink->height; y++) {
        if (y >= top && y < top + raster.height)
            memcpy(row + left * 4, raster.pixels + (y - top) * raster.stride, (size_t)raster.width * 4);
        else if (y == top + raster.height)
            memset(row, 0, (size_t)sink->width * 4);
        sink_push_row(sink, row, 4);
    }
    free(row);
    return STIPPLE_OK;
}

static stipple_status read_picture(struct span file, WebPDecoderConfig *config, struct sink *sink,
                                   stipple_error *error)
{
    TRY(read_features(file, config, error));
    TRY(sink_set_size(sink, (uint32_t)config->input.width, (uint32_t)config->input.height, error));
    if (!config->input.has_animation)
        return decode_still(file, config, sink, error);
    WebPDemuxer *frames =
        lib.WebPDemuxInternal(&(WebPData){file.bytes, file.size}, 0, NULL, WEBP_DEMUX_ABI_VERSION);
    WebPIterator first;
    const stipple_status status = frames && lib.WebPDemuxGetFrame(frames, 1, &first)
                                      ? draw_frame(&first, config, sink, error)
                                      : explain(VP8_STATUS_BITSTREAM_ERROR, error);
    lib.WebPDemuxDelete(frames);
    return status;
}

static stipple_status decode(struct span file, struct sink *sink, stipple_error *error)
{
    TRY(library_load(&library, error));
    WebPDecoderConfig config = {0};
    const stipple_status status = library_outcome(read_picture(file, &config, sink, error), error);
    lib.WebPFreeDecBuffer(&config.output);
    return status;
}

static stipple_status load(const char *format, stipple_error *error)
{
    (void)format;
    return library_load(&library, error);
}

const struct reader reader_webp = {parse, decode, load};
