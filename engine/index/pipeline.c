/*
 * Does a scan's chores. While the threads read one batch, the first of them to start commits the batch
 * before and fetches the one after. So only one thread at a time uses the catalogue, rows are written in
 * walk order whatever the number of threads, and no lock is held while files are read.
 */
#include "base/memory.h"
#include "base/parallel.h"
#include "index/job.h"

#include <stipple/limits.h>

#include <stdatomic.h>

enum {
    FIRST_BATCH_FILES = 32, /* batches double from here, so that results are saved from the start */
    MOST_BATCH_FILES = 1024,
    BATCH_BYTES_A_THREAD = 96 << 20, /* about a second's work on a PC, and all that a crash can cost */
    KEPT_BUFFER_BYTES = 32 << 20
};

struct batch {
    struct job *jobs;
    size_t count;
    size_t capacity;
    uint64_t bytes;
};

struct pipeline {
    struct scan *scan;
    unsigned threads;
    size_t batch_files;
    uint64_t total;
    uint64_t taken;
    atomic_size_t done;
    struct batch recording, reading, waiting;
    stipple_status store_status; /* kept apart, so that a Ctrl-C cannot hide a failed write */
    stipple_error store_error;
    struct buffer contents[STIPPLE_MAX_THREADS];
};

static void batch_clear(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        job_release(&batch->jobs[i]);
    batch->count = 0;
    batch->bytes = 0;
}

static stipple_status add_job(void *context, const struct chore *chore, bool *is_last, stipple_error *error)
{
    struct pipeline *pipeline = context;
    struct batch *batch = &pipeline->waiting;
    if (!array_reserve(&batch->jobs, &batch->capacity, batch->count + 1, sizeof *batch->jobs))
        return FAIL_NO_MEMORY(error);
    TRY(job_create(&batch->jobs[batch->count++], chore, error));
    if (chore->kind == CHORE_READ)
        batch->bytes += (uint64_t)chore->stamp.bytes;
    *is_last = batch->count >= pipeline->batch_files ||
               (batch->count >= pipeline->threads &&
                batch->bytes >= (uint64_t)pipeline->threads * BATCH_BYTES_A_THREAD);
    return STIPPLE_OK;
}

static stipple_status fetch(struct pipeline *pipeline, stipple_error *error)
{
    TRY(scan_take_chores(pipeline->scan->store, &pipeline->taken, add_job, pipeline, error));
    pipeline->batch_files = size_min(2 * pipeline->batch_files, MOST_BATCH_FILES);
    return STIPPLE_OK;
}

static stipple_status commit(struct scan *scan, struct batch *batch, stipple_error *error)
{
    if (batch->count == 0)
        return STIPPLE_OK;
    const stipple_index_counts before = scan->counts;
    TRY(store_begin(scan->store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; status == STIPPLE_OK && i < batch->count && batch->jobs[i].is_read; i++)
        status = job_record(&batch->jobs[i], scan, error);
    status = store_end(scan->store, status, error);
    if (status != STIPPLE_OK)
        scan->counts = before;
    batch_clear(batch);
    return status;
}

static stipple_status run_task(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct pipeline *pipeline = context;
    if (index == 0) {
        pipeline->store_status = commit(pipeline->scan, &pipeline->recording, &pipeline->store_error);
        if (pipeline->store_status == STIPPLE_OK)
            pipeline->store_status = fetch(pipeline, &pipeline->store_error);
        return pipeline->store_status;
    }
    struct buffer *contents = &pipeline->contents[worker];
    TRY(job_read(&pipeline->reading.jobs[index - 1], pipeline->scan->describer, contents, error));
    if (contents->capacity > KEPT_BUFFER_BYTES)
        buffer_release(contents);
    pipeline->done++;
    return worker == 0 ? work_report(&pipeline->scan->catalogue->work, "Indexing", pipeline->done,
                                     pipeline->total, error)
                       : STIPPLE_OK;
}

static stipple_status run_batches(struct pipeline *pipeline, stipple_error *error)
{
    TRY(scan_count_chores(pipeline->scan->store, &pipeline->total, error));
    stipple_status status = fetch(pipeline, error);
    while (status == STIPPLE_OK && pipeline->waiting.count > 0) {
        const struct batch spare = pipeline->recording;
        pipeline->recording = pipeline->reading;
        pipeline->reading = pipeline->waiting;
        pipeline->waiting = spare;
        status = parallel_for(pipeline->threads, pipeline->reading.count + 1, run_task, pipeline, error);
        if (pipeline->store_status != STIPPLE_OK)
            return FAIL_WITH(error, pipeline->store_status, pipeline->store_error.remedy, "%s",
                             pipeline->store_error.message);
    }
    /* Whatever stopped the reading, what was read is kept. */
    TRY(commit(pipeline->scan, &pipeline->reading, error));
    return status;
}

stipple_status scan_do_chores(struct scan *scan, stipple_error *error)
{
    struct pipeline pipeline = {.scan = scan,
                                .threads = parallel_threads(scan->catalogue->work.threads),
                                .batch_files = FIRST_BATCH_FILES};
    const stipple_status status = run_batches(&pipeline, error);

    struct batch *batches[] = {&pipeline.recording, &pipeline.reading, &pipeline.waiting};
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        batch_clear(batches[i]);
        free(batches[i]->jobs);
    }
    for (size_t i = 0; i < pipeline.threads; i++)
        buffer_release(&pipeline.contents[i]);
    return status;
}
