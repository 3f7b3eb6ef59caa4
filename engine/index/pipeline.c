/*
 * Does a scan's work items. While the threads read one batch, the first of them to start commits the batch
 * before and fetches the one after. So only one thread at a time uses the catalogue, rows are written in
 * walk order whatever the number of threads, and no lock is held while files are read.
 */
#include "base/file.h"
#include "codec/picture.h"
#include "index/scan.h"

#include <stipple/limits.h>

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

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
    int64_t total;
    uint64_t taken;
    atomic_size_t done;
    struct batch recording, reading, waiting;
    stipple_status store_status; /* kept apart, so that a Ctrl-C cannot hide a failed write */
    stipple_error store_error;
    struct buffer contents[STIPPLE_MAX_THREADS];
};

/* Points `text` at a copy that the job owns. */
static stipple_status keep_text(struct job *job, const char **text, stipple_error *error)
{
    if (!*text)
        return STIPPLE_OK;
    TRY(text_list_add(&job->texts, *text, strlen(*text), error));
    *text = job->texts.items[job->texts.count - 1];
    return STIPPLE_OK;
}

static void job_release(struct job *job)
{
    text_list_release(&job->texts);
    described_image_release(&job->described);
    metadata_release(&job->metadata);
    text_list_release(&job->sidecar_keywords);
    text_list_release(&job->sidecar_problems);
}

static stipple_status describe_contents(struct job *job, const stipple_describer *describer,
                                        const struct buffer *contents, stipple_error *error)
{
    uint8_t hash[CODEC_HASH_SIZE];
    TRY(codec_hash(contents->bytes, contents->size, hash, error));
    TRY(codec_read_metadata(contents->bytes, contents->size, &job->metadata, error));
    if (job->has_likely_hash && memcmp(hash, job->described.row.hash, sizeof hash) == 0)
        return STIPPLE_OK;

    memcpy(job->described.row.hash, hash, sizeof hash);
    struct picture picture;
    TRY(codec_decode_detail(contents->bytes, contents->size, SQUARE_SIDE, DETAIL_TO_STORE, &picture, error));
    const stipple_status status = described_image_make(describer, &picture, &job->described, error);
    picture_release(&picture);
    return status;
}

static stipple_status read_image(struct job *job, const stipple_describer *describer, struct buffer *contents,
                                 stipple_error *error)
{
    char *path = stipple_path_bytes(job->item.path);
    if (!path)
        return FAIL_NO_MEMORY(error);
    stipple_error problem;
    struct reservation reservation = {0};
    job->outcome = picture_read_file(path, contents, &reservation, &job->format, &problem);
    free(path);
    const bool is_read = job->outcome == STIPPLE_OK;
    if (is_read)
        job->outcome = describe_contents(job, describer, contents, &problem);
    /* No plugin will help with a RAW that LibRaw refuses, and it is too large to retry in every scan. */
    job->lacks_decoder = job->outcome == STIPPLE_UNSUPPORTED && !(is_read && strcmp(job->format, "raw") == 0);
    if (reservation.bytes > 0) /* a small file's buffer is used again */
        picture_release_file(contents, &reservation);
    if (job->outcome == STIPPLE_OK)
        return STIPPLE_OK;

    char *reason = text_from_path(problem.message);
    job->item.reason = reason;
    const stipple_status status = reason ? keep_text(job, &job->item.reason, error) : FAIL_NO_MEMORY(error);
    free(reason);
    return status;
}

char *job_next_sidecar(const struct job *job, const char **names)
{
    const char *path = job->item.path;
    const int size = (int)strcspn(*names, "/");
    char *sidecar;
    if (asprintf(&sidecar, "%.*s%.*s", (int)(path_name(path) - path), path, size, *names) < 0)
        return NULL;
    *names += size + ((*names)[size] == '/');
    return sidecar;
}

static stipple_status read_sidecars(struct job *job, struct buffer *contents, stipple_error *error)
{
    for (const char *names = job->item.sidecars; names && *names;) {
        char *path = job_next_sidecar(job, &names);
        if (!path)
            return FAIL_NO_MEMORY(error);
        text_to_path(path);
        stipple_error problem;
        stipple_status status = file_read(path, STIPPLE_MAX_METADATA_BYTES, contents, &problem);
        free(path);
        if (status == STIPPLE_OK)
            status = codec_read_sidecar(contents->bytes, contents->size, &job->sidecar_keywords, &problem);
        /* This stamp matches no sidecar, so the next scan tries again. */
        if (status == STIPPLE_IO || status == STIPPLE_NO_MEMORY)
            job->item.stamp.sidecar_stamp = 1;
        const char *message = status == STIPPLE_OK ? "" : problem.message;
        TRY(text_list_add(&job->sidecar_problems, message, strlen(message), error));
    }
    return STIPPLE_OK;
}

