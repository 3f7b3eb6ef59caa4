/* Classifying the stream on standard input: a line a frame, smoothed by a vote, or a line a change. */
#include "cli/camera/camera.h"

#include "cli/camera/presence.h"
#include "cli/classify/answers.h"
#include "cli/output.h"
#include "common/error.h"

#include <stdlib.h>
#include <time.h>

enum {
    FRAMES_ELSEWHERE = 60 /* in a row: longer than warm-up, or than an arm is in the way */
};
static const double refresh_seconds = 0.25, timeout_seconds = 3600;

struct watch {
    const struct invocation *call;
    stipple_catalogue *catalogue;
    const struct camera_options *options;
    stipple_recogniser *recogniser;
    struct match_list examples; /* the photos of the nearest examples, as they were last looked up */
    stipple_recognition latest; /* of the last frame that could be read, while its recogniser is open */
    uint64_t latest_number;
    struct vote {
        stipple_sighting sighting;
        stipple_answer answer;
    } * recent; /* a ring of the frames to smooth over */
    size_t recent_count;
    size_t newest;
    struct presence presence;
    double refreshed;
    uint64_t answered, skipped, dropped, elsewhere;
};

/* Replaces the recogniser, unless the new one cannot be opened. */
static stipple_status open_recogniser(struct watch *watch, stipple_error *error)
{
    stipple_recogniser *opened;
    TRY(camera_open_recogniser(watch->call, watch->catalogue, watch->options, &opened, error));
    stipple_recogniser_close(watch->recogniser);
    watch->recogniser = opened;
    watch->recent_count = 0;
    watch->latest = (stipple_recognition){0};
    matches_release(&watch->examples);
    return STIPPLE_OK;
}

/* While the catalogue is locked or half relabelled, the old recogniser goes on answering. */
static void refresh(struct watch *watch, double seconds)
{
    if (seconds - watch->refreshed < refresh_seconds)
        return;
    watch->refreshed = seconds;
    bool is_current;
    if (stipple_recogniser_is_current(watch->recogniser, &is_current, NULL) == STIPPLE_OK && !is_current)
        open_recogniser(watch, NULL);
}

static bool agree(const struct vote *a, const struct vote *b)
{
    return a->answer.label == b->answer.label &&
           (a->sighting.sight == STIPPLE_EMPTY) == (b->sighting.sight == STIPPLE_EMPTY);
}

static const struct vote *recent_at(const struct watch *watch, size_t age)
{
    const size_t length = watch->options->smoothed_frames;
    return &watch->recent[(watch->newest + length - age) % length];
}

/* Takes the commonest answer of the recent frames, as last given. Objects move, so they are not smoothed. */
static void smooth(struct watch *watch, stipple_recognition *recognition)
{
    watch->newest = (watch->newest + 1) % watch->options->smoothed_frames;
    watch->recent[watch->newest] = (struct vote){recognition->sighting, recognition->answer};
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
    recognition->sighting = recent_at(watch, winner)->sighting;
    recognition->answer = recent_at(watch, winner)->answer;
}

/* Caches an example's photo, or takes it from the cache if the catalogue was locked. */
static void cache_example(struct match_list *cache, struct match *example, bool is_locked)
{
    size_t at = 0;
    while (at < cache->count && cache->items[at].photo.image_id != example->photo.image_id)
        at++;
    if (example->photo.path && at < cache->count)
        match_set_photo(&cache->items[at], &example->photo);
    else if (example->photo.path)
        matches_gather(cache, 0, &example->photo, 0, NULL);
    else if (is_locked && at < cache->count)
        match_set_photo(example, &cache->items[at].photo);
}

/* Takes `line`. While the catalogue is locked, an example that has not come up before has no path. */
static stipple_status print_frame_json(struct watch *watch, json_t *line,
                                       const stipple_recognition *recognition, stipple_error *error)
{
    struct answer answer;
    const stipple_status status = answer_look_up(&answer, watch->catalogue, recognition, error);
    for (size_t i = 0; i < recognition->answer.nearest_count; i++)
        cache_example(&watch->examples, &answer.examples[i], status == STIPPLE_BUSY);
    print_json(answer_json(line, &answer));
    answer_release(&answer);
    return status == STIPPLE_BUSY ? STIPPLE_OK : status;
}

