#include "cli/camera/watch.h"

#include "cli/output.h"

#include <stdlib.h>

enum {
    FRAMES_ELSEWHERE = 60 /* in a row: longer than warm-up, or than an arm is in the way */
};
static const double refresh_seconds = 0.25, patience_seconds = 3600;

struct watch {
    struct recogniser *recogniser;
    const struct camera_options *options;
    void *vector;
    struct recognition *recent; /* a ring of the frames to smooth over */
    size_t recent_count;
    size_t newest;
    double refreshed;
    uint64_t answered, skipped, dropped, elsewhere;
};

static void make_room(struct watch *watch)
{
    watch->vector =
        or_exit(realloc(watch->vector, stipple_classifier_kind(watch->recogniser->classifier)->size));
    watch->recent_count = 0;
}

/* If the catalogue cannot be used just now, as while it is locked or in the middle of relabelling, the old
 * answers go on. */
static void refresh(struct watch *watch, double seconds)
{
    struct recogniser *present = watch->recogniser, next;
    if (seconds - watch->refreshed < refresh_seconds)
        return;
    watch->refreshed = seconds;
    if (recogniser_is_current(present))
        return;
    if (recogniser_open(&next, present->call, present->catalogue, &watch->options->scene, NULL) !=
        STIPPLE_OK) {
        recogniser_close(&next);
        return;
    }
    recogniser_close(present);
    *present = next;
    make_room(watch);
}

static bool agree(const struct recognition *a, const struct recognition *b)
{
    return a->answer.label == b->answer.label &&
           (a->sighting.sight == STIPPLE_EMPTY) == (b->sighting.sight == STIPPLE_EMPTY);
}

static const struct recognition *recent_at(const struct watch *watch, size_t age)
{
    const size_t length = watch->options->smoothed_frames;
    return &watch->recent[(watch->newest + length - age) % length];
}

/* The latest of the recent frames that gave the commonest answer. */
static const struct recognition *smooth(struct watch *watch, const struct recognition *recognition)
{
    watch->newest = (watch->newest + 1) % watch->options->smoothed_frames;
    watch->recent[watch->newest] = *recognition;
    watch->recent_count += watch->recent_count < watch->options->smoothed_frames;
    size_t winner = 0, most_votes = 0;
    for (size_t age = 0; age + most_votes < watch->recent_count; age++) {
        size_t votes = 0;
        for (size_t other = age; other < watch->recent_count; other++)
            votes += agree(recent_at(watch, age), recent_at(watch, other));
        if (votes > most_votes) {
            winner = age;
            most_votes = votes;
        }
    }
    return recent_at(watch, winner);
}

static stipple_status answer_frame(struct watch *watch, const stipple_arrival *arrival, stipple_error *error)
{
    struct recogniser *recogniser = watch->recogniser;
    struct recognition recognition = {0};
    stipple_status status = stipple_scene_describe(recogniser->scene, recogniser->describer, &arrival->frame,
                                                   watch->vector, &recognition.sighting, error);
    if (status == STIPPLE_NO_MEMORY || (status == STIPPLE_INVALID && watch->answered == 0))
        return status;
    if (status != STIPPLE_OK) {
        char message[sizeof error->message + 32];
        snprintf(message, sizeof message, "frame %llu: %s", (unsigned long long)arrival->number,
                 error->message);
        camera_report_skip(++watch->skipped, message);
        return STIPPLE_OK;
    }
    watch->elsewhere = recognition.sighting.sight == STIPPLE_ELSEWHERE ? watch->elsewhere + 1 : 0;
    if (watch->elsewhere == FRAMES_ELSEWHERE)
        say("the frames do not show the background; if the camera has moved, run `stipple learn --background "
            "-`");
    if (recognition.sighting.sight != STIPPLE_EMPTY)
        status = stipple_classify(recogniser->classifier, watch->vector, 1, 1, &recognition.answer, error);
    if (status != STIPPLE_OK)
        return status;
    stipple_scene_settle(recogniser->scene, &recognition.sighting, &recognition.answer);
    watch->answered++;
    return recogniser_print_frame(recogniser, arrival->number, smooth(watch, &recognition), error);
}

static stipple_status answer_frames(struct watch *watch, stipple_stream *stream, stipple_error *error)
{
    stipple_arrival arrival = {0};
    stipple_status status = STIPPLE_OK;
    while (status == STIPPLE_OK && output_flush() && !arrival.has_ended) {
        status = stipple_stream_next(stream, patience_seconds, &arrival, error);
        if (!arrival.frame.bytes)
            continue;
        watch->dropped = arrival.number - watch->answered - watch->skipped;
        refresh(watch, arrival.seconds);
        status = answer_frame(watch, &arrival, error);
    }
    return status;
}

enum exit_status watch_stream(struct recogniser *recogniser, const struct camera_options *options)
{
    stipple_stream *stream = camera_open_stream(options);
    if (!stream)
        return EXIT_FAILED;
    struct watch watch = {.recogniser = recogniser,
                          .options = options,
                          .recent = or_exit(calloc(options->smoothed_frames, sizeof *watch.recent))};
    make_room(&watch);
    stipple_catalogue_set_waiting(recogniser->catalogue, false);
    stipple_error error;
    const stipple_status status = answer_frames(&watch, stream, &error);
    stipple_stream_close(stream);
    free(watch.recent);
    free(watch.vector);
    if (watch.dropped > 0)
        say("dropped %llu stale frame%s of a live source; --every-frame keeps them",
            (unsigned long long)watch.dropped, plural(watch.dropped));
    if (status != STIPPLE_OK || watch.answered > 0)
        return camera_conclude(status, &error);
    say("standard input: no frame could be read");
    return EXIT_FAILED;
}
