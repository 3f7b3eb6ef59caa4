/*
 * Choosing the frames of a stream to learn. Warm-up is judged in hindsight, by holding the first frames until
 * later ones show the settled exposure, so a short recording with no warm-up loses nothing.
 */
#include "camera/lesson.h"

#include "base/memory.h"
#include "camera/frames/frames.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    OPENING_FRAMES = 45,
    BACKGROUND_FRAMES = 20,
    LIVE_FRAMES = 30,
    RECORDED_FRAMES = 1000,
    MOST_REMEMBERED = 1000
};
static const double poll_seconds = 0.1, start_up_seconds = 3;
static const double live_spacing = 0.2; /* gives a person the time to turn the object */

struct candidate {
    struct look look;
    double seconds;
};

struct chooser {
    struct lesson lesson;
    bool is_live;
    bool is_warm;
    bool has_seen_object;
    struct candidate opening[OPENING_FRAMES];
    struct exposure exposures[OPENING_FRAMES];
    size_t opening_count;
    struct candidate spares[LESSON_BATCH]; /* distinct but too soon; they make up a count that falls short */
    size_t spare_count;
    struct glimpse *learnt; /* the latest MOST_REMEMBERED */
    double last_learnt;
};

static size_t wanted_frames(const struct chooser *chooser)
{
    const stipple_learn_options *options = chooser->lesson.options;
    return options->frames    ? options->frames
           : !options->label  ? BACKGROUND_FRAMES
           : chooser->is_live ? LIVE_FRAMES
                              : RECORDED_FRAMES;
}

static bool has_enough(const struct chooser *chooser)
{
    return chooser->lesson.added >= wanted_frames(chooser);
}

static bool is_too_soon(const struct chooser *chooser, double seconds)
{
    const double limit = chooser->lesson.options->seconds;
    const double spacing =
        limit > 0 ? fmin(live_spacing, limit / 2 / (double)wanted_frames(chooser)) : live_spacing;
    return chooser->is_live && chooser->lesson.added > 0 && seconds - chooser->last_learnt < spacing;
}

static stipple_status learn_if_distinct(struct chooser *chooser, struct candidate *candidate, bool may_wait,
                                        stipple_error *error)
{
    struct lesson *lesson = &chooser->lesson;
    struct glimpse glimpse;
    TRY(glimpse_make(&candidate->look.picture.image, &glimpse, error));
    for (size_t i = size_min(lesson->added, MOST_REMEMBERED); i-- > 0;)
        if (!glimpses_differ(&glimpse, &chooser->learnt[i])) {
            lesson->counts->repeated++;
            return STIPPLE_OK;
        }
    if (may_wait && is_too_soon(chooser, candidate->seconds)) {
        struct candidate *spare = &chooser->spares[chooser->spare_count++ % LESSON_BATCH];
        const struct candidate oldest = *spare;
        *spare = *candidate;
        *candidate = oldest;
        return STIPPLE_OK;
    }
    chooser->learnt[lesson->added % MOST_REMEMBERED] = glimpse;
    chooser->last_learnt = candidate->seconds;
    return lesson_add(lesson, &candidate->look, error);
}

/* Releases the candidate. */
static stipple_status consider(struct chooser *chooser, struct candidate *candidate, bool may_wait,
                               stipple_error *error)
{
    const stipple_sight sight = candidate->look.sighting.sight;
    /* Where the object has been seen before the background, a frame without it is blocked, as by an arm. */
    const bool is_blocked = sight == STIPPLE_ELSEWHERE && chooser->has_seen_object;
    stipple_status status = STIPPLE_OK;
    if (!has_enough(chooser) && !is_blocked)
        status = sight == STIPPLE_EMPTY || !chooser->lesson.options->label
                     ? lesson_add(&chooser->lesson, &candidate->look, error)
                     : learn_if_distinct(chooser, candidate, may_wait, error);
    image_release(&candidate->look.picture.image);
    return status;
}

static stipple_status end_opening(struct chooser *chooser, stipple_error *error)
{
    chooser->is_warm = true;
    const size_t warm_up = exposure_count_warm_up(chooser->exposures, chooser->opening_count);
    chooser->lesson.counts->warm_up += warm_up;
    for (size_t i = warm_up; i < chooser->opening_count; i++)
        TRY(consider(chooser, &chooser->opening[i], true, error));
    return STIPPLE_OK;
}

