/*
 * The public stream of frames, and detecting whether its source is a live camera.
 *
 * A thread reads frames into a short queue. It does nothing else, so their times of arrival give the source's
 * own frame rate.
 */
#include "camera/frames/frames.h"

#include <stipple/stream.h>

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    GAPS_TO_BEGIN = 13, /* of those that are alike */
    GAPS_TO_GO_ON = 5
};
static const double shortest_gap = 1.0 / 125, most_jitter = 0.08;

void pace_note(struct pace *pace, double seconds)
{
    pace->gaps[pace->count++ % PACE_GAPS] = seconds - pace->last_arrival;
    pace->last_arrival = seconds;
    int most_alike = 0;
    for (size_t i = 0; i < PACE_GAPS; i++) {
        int alike = 0;
        for (size_t other = 0; other < PACE_GAPS && pace->gaps[i] >= shortest_gap; other++)
            alike += fabs(pace->gaps[other] - pace->gaps[i]) <= most_jitter * pace->gaps[i];
        most_alike = alike > most_alike ? alike : most_alike;
    }
    pace->is_steady = most_alike >= (pace->is_steady ? GAPS_TO_GO_ON : GAPS_TO_BEGIN);
}

enum {
    QUEUE_LENGTH = PACE_GAPS + 8,
    QUEUE_BYTES = 1 << 25,
    FILE_QUEUE_LENGTH = 4
};
static const double stale_seconds = 0.25;

struct queued {
    struct buffer bytes;
    stipple_arrival arrival;
};

struct stipple_stream {
    struct source source;
    struct pace pace;
    stipple_liveness liveness;
    size_t queue_length;
    double opened;
    int stop[2];
    pthread_t reader;
    struct buffer lent; /* the bytes of the frame that the caller has */

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t changed;
    struct queued queue[QUEUE_LENGTH];
    size_t first, count;
    bool is_live, has_ended, is_closing;
    stipple_error outcome;
};

static double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct queued *queued_at(stipple_stream *stream, size_t place)
{
    return &stream->queue[(stream->first + place) % stream->queue_length];
}

static void drop_oldest(stipple_stream *stream)
{
    buffer_release(&queued_at(stream, 0)->bytes);
    stream->first = (stream->first + 1) % stream->queue_length;
    stream->count--;
}

static bool is_full(const stipple_stream *stream, size_t frame_size)
{
    return stream->count == stream->queue_length || stream->count > QUEUE_BYTES / frame_size;
}

/*
 * When the queue is full, a live source loses its oldest frame. Any other waits until the queue is nearly
 * empty, so that its frame rate can then be measured over a whole queue without blocking.
 */
static void enqueue(stipple_stream *stream, struct queued *item)
{
    pace_note(&stream->pace, item->arrival.seconds);
    pthread_mutex_lock(&stream->lock);
    stream->is_live = stream->liveness == STIPPLE_LIVE ||
                      (stream->liveness == STIPPLE_LIVE_IF_PACED && stream->pace.is_steady);
    if (is_full(stream, item->bytes.size) && stream->is_live)
        drop_oldest(stream);
    else if (is_full(stream, item->bytes.size))
        while (stream->count > 1 && !stream->is_closing)
            pthread_cond_wait(&stream->changed, &stream->lock);
    if (stream->is_closing)
        buffer_release(&item->bytes);
    else
        *queued_at(stream, stream->count++) = *item;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
}

static stipple_status read_frames(stipple_stream *stream, stipple_error *error)
{
    for (uint64_t number = 0;; number++) {
        struct queued item = {.arrival.number = number};
        TRY(source_next(&stream->source, &item.arrival.frame, error));
        if (!item.arrival.frame.bytes)
            return STIPPLE_OK;
        item.arrival.seconds = clock_seconds() - stream->opened;
        TRY(buffer_append(&item.bytes, item.arrival.frame.bytes, item.arrival.frame.size, error));
        enqueue(stream, &item);
    }
}

