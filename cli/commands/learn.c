/* `stipple learn`: teaching a label or a background, from files or a stream. */
#include "cli/camera/camera.h"
#include "cli/operands.h"
#include "cli/output.h"
#include "cli/progress.h"

#include <stipple/labels.h>
#include <stipple/learn.h>

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const double usual_seconds = 10, seconds_a_frame = 0.25;
static const size_t few_frames = 15;

static void report_frame(void *count, const char *message)
{
    camera_report_skip(++*(uint64_t *)count, message);
}

static void report_file(void *unused, const char *message)
{
    (void)unused;
    progress_clear();
    say("%s", message);
}

static void print_counts(const struct invocation *call, const char *label, const char *unit,
                         const stipple_learn_counts *counts)
{
    const struct {
        const char *key;
        const char *words;
        size_t count;
    } skipped[] = {
        {"warm_up", "of warm-up", counts->warm_up},
        {"repeated", "too alike", counts->repeated},
        {"empty", "with nothing there", counts->empty},
        {"unreadable", "unreadable", counts->unreadable},
    };
    json_t *line =
        !call->json ? NULL
                    : or_exit(json_pack("{so sI so}", "label", json_text(label), "learnt",
                                        (json_int_t)counts->learnt, "capture_id",
                                        counts->capture_id ? json_integer(counts->capture_id) : json_null()));
    if (!line) {
        fputs("learnt ", stdout);
        print_text(stdout, label ? label : "the background");
        printf(" from %zu %s%s", counts->learnt, unit, plural(counts->learnt));
    }
    for (size_t i = 0, shown = 0; i < sizeof skipped / sizeof skipped[0]; i++) {
        if (line)
            json_object_set_new(line, skipped[i].key, json_integer((json_int_t)skipped[i].count));
        else if (skipped[i].count > 0)
            printf("%s %zu %s", shown++ ? "," : "; skipped", skipped[i].count, skipped[i].words);
    }
    if (line)
        print_json(line);
    else
        putchar('\n');
    output_flush();
}

static enum exit_status report(const struct invocation *call, const char *label, bool is_stream,
                               const stipple_learn_counts *counts)
{
    if (counts->learnt > 0 || call->json)
        print_counts(call, label, is_stream ? "frame" : "image", counts);
    if (counts->learnt == 0) {
        say("nothing was learnt: %s", counts->empty > 0        ? "only the background was there"
                                      : counts->warm_up > 0    ? "the frames were black; is the lens covered?"
                                      : counts->unreadable > 0 ? "no picture could be read"
                                                               : "no frame came in time");
        return EXIT_FAILED;
    }
    if (counts->ran_out_of_time && counts->repeated > 0 && counts->learnt < few_frames)
        say("time ran out; turn and move the object to give more distinct frames");
    if (counts->left_out > 0)
        say("the default model leaves out %zu of them, by the --where, --labels or --source that it was "
            "trained "
            "with; `stipple train` makes one that takes every example",
            counts->left_out);
    if (counts->labelled_otherwise > 0)
        say("%zu of them had another label, which stays; `stipple label remove` takes a wrong one off",
            counts->labelled_otherwise);
    if (is_stream && counts->elsewhere > 0)
        say("the frames do not show the background, so they were learnt whole; if the camera has moved, run "
            "`stipple learn --background -`");
    return !is_stream && counts->unreadable > 0 ? EXIT_FAILED : EXIT_DONE;
}

static enum exit_status learn_stream(const struct invocation *call, stipple_catalogue *catalogue,
                                     const struct camera_options *camera, stipple_learn_options options)
{
    stipple_stream *stream = camera_open_stream(camera);
    if (!stream)
        return EXIT_FAILED;
    uint64_t skipped = 0;
    options.skip = report_frame;
    options.skip_context = &skipped;
    stipple_learn_counts counts;
    stipple_error error;
    const stipple_status status = stipple_learn_stream(catalogue, stream, &options, &counts, &error);
    stipple_stream_close(stream);
    progress_clear();
    if (status == STIPPLE_OK)
        return report(call, options.label, true, &counts);
    if (counts.learnt > 0)
        print_counts(call, options.label, "frame", &counts);
    return camera_conclude(status, &error);
}