static stipple_status glimpse_frame(const stipple_frame *frame, struct glimpse *glimpse, stipple_error *error)
{
    struct picture small;
    TRY(frame_decode(frame, GLIMPSE_SIDE, &small, error));
    const stipple_status status = glimpse_make(&small.image, glimpse, error);
    image_release(&small.image);
    return status;
}

static stipple_status take_frame(struct chooser *chooser, const stipple_arrival *arrival,
                                 stipple_error *error)
{
    struct candidate candidate = {.seconds = arrival->seconds};
    struct glimpse whole;
    stipple_error cause;
    if ((!chooser->is_warm && glimpse_frame(&arrival->frame, &whole, &cause) != STIPPLE_OK) ||
        lesson_look(&chooser->lesson, &arrival->frame, &candidate.look, &cause) != STIPPLE_OK) {
        char name[32];
        snprintf(name, sizeof name, "frame %" PRIu64, arrival->number);
        error_name(&cause, name);
        return lesson_skip(&chooser->lesson, &cause, error);
    }
    chooser->has_seen_object |= candidate.look.sighting.sight == STIPPLE_OBJECT;
    if (chooser->is_warm)
        return consider(chooser, &candidate, true, error);
    /* A background may truly be black. */
    if (chooser->opening_count == 0 && chooser->lesson.options->label && glimpse_is_black(&whole)) {
        chooser->lesson.counts->warm_up++;
        image_release(&candidate.look.picture.image);
        return STIPPLE_OK;
    }
    chooser->exposures[chooser->opening_count] = exposure_of(&whole);
    chooser->opening[chooser->opening_count++] = candidate;
    return chooser->opening_count == OPENING_FRAMES ? end_opening(chooser, error) : STIPPLE_OK;
}

static stipple_status watch(struct chooser *chooser, stipple_stream *stream, stipple_error *error)
{
    struct lesson *lesson = &chooser->lesson;
    const double limit = lesson->options->seconds > 0 ? lesson->options->seconds : INFINITY;
    double deadline = limit + start_up_seconds;
    while (!has_enough(chooser) && work_report(&lesson->catalogue->work, "learning", lesson->added,
                                               wanted_frames(chooser), NULL) == STIPPLE_OK) {
        stipple_arrival arrival;
        TRY(stipple_stream_next(stream, poll_seconds, &arrival, error));
        lesson->counts->ran_out_of_time = arrival.seconds > deadline && !arrival.has_ended;
        if (arrival.has_ended || lesson->counts->ran_out_of_time)
            break;
        chooser->is_live |= arrival.is_live;
        if (!arrival.frame.bytes)
            continue;
        deadline = fmin(deadline, arrival.seconds + limit);
        TRY(take_frame(chooser, &arrival, error));
    }
    return STIPPLE_OK;
}

static stipple_status use_held_frames(struct chooser *chooser, stipple_error *error)
{
    if (!chooser->is_warm)
        TRY(end_opening(chooser, error));
    for (size_t i = 0; i < size_min(chooser->spare_count, LESSON_BATCH); i++)
        TRY(consider(chooser, &chooser->spares[i], false, error));
    return STIPPLE_OK;
}

static stipple_status choose(struct chooser *chooser, stipple_stream *stream, stipple_error *error)
{
    chooser->lesson.is_of_one_place = true;
    chooser->learnt = array_new(MOST_REMEMBERED, sizeof *chooser->learnt);
    if (!chooser->learnt)
        return FAIL_NO_MEMORY(error);
    const stipple_status status = watch(chooser, stream, error);
    const stipple_status rest = use_held_frames(chooser, status == STIPPLE_OK ? error : NULL);
    for (size_t i = 0; i < OPENING_FRAMES; i++)
        image_release(&chooser->opening[i].look.picture.image);
    for (size_t i = 0; i < LESSON_BATCH; i++)
        image_release(&chooser->spares[i].look.picture.image);
    free(chooser->learnt);
    return status == STIPPLE_OK ? rest : status;
}

stipple_status stipple_learn_stream(stipple_catalogue *catalogue, stipple_stream *stream,
                                    const stipple_learn_options *options, stipple_learn_counts *counts,
                                    stipple_error *error)
{
    struct chooser chooser = {0};
    stipple_status status = lesson_begin(&chooser.lesson, catalogue, options, counts, error);
    if (status == STIPPLE_OK)
        status = choose(&chooser, stream, error);
    return lesson_end(&chooser.lesson, status, error);
}