static stipple_status print_frame(struct watch *watch, uint64_t number,
                                  const stipple_recognition *recognition, stipple_error *error)
{
    if (watch->call->json)
        return print_frame_json(watch, json_pack("{ss sI}", "path", "-", "frame", (json_int_t)number),
                                recognition, error);
    char name[32];
    snprintf(name, sizeof name, "frame %llu", (unsigned long long)number);
    answer_print_line(name, recognition);
    return STIPPLE_OK;
}

/* The local time and its offset, as RFC 3339 has them. */
static void format_now(char text[static 32])
{
    const time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    const size_t length = strftime(text, 24, "%Y-%m-%dT%H:%M:%S", &local);
    const unsigned minutes = (unsigned)labs(local.tm_gmtoff) / 60;
    snprintf(text + length, 8, "%c%02u:%02u", local.tm_gmtoff < 0 ? '-' : '+', minutes / 60 % 24,
             minutes % 60);
}

static stipple_status print_change(struct watch *watch, stipple_error *error)
{
    char now[32];
    format_now(now);
    if (!watch->call->json) {
        presence_print(&watch->presence, now);
        return STIPPLE_OK;
    }
    json_t *line =
        json_pack("{ss sI ss}", "path", "-", "frame", (json_int_t)watch->latest_number, "time", now);
    return print_frame_json(watch, presence_json(line, &watch->presence), &watch->latest, error);
}

static stipple_status show_frame(struct watch *watch, uint64_t number, stipple_recognition *recognition,
                                 stipple_error *error)
{
    if (!watch->options->prints_changes) {
        smooth(watch, recognition);
        return print_frame(watch, number, recognition, error);
    }
    watch->latest = *recognition;
    watch->latest_number = number;
    const bool has_changed = presence_update(&watch->presence, recognition, watch->options->smoothed_frames);
    return has_changed ? print_change(watch, error) : STIPPLE_OK;
}

/* Things still in view have not left, so only a stream too short for any change has more to print. */
static stipple_status show_end(struct watch *watch, stipple_error *error)
{
    const bool is_short = watch->answered < watch->options->smoothed_frames;
    return is_short && presence_settle(&watch->presence, (size_t)watch->answered) ? print_change(watch, error)
                                                                                  : STIPPLE_OK;
}

static stipple_status answer_frame(struct watch *watch, const stipple_arrival *arrival, stipple_error *error)
{
    stipple_recognition recognition;
    const stipple_status status =
        stipple_recognise_frame(watch->recogniser, &arrival->frame, &recognition, error);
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
    watch->answered++;
    return show_frame(watch, arrival->number, &recognition, error);
}

static stipple_status answer_frames(struct watch *watch, stipple_stream *stream, stipple_error *error)
{
    stipple_arrival arrival = {0};
    stipple_status status = STIPPLE_OK;
    while (status == STIPPLE_OK && output_flush() && !arrival.has_ended) {
        status = stipple_stream_next(stream, timeout_seconds, &arrival, error);
        if (!arrival.frame.bytes)
            continue;
        watch->dropped = arrival.number - watch->answered - watch->skipped;
        refresh(watch, arrival.seconds);
        status = answer_frame(watch, &arrival, error);
    }
    return status == STIPPLE_OK && arrival.has_ended ? show_end(watch, error) : status;
}

static enum exit_status watch_input(struct watch *watch)
{
    stipple_stream *stream = camera_open_stream(watch->options);
    if (!stream)
        return EXIT_FAILED;
    stipple_catalogue_set_waiting(watch->catalogue, false);
    stipple_error error;
    const stipple_status status = answer_frames(watch, stream, &error);
    stipple_stream_close(stream);
    if (watch->dropped > 0)
        say("dropped %llu stale frame%s of a live source; --every-frame keeps them",
            (unsigned long long)watch->dropped, plural(watch->dropped));
    if (status != STIPPLE_OK || watch->answered > 0)
        return camera_conclude(status, &error);
    say("standard input: no frame could be read");
    return EXIT_FAILED;
}

enum exit_status watch_stream(const struct invocation *call, stipple_catalogue *catalogue,
                              const struct camera_options *options)
{
    struct watch watch = {call, catalogue, options,
                          .recent = or_exit(calloc(options->smoothed_frames, sizeof *watch.recent))};
    stipple_error error;
    enum exit_status result = conclude(open_recogniser(&watch, &error), &error);
    if (result == EXIT_DONE)
        result = watch_input(&watch);
    stipple_recogniser_close(watch.recogniser);
    matches_release(&watch.examples);
    presence_release(&watch.presence);
    free(watch.recent);
    return result;
}
