/*
 * Finding bursts. Each camera's files are put in order of time, and cut into runs at every pause. Within a
 * run, a frame joins a scene if it matches that scene's first frame, so a walk or a pan does not chain into
 * one. Only the last few scenes are tried, which keeps the time linear.
 */
#include "dupes/bursts/bursts.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "db/catalogue.h"
#include "db/images.h"
#include "db/statement.h"

#include <stipple/bursts.h>

#include <stdio.h>
#include <string.h>

enum {
    SLICE = 8192
};

static stipple_status add_file(const struct rows *rows, struct dated_files *files, stipple_error *error)
{
    const char *path = rows_text(rows, 3), *taken_at = rows_text(rows, 7), *camera = rows_text(rows, 9);
    if (!path || !taken_at || !camera ||
        !array_reserve(&files->items, &files->capacity, files->count + 1, sizeof *files->items))
        return FAIL_NO_MEMORY(error);
    struct dated_file *file = &files->items[files->count++];
    *file = (struct dated_file){.shot = {.file_id = rows_integer(rows, 0),
                                         .image_id = rows_integer(rows, 2),
                                         .path = strdup(path),
                                         .width = (uint32_t)rows_integer(rows, 4),
                                         .height = (uint32_t)rows_integer(rows, 5),
                                         .bytes = (uint64_t)rows_integer(rows, 6),
                                         .sharpness = rows_integer(rows, 8)},
                                .camera = strdup(camera),
                                .seconds = rows_integer(rows, 1),
                                .is_raw = rows_integer(rows, 10) != 0,
                                .own_sharpness = (int32_t)rows_integer(rows, 11),
                                .stamp = rows_integer(rows, 12)};
    snprintf(file->shot.taken_at, sizeof file->shot.taken_at, "%s", taken_at);
    return file->shot.path && file->camera ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

static stipple_status list_dated_files(struct store *store, const struct selection *selection,
                                       struct dated_files *files, stipple_error *error)
{
    int64_t last = 0;
    for (size_t count = SLICE; count == SLICE;) {
        struct rows rows = store_select(
            store,
            "SELECT f.id, CASE WHEN length(taken_at) >= 19 AND state <> 'missing'"
            " THEN strftime('%s', substr(taken_at, 1, 19)) END, image_id, path, width, height, bytes, "
            "taken_at,"
            " coalesce(burst_sharpness, sharpness, -1), coalesce(camera, ''), format IS 'raw',"
            " coalesce(sharpness, -1), burst_stamp"
            " FROM files AS f CROSS JOIN images AS i ON i.id = image_id WHERE f.id > ? ORDER BY 1 LIMIT ?",
            ARGS(INTEGER(last), INTEGER(SLICE)), error);
        for (count = 0; rows_next(&rows); count++) {
            last = rows_integer(&rows, 0);
            if (!rows_is_null(&rows, 1) && selection_has_file(selection, last))
                rows.status = add_file(&rows, files, error);
        }
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}

static void dated_files_release(struct dated_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->items[i].shot.path);
        free(files->items[i].camera);
    }
    free(files->items);
    *files = (struct dated_files){0};
}

static stipple_status put_burst_sharpness(struct store *store, const struct dated_file *file,
                                          stipple_error *error)
{
    return store_run(store, "UPDATE images SET burst_sharpness = ?, burst_stamp = nullif(?, 0) WHERE id = ?",
                     ARGS(INTEGER(file->shot.sharpness), INTEGER(file->stamp), INTEGER(file->shot.image_id)),
                     error);
}

static stipple_status replace_bursts(struct store *store, const stipple_bursts *bursts, stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM burst_files", NO_ARGS, error));
    for (size_t group = 0; group < bursts->count; group++)
        for (size_t rank = 0; rank < bursts->groups[group].count; rank++) {
            const stipple_shot *shot = &bursts->groups[group].shots[rank];
            TRY(store_run(
                store, "INSERT INTO burst_files VALUES (?, ?, ?, ?)",
                ARGS(INTEGER(group + 1), INTEGER(rank + 1), INTEGER(shot->file_id), INTEGER(shot->image_id)),
                error));
        }
    return STIPPLE_OK;
}

enum {
    PAUSE_SECONDS = 10, /* ends a burst */
    LONGEST_SECONDS = 60,
    OPEN_SCENES = 3,
    SAME_SCENE = MOTION_ONE * 50 / 100,
    BATCH = 128,      /* frames, after which no other run is begun */
    LONGEST_RUN = 512 /* frames */
};

struct search {
    stipple_catalogue *catalogue;
    bool is_writable;
    struct dated_files files;
    size_t done;
    stipple_bursts *bursts;
    size_t capacity;