/* Does the work on files, with `contents` as scratch space. A bad file is no failure. */
static stipple_status job_read(struct job *job, const stipple_describer *describer, struct buffer *contents,
                               stipple_error *error)
{
    if (job->item.kind == ITEM_READ)
        TRY(read_image(job, describer, contents, error));
    if (job->outcome == STIPPLE_OK)
        TRY(read_sidecars(job, contents, error));
    job->is_read = true;
    return STIPPLE_OK;
}

static void batch_clear(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        job_release(&batch->jobs[i]);
    batch->count = 0;
    batch->bytes = 0;
}

static stipple_status add_job(struct batch *batch, const struct rows *row, stipple_error *error)
{
    if (!array_reserve(&batch->jobs, &batch->capacity, batch->count + 1, sizeof *batch->jobs))
        return FAIL_NO_MEMORY(error);
    size_t hash_size;
    const uint8_t *hash = rows_blob(row, 12, &hash_size);
    struct job *job = &batch->jobs[batch->count++];
    *job = (struct job){.item = {.kind = (enum work_item_kind)rows_integer(row, 0),
                                 .path = rows_text(row, 1),
                                 .file_id = rows_integer(row, 2),
                                 .stamp = scan_read_stamp(row, 3),
                                 .sidecars = rows_text(row, 10),
                                 .reason = rows_text(row, 11)},
                        .has_likely_hash = hash_size == CODEC_HASH_SIZE};
    if (job->has_likely_hash)
        memcpy(job->described.row.hash, hash, CODEC_HASH_SIZE);
    if (job->item.kind == ITEM_READ)
        batch->bytes += (uint64_t)job->item.stamp.bytes;
    TRY(keep_text(job, &job->item.path, error));
    TRY(keep_text(job, &job->item.sidecars, error));
    return keep_text(job, &job->item.reason, error);
}

static bool is_full(const struct pipeline *pipeline, const struct batch *batch)
{
    return batch->count >= pipeline->batch_files ||
           (batch->count >= pipeline->threads &&
            batch->bytes >= (uint64_t)pipeline->threads * BATCH_BYTES_A_THREAD);
}

/* Takes the next batch from the queue. */
static stipple_status fetch(struct pipeline *pipeline, stipple_error *error)
{
    /*
     * The last column is the hash that the file probably has, which saves decoding it: a changed file may
     * still hold its old image, and a new one with a known size and time has probably moved.
     */
    static const char sql[] =
        "SELECT kind, path, file_id, " SQL_STAMP ", sidecars, reason,"
        " (SELECT hash FROM images WHERE id = iif(file_id, (SELECT image_id FROM files WHERE id = c.file_id),"
        " (SELECT image_id FROM files WHERE bytes = c.bytes AND modified = c.modified)))"
        " FROM temp.work_items AS c WHERE id > ? ORDER BY id";
    struct rows rows = store_select(pipeline->scan->store, sql, ARGS(INTEGER(pipeline->taken)), error);
    for (; !is_full(pipeline, &pipeline->waiting) && rows_next(&rows); pipeline->taken++)
        rows.status = add_job(&pipeline->waiting, &rows, error);
    pipeline->batch_files = size_min(2 * pipeline->batch_files, MOST_BATCH_FILES);
    return rows_finish(&rows);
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
                                     (uint64_t)pipeline->total, error)
                       : STIPPLE_OK;
}

static stipple_status run_batches(struct pipeline *pipeline, stipple_error *error)
{
    TRY(store_integer(pipeline->scan->store, "SELECT max(id) FROM temp.work_items", NO_ARGS, &pipeline->total,
                      error));
    stipple_status status = fetch(pipeline, error);
    while (status == STIPPLE_OK && pipeline->waiting.count > 0) {
        const struct batch spare = pipeline->recording;
        pipeline->recording = pipeline->reading;
        pipeline->reading = pipeline->waiting;
        pipeline->waiting = spare;
        status = parallel_for(pipeline->threads, pipeline->reading.count + 1, run_task, pipeline, error);
        if (pipeline->store_status != STIPPLE_OK)
            return error_pass_on(error, pipeline->store_status, &pipeline->store_error);
    }
    /* Whatever stopped the reading, what was read is kept. */
    TRY(commit(pipeline->scan, &pipeline->reading, error));
    return status;
}

stipple_status scan_run_pipeline(struct scan *scan, stipple_error *error)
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