static void *run_reader(void *context)
{
    stipple_stream *stream = context;
    stipple_error outcome = {0};
    outcome.status = read_frames(stream, &outcome);
    pthread_mutex_lock(&stream->lock);
    stream->outcome = outcome;
    stream->has_ended = true;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

static void destroy(stipple_stream *stream)
{
    while (stream->count > 0)
        drop_oldest(stream);
    buffer_release(&stream->lent);
    buffer_release(&stream->source.input);
    pthread_cond_destroy(&stream->changed);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

static stipple_status start_reader(stipple_stream *stream, stipple_error *error)
{
    if (pipe2(stream->stop, O_CLOEXEC) != 0)
        return FAIL(error, STIPPLE_IO, "cannot be read: %s", strerror(errno));
    stream->source.stop = stream->stop[0];
    if (pthread_create(&stream->reader, NULL, run_reader, stream) == 0)
        return STIPPLE_OK;
    close(stream->stop[0]);
    close(stream->stop[1]);
    return FAIL_NO_MEMORY(error);
}

stipple_status stipple_stream_open(int file, const stipple_stream_options *options, stipple_stream **stream,
                                   stipple_error *error)
{
    *stream = NULL;
    stipple_frame shape = {.layout = options->layout, .width = options->width, .height = options->height};
    if (shape.layout != STIPPLE_ENCODED)
        TRY(frame_raw_size(shape.layout, shape.width, shape.height, &shape.size, error));
    struct stat about;
    if (fstat(file, &about) != 0)
        return FAIL(error, STIPPLE_IO, "cannot be read: %s", strerror(errno));
    stipple_stream *made = array_zeroed(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->source = (struct source){.file = file, .shape = shape};
    made->liveness = S_ISREG(about.st_mode) ? STIPPLE_RECORDED : options->liveness;
    made->queue_length = made->liveness == STIPPLE_LIVE_IF_PACED ? QUEUE_LENGTH : FILE_QUEUE_LENGTH;
    made->opened = clock_seconds();

    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&made->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&made->lock, NULL);
    const stipple_status status = start_reader(made, error);
    if (status == STIPPLE_OK)
        *stream = made;
    else
        destroy(made);
    return status;
}

void stipple_stream_close(stipple_stream *stream)
{
    if (!stream)
        return;
    pthread_mutex_lock(&stream->lock);
    stream->is_closing = true;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    close(stream->stop[1]);
    pthread_join(stream->reader, NULL);
    close(stream->stop[0]);
    destroy(stream);
}

static void take_next(stipple_stream *stream, stipple_arrival *arrival)
{
    /* A caller that has fallen behind a live source skips to the newest frame. */
    if (stream->is_live && queued_at(stream, 0)->arrival.seconds < arrival->seconds - stale_seconds)
        while (stream->count > 1)
            drop_oldest(stream);
    struct queued *next = queued_at(stream, 0);
    *arrival = next->arrival;
    stream->lent = next->bytes;
    next->bytes = (struct buffer){0};
    arrival->frame.bytes = stream->lent.bytes;
    drop_oldest(stream);
    if (stream->count == 1)
        pthread_cond_broadcast(&stream->changed);
}

stipple_status stipple_stream_next(stipple_stream *stream, double timeout, stipple_arrival *arrival,
                                   stipple_error *error)
{
    const double until = clock_seconds() + fmax(0, fmin(timeout, 1e6));
    const struct timespec deadline = {(time_t)until, (long)((until - floor(until)) * 1e9)};
    buffer_release(&stream->lent);
    pthread_mutex_lock(&stream->lock);
    while (stream->count == 0 && !stream->has_ended)
        if (pthread_cond_timedwait(&stream->changed, &stream->lock, &deadline) != 0)
            break;
    *arrival = (stipple_arrival){.seconds = clock_seconds() - stream->opened};
    if (stream->count > 0)
        take_next(stream, arrival);
    else
        arrival->has_ended = stream->has_ended;
    arrival->is_live = stream->is_live;
    pthread_mutex_unlock(&stream->lock);
    if (!arrival->has_ended || stream->outcome.status == STIPPLE_OK)
        return STIPPLE_OK;
    return error_pass_on(error, stream->outcome.status, &stream->outcome);
}
