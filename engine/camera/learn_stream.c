/*
 * Choosing the frames of a stream to learn. The first frames are held until later ones show the settled
 * exposure, and only then is the warm-up dropped. So a short recording with no warm-up loses nothing.
 */
#include "camera/capture.h"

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
    struct segmentation segmentation;
    double seconds;
};

struct selector {
    struct capture capture;
    bool is_live;
    bool is_warm;
    bool has_seen_object;
    struct candidate opening[OPENING_FRAMES];
    struct exposure exposures[OPENING_FRAMES];
    size_t opening_count;
    /* Distinct frames that came too soon after another. They are learnt at the end if there are too few. */
    struct candidate deferred[CAPTURE_BATCH];
    size_t deferred_count;
    struct small_frame *learnt; /* the latest MOST_REMEMBERED */
    double last_learnt;
};

static size_t wanted_frames(const struct selector *selector)
{
    const stipple_learn_options *options = selector->capture.options;
    return options->frames     ? options->frames
           : !options->label   ? BACKGROUND_FRAMES
           : selector->is_live ? LIVE_FRAMES
                               : RECORDED_FRAMES;
}

static bool has_enough(const struct selector *selector)
{
    return selector->capture.added >= wanted_frames(selector);
}

static bool is_too_soon(const struct selector *selector, double seconds)
{
    const double limit = selector->capture.options->seconds;
    const double spacing =
        limit > 0 ? fmin(live_spacing, limit / 2 / (double)wanted_frames(selector)) : live_spacing;
    return selector->is_live && selector->capture.added > 0 && seconds - selector->last_learnt < spacing;
}

static stipple_status learn_if_distinct(struct selector *selector, struct candidate *candidate, bool may_wait,
                                        stipple_error *error)
{
    struct capture *capture = &selector->capture;
    struct small_frame small;
    TRY(small_frame_make(&candidate->segmentation.picture.image, &small, error));
    for (size_t i = size_min(capture->added, MOST_REMEMBERED); i-- > 0;)
        if (!small_frames_differ(&small, &selector->learnt[i])) {
            capture->counts->repeated++;
            return STIPPLE_OK;
        }
    if (may_wait && is_too_soon(selector, candidate->seconds)) {
        struct candidate *slot = &selector->deferred[selector->deferred_count++ % CAPTURE_BATCH];
        const struct candidate oldest = *slot;
        *slot = *candidate;
        *candidate = oldest;
        return STIPPLE_OK;
    }
    selector->learnt[capture->added % MOST_REMEMBERED] = small;
    selector->last_learnt = candidate->seconds;
    return capture_add(capture, &candidate->segmentation, error);
}

/* Releases the candidate. */
static stipple_status consider(struct selector *selector, struct candidate *candidate, bool may_wait,
                               stipple_error *error)
{
    const stipple_sight sight = candidate->segmentation.sighting.sight;
    /* Once the object has been segmented, a frame that matches no background is blocked, as by an arm. */
    const bool is_blocked = sight == STIPPLE_ELSEWHERE && selector->has_seen_object;
    stipple_status status = STIPPLE_OK;
    if (!has_enough(selector) && !is_blocked)
        status = sight == STIPPLE_EMPTY || !selector->capture.options->label
                     ? capture_add(&selector->capture, &candidate->segmentation, error)
                     : learn_if_distinct(selector, candidate, may_wait, error);
    picture_release(&candidate->segmentation.picture);
    return status;
}

static stipple_status end_opening(struct selector *selector, stipple_error *error)
{
    selector->is_warm = true;
    const size_t warm_up = exposure_count_warm_up(selector->exposures, selector->opening_count);
    selector->capture.counts->warm_up += warm_up;
    for (size_t i = warm_up; i < selector->opening_count; i++)
        TRY(consider(selector, &selector->opening[i], true, error));
    return STIPPLE_OK;
}

static stipple_status decode_small(const stipple_frame *frame, struct small_frame *small,
                                   stipple_error *error)
{
    struct picture decoded;
    TRY(frame_decode(frame, SMALL_FRAME_SIDE, DETAIL_NONE, &decoded, error));
    const stipple_status status = small_frame_make(&decoded.image, small, error);
    image_release(&decoded.image);
    return status;
}