static enum exit_status learn_files(const struct invocation *call, stipple_catalogue *catalogue, size_t first,
                                    stipple_learn_options options)
{
    options.skip = report_file;
    stipple_learn_counts counts;
    stipple_error error;
    const stipple_status status = stipple_learn_files(catalogue, call->operands + first,
                                                      call->operand_count - first, &options, &counts, &error);
    progress_clear();
    return status == STIPPLE_OK ? report(call, options.label, false, &counts) : conclude(status, &error);
}

static enum exit_status forget_backgrounds(const struct invocation *call)
{
    if (call->operand_count > 0)
        return usage_error(call, "--forget-background takes no label or image");
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_WRITE);
    if (!catalogue)
        return EXIT_FAILED;
    size_t count = 0;
    stipple_error error;
    const stipple_status status = stipple_backgrounds_forget(catalogue, &count, &error);
    close_catalogue(catalogue, true);
    if (status == STIPPLE_OK && call->json)
        print_json(json_pack("{sI}", "forgotten", (json_int_t)count));
    else if (status == STIPPLE_OK)
        printf("forgot %zu background%s\n", count, plural(count));
    return conclude(status, &error);
}

/* A file ends by itself, but a pipe may show a still scene for ever. */
static bool read_limits(const struct invocation *call, stipple_learn_options *options)
{
    int64_t frames = 0;
    if (!option_integer(call, "frames", 1, 1000000, &frames))
        return false;
    options->frames = (size_t)frames;
    struct stat input;
    const double for_frames = seconds_a_frame * (double)frames;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISREG(input.st_mode))
        options->seconds = for_frames > usual_seconds ? for_frames : usual_seconds;
    return option_real(call, "seconds", 0, 86400, &options->seconds);
}

/* A mistyped path should not leave an empty catalogue behind. */
static bool has_a_picture(const struct invocation *call, size_t first)
{
    for (size_t i = call->operand_count; i-- > first;)
        if (access(call->operands[i], F_OK) == 0)
            return true;
    say("%s: %s", call->operands[first], strerror(errno));
    return false;
}

static enum exit_status run(const struct invocation *call)
{
    if (option_given(call, "forget-background"))
        return forget_backgrounds(call);
    const size_t first = option_given(call, "background") ? 0 : 1;
    if (call->operand_count <= first)
        return usage_error(call, "give a label or --background, and then images or \"-\"");
    struct camera_options camera;
    stipple_learn_options options = {.label = first ? call->operands[0] : NULL};
    if ((options.label && !operand_is_label(call, options.label)) ||
        !camera_options_read(call, first, &camera) || !read_limits(call, &options))
        return EXIT_USAGE;
    options.scene = camera.scene;
    stipple_error error;
    if (options.label && stipple_label_check(options.label, &error) != STIPPLE_OK)
        return usage_error(call, "%s", with_hint(&error).text);
    if (!camera.is_stream && !has_a_picture(call, first))
        return EXIT_FAILED;
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_CREATE);
    if (!catalogue)
        return EXIT_FAILED;
    interrupt_catch();
    const enum exit_status result = camera.is_stream ? learn_stream(call, catalogue, &camera, options)
                                                     : learn_files(call, catalogue, first, options);
    close_catalogue(catalogue, result == EXIT_DONE);
    return result;
}

const struct command learn_command = {
    .name = "learn",
    .section = SECTION_RECOGNISE,
    .operands = "LABEL IMAGE...",
    .summary = "teach an object, from files or a camera",
    .details = "The examples count at once; `stipple train` then makes the answers better. \"-\"\n"
               "reads a stream from standard input: it skips the camera's warm-up, and keeps\n"
               "distinct frames until it has enough or time runs out, so turn the object slowly.\n"
               "\n"
               "With --background in place of a label, it learns the empty scene. From then on,\n"
               "`learn` and `classify` describe only what stands before it.",
    .example = "stipple learn 'blue mug' mug1.jpg mug2.jpg\n"
               "rpicam-vid -n -t 0 --codec mjpeg --flush -o - | stipple learn --background -\n"
               "rpicam-vid -n -t 0 --codec mjpeg --flush -o - | stipple learn 'blue mug' --frames 30 -",
    .options =
        (const struct option_spec[]){
            {"background", 0, NULL, "learn the empty scene"},
            {"forget-background", 0, NULL, "forget every background"},
            {"frames", 0, "N", "frames to keep (default: 30 from a camera, 20 for a background)"},
            {"seconds", 0, "S", "stop this long after the first frame (default: 10 for a pipe; 0 is never)"},
            CAMERA_OPTIONS,
            {0},
        },
    .run = run,
};
