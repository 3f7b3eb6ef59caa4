/* WebP through libwebp. An animation is known by its first frame. */
#include "codec/format.h"
#include "codec/optional/library.h"

#include <webp/decode.h>
#include <webp/demux.h>

/* The headers' usual entry points are inline wrappers round those named Internal. */
#define FUNCTIONS(each)                                                                                      \
    each(WebPInitDecoderConfigInternal) each(WebPGetFeaturesInternal) each(WebPDecode)                       \
        each(WebPFreeDecBuffer) each(WebPAnimDecoderNewInternal) each(WebPAnimDecoderGetNext)                \
            each(WebPAnimDecoderDelete)
DEFINE_LIBRARY(STIPPLE_WEBP_LIBRARY, FUNCTIONS, NULL);

enum {
    RIFF_HEADER_SIZE = 12,
    SPARE_RESOLUTION = 4 /* libwebp shrinks by averaging, so it leaves this much for the better filter */
};

/* VP8X is left out of the picture, because its flags change when metadata is added. */
static stipple_status find_parts(struct span file, struct parts *parts, stipple_error *error)
{
    (void)error;
    span_take(&file, RIFF_HEADER_SIZE);
    while (file.size > 0) {
        const struct span type = span_take(&file, 4);
        const struct span data = span_take(&file, span_take_little_endian(&file, 4));
        span_take(&file, data.size % 2);
        if (span_is(type, "EXIF"))
            parts_add(parts, PART_EXIF, data);
        else if (span_is(type, "XMP "))
            parts_add(parts, PART_XMP, data);
        else if (span_is(type, "ICCP"))
            parts_add(parts, PART_ICC, data);
        else if (span_is(type, "VP8 ") || span_is(type, "VP8L") || span_is(type, "ALPH") ||
                 span_is(type, "ANMF"))
            parts_add_picture(parts, data);
    }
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

static stipple_status decode_still(struct span file, WebPDecoderConfig *config, struct canvas *canvas,
                                   stipple_error *error)
{
    const size_t reduction = size_min(canvas->width, canvas->height) / SPARE_RESOLUTION / canvas->short_side;
    if (reduction > 1) {
        config->options.use_scaling = 1;
        config->options.scaled_width = (int)(canvas->width / reduction);
        config->options.scaled_height = (int)(canvas->height / reduction);
    }
    WebPDecBuffer *out = &config->output;
    out->colorspace = config->input.has_alpha ? MODE_RGBA : MODE_RGB;
    TRY(explain(lib.WebPDecode(file.bytes, file.size, config), error));
    const struct raster raster = {out->u.RGBA.rgba, (uint32_t)out->width, (uint32_t)out->height,
                                  config->input.has_alpha ? 4 : 3, (size_t)out->u.RGBA.stride};
    const stipple_status status = canvas_draw(canvas, &raster, error);
    lib.WebPFreeDecBuffer(out);
    return status;
}

static stipple_status decode_first_frame(struct span file, struct canvas *canvas, stipple_error *error)
{
    WebPAnimDecoder *decoder =
        lib.WebPAnimDecoderNewInternal(&(WebPData){file.bytes, file.size}, NULL, WEBP_DEMUX_ABI_VERSION);
    uint8_t *rgba;
    int shown_until;
    stipple_status status;
    if (decoder && lib.WebPAnimDecoderGetNext(decoder, &rgba, &shown_until))
        status = canvas_draw(
            canvas, &(struct raster){rgba, canvas->width, canvas->height, 4, (size_t)canvas->width * 4},
            error);
    else
        status = explain(VP8_STATUS_BITSTREAM_ERROR, error);
    lib.WebPAnimDecoderDelete(decoder);
    return status;
}

static stipple_status decode(struct span file, struct canvas *canvas, stipple_error *error)
{
    WebPDecoderConfig config;
    TRY(library_load(&library, error));
    if (!lib.WebPInitDecoderConfigInternal(&config, WEBP_DECODER_ABI_VERSION))
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "the installed libwebp is not the version that this build needs");
    TRY(explain(lib.WebPGetFeaturesInternal(file.bytes, file.size, &config.input, WEBP_DECODER_ABI_VERSION),
                error));
    TRY(canvas_set_size(canvas, (uint32_t)config.input.width, (uint32_t)config.input.height, error));
    if (config.input.has_animation)
        return decode_first_frame(file, canvas, error);
    return decode_still(file, &config, canvas, error);
}

const struct reader reader_webp = {find_parts, decode};