static stipple_status take_frame(struct selector *selector, const stipple_arrival *arrival,
                                 stipple_error *error)
{
    struct candidate candidate = {.seconds = arrival->seconds};
    struct small_frame whole;
    stipple_error cause;
    if ((!selector->is_warm && decode_small(&arrival->frame, &whole, &cause) != STIPPLE_OK) ||
        capture_segment(&selector->capture, &arrival->frame, &candidate.segmentation, &cause) != STIPPLE_OK) {
        char name[32];
        snprintf(name, sizeof name, "frame %" PRIu64, arrival->number);
        error_name(&cause, name);
        return capture_skip(&selector->capture, &cause, error);
    }
    selector->has_seen_object |= candidate.segmentation.sighting.sight == STIPPLE_OBJECT;
    if (selector->is_warm)
        return consider(selector, &candidate, true, error);
    /* A background may truly be black. */
    if (selector->opening_count == 0 && selector->capture.options->label && small_frame_is_black(&whole)) {
        selector->capture.counts->warm_up++;
        picture_release(&candidate.segmentation.picture);
        return STIPPLE_OK;
    }
    selector->exposures[selector->opening_count] = exposure_of(&whole);
    selector->opening[selector->opening_count++] = candidate;
    return selector->opening_count == OPENING_FRAMES ? end_opening(selector, error) : STIPPLE_OK;
}

static stipple_status watch(struct selector *selector, stipple_stream *stream, stipple_error *error)
{
    struct capture *capture = &selector->capture;
    const double limit = capture->options->seconds > 0 ? capture->options->seconds : INFINITY;
    double deadline = limit + start_up_seconds;
    while (!has_enough(selector) && work_report(&capture->catalogue->work, "learning", capture->added,
                                                wanted_frames(selector), NULL) == STIPPLE_OK) {
        stipple_arrival arrival;
        TRY(stipple_stream_next(stream, poll_seconds, &arrival, error));
        capture->counts->ran_out_of_time = arrival.seconds > deadline && !arrival.has_ended;
        if (arrival.has_ended || capture->counts->ran_out_of_time)
            break;
        selector->is_live |= arrival.is_live;
        if (!arrival.frame.bytes)
            continue;
        deadline = fmin(deadline, arrival.seconds + limit);
        TRY(take_frame(selector, &arrival, error));
    }
    return STIPPLE_OK;
}

static stipple_status use_held_frames(struct selector *selector, stipple_error *error)
{
    if (!selector->is_warm)
        TRY(end_opening(selector, error));
    for (size_t i = 0; i < size_min(selector->deferred_count, CAPTURE_BATCH); i++)
        TRY(consider(selector, &selector->deferred[i], false, error));
    return STIPPLE_OK;
}

static stipple_status choose(struct selector *selector, stipple_stream *stream, stipple_error *error)
{
    selector->capture.is_of_one_place = true;
    selector->learnt = array_new(MOST_REMEMBERED, sizeof *selector->learnt);
    if (!selector->learnt)
        return FAIL_NO_MEMORY(error);
    const stipple_status status = watch(selector, stream, error);
    const stipple_status rest = use_held_frames(selector, status == STIPPLE_OK ? error : NULL);
    for (size_t i = 0; i < OPENING_FRAMES; i++)
        picture_release(&selector->opening[i].segmentation.picture);
    for (size_t i = 0; i < CAPTURE_BATCH; i++)
        picture_release(&selector->deferred[i].segmentation.picture);
    free(selector->learnt);
    return status == STIPPLE_OK ? rest : status;
}

stipple_status stipple_learn_stream(stipple_catalogue *catalogue, stipple_stream *stream,
                                    const stipple_learn_options *options, stipple_learn_counts *counts,
                                    stipple_error *error)
{
    struct selector selector = {0};
    stipple_status status = capture_begin(&selector.capture, catalogue, options, counts, error);
    if (status == STIPPLE_OK)
        status = choose(&selector, stream, error);
    return capture_end(&selector.capture, status, error);
}
