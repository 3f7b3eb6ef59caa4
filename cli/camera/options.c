/* Reading the options for streams and scenes, and opening the stream on standard input. */
#include "cli/camera/camera.h"

#include "cli/output.h"
#include "cli/progress.h"

#include <ctype.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reads plain decimal numbers with the given characters between them, such as "x++" for 64x48+0+8. */
static bool read_numbers(const char *text, const char *separators, double *numbers)
{
    for (;; separators++) {
        text += strspn(text, " ");
        char digits[16], *end;
        const size_t length = strspn(text, "0123456789.");
        if (length == 0 || length >= sizeof digits)
            return false;
        snprintf(digits, sizeof digits, "%.*s", (int)length, text);
        *numbers++ = strtod(digits, &end);
        text += length;
        if (*end || tolower((unsigned char)*text++) != *separators)
            return false;
        if (!*separators)
            return true;
    }
}

bool crop_parse(const char *text, stipple_crop *crop)
{
    double numbers[4];
    if (read_numbers(text, "x++", numbers) || read_numbers(text, ":::", numbers))
        *crop = (struct stipple_crop){numbers[2], numbers[3], numbers[0], numbers[1]};
    else if (read_numbers(text, ",,,", numbers))
        *crop = (struct stipple_crop){numbers[0], numbers[1], numbers[2], numbers[3]};
    return crop->width > 0 && crop->height > 0;
}

bool option_crop(const struct invocation *call, stipple_crop *crop)
{
    const char *text = option_text(call, "crop");
    if (!text || crop_parse(text, crop))
        return true;
    usage_error(call, "--crop takes WxH+X+Y or X,Y,W,H, such as 320x240+160+120, not '%s'", text);
    return false;
}

static bool read_raw(const struct invocation *call, stipple_stream_options *stream)
{
    /* ffmpeg's names, and then rpicam-vid's and V4L2's. rpicam-vid's yuv420 has JPEG's full range. */
    static const char *const names[] = {"rgb24",   "bgr24", "gray",   "yuv420p", "yuvj420p", "nv12",
                                        "yuyv422", "rgb",   "yuv420", "yuyv",    NULL};
    static const stipple_layout layouts[] = {STIPPLE_RGB24,       STIPPLE_BGR24, STIPPLE_GREY, STIPPLE_YUV420,
                                             STIPPLE_YUV420_FULL, STIPPLE_NV12,  STIPPLE_YUYV, STIPPLE_RGB24,
                                             STIPPLE_YUV420_FULL, STIPPLE_YUYV};
    int layout = -1;
    if (!option_choice(call, "raw", names, &layout))
        return false;
    const char *size = option_text(call, "size");
    if (layout < 0 && !size)
        return true;
    double sides[2];
    if (layout < 0 || !size || !read_numbers(size, "x", sides) || fmin(sides[0], sides[1]) < 1 ||
        fmax(sides[0], sides[1]) > UINT32_MAX || strchr(size, '.')) {
        usage_error(call, "raw frames need a layout and a size, such as --raw yuv420p --size 640x480");
        return false;
    }
    *stream = (stipple_stream_options){
        .layout = layouts[layout], .width = (uint32_t)sides[0], .height = (uint32_t)sides[1]};
    return true;
}

static bool check_source(const struct invocation *call, size_t first, bool is_stream)
{
    static const char *const for_streams[] = {"raw",     "live",   "every-frame", "smooth",
                                              "changes", "frames", "seconds",     NULL};
    for (const char *const *name = for_streams; *name && !is_stream; name++)
        if (option_given(call, *name))
            return !usage_error(call, "--%s is for a stream; give \"-\" in place of files", *name);
    if (is_stream && call->operand_count > first + 1)
        return !usage_error(call, "give \"-\" or files, but not both");
    if (is_stream && isatty(STDIN_FILENO))
        return !usage_error(call, "\"-\" reads a stream; pipe a camera or a file into it");
    if (option_given(call, "live") && option_given(call, "every-frame"))
        return !usage_error(call, "give --live or --every-frame, but not both");
    return true;
}

bool camera_options_read(const struct invocation *call, size_t first, struct camera_options *options)
{
    *options = (struct camera_options){.scene.ignore_backgrounds = option_given(call, "no-background"),
                                       .prints_changes = option_given(call, "changes"),
                                       .least_confidence = NAN};
    for (size_t i = first; i < call->operand_count; i++)
        options->is_stream |= strcmp(call->operands[i], "-") == 0;
    int64_t smoothed = options->prints_changes ? FRAMES_FOR_A_CHANGE : 1;
    if (!check_source(call, first, options->is_stream) || !option_crop(call, &options->scene.crop) ||
        !read_raw(call, &options->stream) ||
        !option_real(call, "confidence", 0, 1, &options->least_confidence) ||
        !option_integer(call, "smooth", 1, MOST_SMOOTHED_FRAMES, &smoothed))
        return false;
    options->smoothed_frames = (size_t)smoothed;
    options->stream.liveness = option_given(call, "live")          ? STIPPLE_LIVE
                               : option_given(call, "every-frame") ? STIPPLE_RECORDED
                                                                   : STIPPLE_LIVE_IF_PACED;
    return true;
}

stipple_status camera_open_recogniser(const struct invocation *call, stipple_catalogue *catalogue,
                                      const struct camera_options *options, stipple_recogniser **recogniser,
                                      stipple_error *error)
{
    const stipple_status status =
        stipple_recogniser_open(catalogue, option_text(call, "model"), &options->scene, recogniser, error);
    if (status != STIPPLE_OK || isnan(options->least_confidence))
        return status;
    return stipple_recogniser_set_confidence(*recogniser, options->least_confidence, error);
}

stipple_stream *camera_open_stream(const struct camera_options *options)
{
#ifdef __GLIBC__
    /* Each frame would otherwise hand its memory back to the kernel, and the next would fault it in again. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
    stipple_stream *stream;
    stipple_error error;
    if (stipple_stream_open(STDIN_FILENO, &options->stream, &stream, &error) != STIPPLE_OK)
        say("standard input: %s", with_hint(&error).text);
    return stream;
}

void camera_report_skip(uint64_t count, const char *message)
{
    progress_clear();
    if (count <= 8)
        say("skipped %s", message);
    else if ((count & (count - 1)) == 0)
        say("skipped %s (%llu so far)", message, (unsigned long long)count);
}

enum exit_status camera_conclude(stipple_status status, const stipple_error *error)
{
    if (status != STIPPLE_NOT_IMAGE)
        return conclude(status, error);
    say("standard input: %s", with_hint(error).text);
    return EXIT_FAILED;
}