    /* The present batch. */
    struct burst_frame *frames;
    size_t frame_count;
    size_t run_starts[BATCH + 1];
    size_t run_count;
};

static int order(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_files(const void *first, const void *second)
{
    const struct dated_file *a = first, *b = second;
    const int cameras = strcmp(a->camera, b->camera);
    return cameras                    ? cameras
           : a->seconds != b->seconds ? order(a->seconds, b->seconds)
                                      : strcmp(a->shot.path, b->shot.path);
}

/* Sharpest first, and then the one with more pixels or bytes. */
static int compare_shots(const void *first, const void *second)
{
    const stipple_shot *a = first, *b = second;
    int result = order(b->sharpness, a->sharpness);
    if (!result)
        result = order((int64_t)b->width * b->height, (int64_t)a->width * a->height);
    if (!result)
        result = order((int64_t)b->bytes, (int64_t)a->bytes);
    return result ? result : strcmp(a->path, b->path);
}

static int compare_bursts(const void *first, const void *second)
{
    const stipple_shot *a = ((const stipple_burst *)first)->shots,
                       *b = ((const stipple_burst *)second)->shots;
    const int times = strcmp(a->taken_at, b->taken_at);
    return times ? times : strcmp(a->path, b->path);
}

/* A run that is too long is cut at the longest pause in its second half. */
static size_t run_length(const struct dated_file *files, size_t count)
{
    size_t cut = 0;
    int64_t longest = 0;
    for (size_t i = 1; i < count; i++) {
        const int64_t pause = files[i].seconds - files[i - 1].seconds;
        if (strcmp(files[i].camera, files[0].camera) != 0 || pause >= PAUSE_SECONDS)
            return i;
        if (i > LONGEST_RUN / 2 && pause >= longest) {
            longest = pause;
            cut = i;
        }
        if (i == LONGEST_RUN)
            return cut;
    }
    return count;
}

static bool has_several_images(const struct dated_file *files, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (files[i].shot.image_id != files[0].shot.image_id)
            return true;
    return false;
}

static stipple_status read_batch(struct search *search, stipple_error *error)
{
    while (search->done < search->files.count && search->frame_count < BATCH) {
        struct dated_file *files = search->files.items + search->done;
        const size_t length = run_length(files, search->files.count - search->done);
        search->done += length;
        if (!has_several_images(files, length))
            continue;
        for (size_t i = 0; i < length; i++)
            search->frames[search->frame_count++] = (struct burst_frame){.file = &files[i]};
        search->run_starts[++search->run_count] = search->frame_count;
    }
    struct store *store = &search->catalogue->store;
    TRY(store_begin_read(store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < search->frame_count && status == STIPPLE_OK; i++) {
        struct burst_frame *frame = &search->frames[i];
        status = image_source_find(store, frame->file->shot.image_id, &frame->source, error);
        if (status == STIPPLE_OK)
            status = store_get_thumbnail(store, frame->file->shot.image_id, &frame->source.thumbnail, error);
    }
    return store_end(store, status, error);
}

static stipple_status prepare_frame(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct burst_frame *frame = &((struct search *)context)->frames[index];
    TRY(codec_read_thumbnail(&frame->source.thumbnail, &frame->thumbnail, error));
    return frame->thumbnail.rgb ? detail_map_make(&frame->thumbnail, &frame->detail, error) : STIPPLE_OK;
}

static bool belongs(const struct burst_frame *frame, const struct burst_frame *first)
{
    return first && frame->file->seconds - first->last->file->seconds < PAUSE_SECONDS &&
           frame->file->seconds - first->file->seconds <= LONGEST_SECONDS &&
           detail_maps_have_like_tint(&first->detail, &frame->detail) &&
           motion_estimate(&first->detail, &frame->detail, SAME_SCENE).score >= SAME_SCENE;
}

static stipple_status group_run(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker, (void)error;
    const struct search *search = context;
    struct burst_frame *open[OPEN_SCENES] = {0}; /* the latest first */
    for (size_t i = search->run_starts[index]; i < search->run_starts[index + 1]; i++) {
        struct burst_frame *frame = &search->frames[i];
        if (!frame->thumbnail.rgb)
            continue;
        size_t scene = 0;
        while (scene < OPEN_SCENES && !belongs(frame, open[scene]))
            scene++;
        frame->first = scene < OPEN_SCENES ? open[scene] : frame;
        if (frame->first != frame)
            frame->first->last->next = frame;
        frame->first->last = frame;
        for (scene = size_min(scene, OPEN_SCENES - 1); scene > 0; scene--)
            open[scene] = open[scene - 1];
        open[0] = frame->first;
    }
    return STIPPLE_OK;
}

static stipple_status rank_scene(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct burst_frame *frame = &((struct search *)context)->frames[index];
    return frame->first == frame ? burst_rank(frame, error) : STIPPLE_OK;
}

static stipple_status store_batch(const struct search *search, stipple_error *error)
{
    size_t i = 0;
    while (i < search->frame_count && !search->frames[i].is_changed)
        i++;
    if (i == search->frame_count || !search->is_writable)
        return STIPPLE_OK;
    struct store *store = &search->catalogue->store;
    TRY(store_begin(store, error));
    stipple_status status = STIPPLE_OK;
    for (; i < search->frame_count && status == STIPPLE_OK; i++)
        if (search->frames[i].is_changed)
            status = put_burst_sharpness(store, search->frames[i].file, error);
    return store_end(store, status, error);
}

/* The burst takes its files' paths. */
static stipple_status add_burst(struct search *search, const struct burst_frame *first, stipple_error *error)
{
    stipple_bursts *bursts = search->bursts;
    stipple_burst burst = {0};
    for (const struct burst_frame *frame = first; frame; frame = frame->next)
        burst.count++;
    if (!array_reserve(&bursts->groups, &search->capacity, bursts->count + 1, sizeof burst) ||
        !(burst.shots = array_new(burst.count, sizeof *burst.shots)))
        return FAIL_NO_MEMORY(error);
    stipple_shot *shot = burst.shots;
    for (const struct burst_frame *frame = first; frame; frame = frame->next) {
        *shot++ = frame->file->shot;
        frame->file->shot.path = NULL;
    }
    qsort(burst.shots, burst.count, sizeof *burst.shots, compare_shots);
    bursts->groups[bursts->count++] = burst;
    return STIPPLE_OK;
}

static stipple_status search_batch(struct search *search, stipple_error *error)
{
    const unsigned threads = search->catalogue->work.threads;
    TRY(work_report(&search->catalogue->work, "comparing shots", search->done, search->files.count, error));
    TRY(read_batch(search, error));
    TRY(parallel_for(threads, search->frame_count, prepare_frame, search, error));
    TRY(parallel_for(threads, search->run_count, group_run, search, error));
    TRY(parallel_for(threads, search->frame_count, rank_scene, search, error));
    TRY(store_batch(search, error));
    for (size_t i = 0; i < search->frame_count; i++)
        if (search->frames[i].is_burst)
            TRY(add_burst(search, &search->frames[i], error));
    return STIPPLE_OK;
}

static stipple_status search_files(struct search *search, stipple_error *error)
{
    if (search->files.count == 0)
        return STIPPLE_OK;
    qsort(search->files.items, search->files.count, sizeof *search->files.items, compare_files);
    if (!(search->frames = array_new(BATCH + LONGEST_RUN, sizeof *search->frames)))
        return FAIL_NO_MEMORY(error);
    stipple_status status = STIPPLE_OK;
    while (search->done < search->files.count && status == STIPPLE_OK) {
        status = search_batch(search, error);
        for (size_t i = 0; i < search->frame_count; i++) {
            image_source_release(&search->frames[i].source);
            image_release(&search->frames[i].thumbnail);
        }
        search->frame_count = search->run_count = 0;
    }
    free(search->frames);
    return status;
}

stipple_status stipple_bursts_find(stipple_catalogue *catalogue, const stipple_filter *filter,
                                   stipple_bursts *bursts, stipple_error *error)
{
    *bursts = (stipple_bursts){0};
    struct store *store = &catalogue->store;
    struct search search = {.catalogue = catalogue, .bursts = bursts};
    TRY(store_is_writable(store, &search.is_writable, error));
    struct selection selection;
    stipple_status status = selection_make(store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = list_dated_files(store, &selection, &search.files, error);
    selection_release(&selection);
    if (status == STIPPLE_OK)
        status = search_files(&search, error);
    dated_files_release(&search.files);
    TRY(status);

    if (bursts->count > 0)
        qsort(bursts->groups, bursts->count, sizeof *bursts->groups, compare_bursts);
    if (!search.is_writable)
        return STIPPLE_OK;
    TRY(store_begin(store, error));
    return store_end(store, replace_bursts(store, bursts, error), error);
}

void stipple_bursts_release(stipple_bursts *bursts)
{
    for (size_t i = 0; i < bursts->count; i++) {
        for (size_t k = 0; k < bursts->groups[i].count; k++)
            free(bursts->groups[i].shots[k].path);
        free(bursts->groups[i].shots);
    }
    free(bursts->groups);
    *bursts = (stipple_bursts){0};
}
