/*
 * Making and checking the segments of the inverted file. New images get a segment once there are enough of
 * them, which takes in those before it that are not much larger. So segments stay few, and a point is sorted
 * only a few times in the life of a catalogue.
 */
#include "search/segments.h"

#include <string.h>

enum {
    FEWEST_IMAGES = 2048, /* fewer are read from their table in a few milliseconds */
    GROWTH = 3,
    RUN_BLOCKS = 1024 /* 16 MB, which is held in memory, and written in one transaction */
};

struct builder {
    stipple_catalogue *catalogue;
    struct segment segment;
    bool is_overtaken; /* by another program, which changed its points or dropped it */
    struct directory directory;
    struct posting_run run;
};

static void count_image(void *builder, int64_t image_id, const struct keypoints *keypoints)
{
    (void)image_id;
    directory_count(&((struct builder *)builder)->directory, keypoints);
}

static void sort_image(void *context, int64_t image_id, const struct keypoints *keypoints)
{
    struct builder *builder = context;
    posting_run_add(&builder->run, keypoints, (uint32_t)(image_id - builder->segment.first_id));
}

/* Its place is taken before any point is read, so that every later change is noted. */
static stipple_status claim_range(struct store *store, struct segment *segment, stipple_error *error)
{
    const struct arguments range = ARGS(INTEGER(segment->first_id), INTEGER(segment->last_id));
    TRY(store_run(store, "DELETE FROM keypoint_segments WHERE last_id >= ? AND first_id <= ?", range, error));
    TRY(store_run(store, "DELETE FROM changed_keypoints WHERE image_id BETWEEN ? AND ?", range, error));
    TRY(store_run(store, "INSERT INTO keypoint_segments VALUES (NULL, ?, ?, ?, ?)",
                  ARGS(range.items[0], range.items[1], INTEGER(KEYPOINTS_VERSION), INTEGER(segment->images)),
                  error));
    segment->id = store_last_id(store);
    return STIPPLE_OK;
}

static stipple_status put_block(const struct builder *builder, int64_t block, const void *bytes, size_t size,
                                stipple_error *error)
{
    return store_run(&builder->catalogue->store, "REPLACE INTO keypoint_blocks VALUES (?, ?)",
                     ARGS(INTEGER(segment_block_id(&builder->segment, block)), BLOB(bytes, size)), error);
}

static stipple_status put_run(struct builder *builder, stipple_error *error)
{
    int64_t is_sound;
    TRY(store_integer(&builder->catalogue->store,
                      "SELECT 1 FROM keypoint_segments WHERE id = ? AND NOT EXISTS (SELECT 1"
                      " FROM changed_keypoints WHERE image_id BETWEEN first_id AND last_id)",
                      ARGS(INTEGER(builder->segment.id)), &is_sound, error));
    builder->is_overtaken = !is_sound;
    const struct posting_run *run = &builder->run;
    for (size_t done = 0; is_sound && done < run->count; done += BLOCK_POSTINGS) {
        const size_t block = (run->first + done) / BLOCK_POSTINGS;
        TRY(put_block(builder, (int64_t)block, run->postings + done * POSTING_SIZE,
                      directory_block_size(&builder->directory, block), error));
    }
    return is_sound && run->first + run->count == builder->directory.starts[BUCKETS]
               ? put_block(builder, DIRECTORY_BLOCK, &builder->directory, sizeof builder->directory, error)
               : STIPPLE_OK;
}

static stipple_status fill(struct builder *builder, stipple_error *error)
{
    struct store *store = &builder->catalogue->store;
    const struct segment *segment = &builder->segment;
    struct posting_run *run = &builder->run;
    TRY(store_begin(store, error));
    TRY(store_end(store, claim_range(store, &builder->segment, error), error));
    TRY(keypoints_each(store, segment->first_id, segment->last_id, count_image, builder, error));
    directory_sum(&builder->directory);
    const uint32_t total = builder->directory.starts[BUCKETS], most = RUN_BLOCKS * BLOCK_POSTINGS;
    run->postings = array_zeroed(size_min(total, most), POSTING_SIZE);
    if (!run->postings)
        return FAIL_NO_MEMORY(error);
    do {
        TRY(work_report(&builder->catalogue->work, "packing", run->first, total, error));
        run->next = builder->directory;
        run->count = (uint32_t)size_min(total - run->first, most);
        TRY(keypoints_each(store, segment->first_id, segment->last_id, sort_image, builder, error));
        TRY(store_begin(store, error));
        TRY(store_end(store, put_run(builder, error), error));
        run->first += run->count;
    } while (run->first < total && !builder->is_overtaken);
    return STIPPLE_OK;
}

static stipple_status build(stipple_catalogue *catalogue, struct segment segment, stipple_error *error)
{
    struct builder *builder = calloc(1, sizeof *builder);
    if (!builder)
        return FAIL_NO_MEMORY(error);
    builder->catalogue = catalogue;
    builder->segment = segment;
    const stipple_status status = fill(builder, error);
    free(builder->run.postings);
    free(builder);
    return status;
}

/* The first images in a range that one segment could hold. There are none if `images` is 0. */
static stipple_status next_images(struct store *store, int64_t first_id, int64_t last_id,
                                  struct segment *segment, stipple_error *error)
{
    struct rows rows = store_select(
        store,
        "SELECT min(image_id), max(image_id), count(*) FROM keypoints INDEXED BY keypoint_versions"
        " WHERE version = ?3 AND image_id BETWEEN ?1 AND min(?2, ?4 - 1 + (SELECT min(image_id)"
        " FROM keypoints WHERE version = ?3 AND image_id >= ?1))",
        ARGS(INTEGER(first_id), INTEGER(last_id), INTEGER(KEYPOINTS_VERSION), INTEGER(SEGMENT_IDS)), error);
    *segment = (struct segment){0};
    if (rows_next(&rows) && rows_integer(&rows, 0) >= first_id && rows_integer(&rows, 1) >= first_id &&
        rows_integer(&rows, 1) <= last_id)
        *segment =
            (struct segment){0, rows_integer(&rows, 0), rows_integer(&rows, 1), rows_integer(&rows, 2)};
    return rows_finish(&rows);
}

/* Covers the ids between the first `before` segments of the list and the rest. */
static stipple_status fill_gap(stipple_catalogue *catalogue, const struct segment_list *list, size_t before,
                               stipple_error *error)
{
    const int64_t last_id = before < list->count ? list->items[before].first_id - 1 : LAST_VOTED_ID;
    for (int64_t next = before ? list->items[before - 1].last_id + 1 : 1;; before = 0) {
        struct segment segment;
        TRY(next_images(&catalogue->store, next, last_id, &segment, error));
        if (segment.images == 0)
            return STIPPLE_OK;
        next = segment.last_id + 1;
        if (segment.images < FEWEST_IMAGES)
            continue;
        for (; before > 0 && list->items[before - 1].images <= GROWTH * segment.images &&
               segment.last_id - list->items[before - 1].first_id < SEGMENT_IDS;
             before--) {
            segment.first_id = list->items[before - 1].first_id;
            segment.images += list->items[before - 1].images;
        }
        TRY(build(catalogue, segment, error));
    }
}

#define SQL_WORN_SEGMENTS                                                                                    \
    "FROM keypoint_segments AS s WHERE version <> ?1 OR NOT EXISTS (SELECT 1 FROM keypoint_blocks"           \
    " WHERE id = s.id << 20) OR min(?2, images / 4) < (SELECT count(*) FROM changed_keypoints"               \
    " WHERE image_id BETWEEN first_id AND last_id)"

/* Takes the write lock only if there is something to drop. */
static stipple_status drop_worn(struct store *store, stipple_error *error)
{
    const struct arguments limits = ARGS(INTEGER(KEYPOINTS_VERSION), INTEGER(FEWEST_IMAGES));
    int64_t is_any;
    TRY(store_integer(store, "SELECT 1 " SQL_WORN_SEGMENTS, limits, &is_any, error));
    if (!is_any)
        return STIPPLE_OK;
    TRY(store_begin(store, error));
    return store_end(store, store_run(store, "DELETE " SQL_WORN_SEGMENTS, limits, error), error);
}

stipple_status segments_update(stipple_catalogue *catalogue, stipple_error *error)
{
    TRY(drop_worn(&catalogue->store, error));
    struct segment_list list = {0};
    stipple_status status = segments_list(&catalogue->store, &list, error);
    /* A gap may take in the segments before it, so the list is read again after each. */
    for (int64_t done = 0; status == STIPPLE_OK && done < LAST_VOTED_ID;) {
        size_t before = 0;
        while (before < list.count && list.items[before].last_id <= done)
            before++;
        done = before < list.count ? list.items[before].last_id : LAST_VOTED_ID;
        status = fill_gap(catalogue, &list, before, error);
        if (status == STIPPLE_OK)
            status = segments_list(&catalogue->store, &list, error);
    }
    free(list.items);
    return status;
}

/* A checksum of postings in their buckets, to which their order makes no difference. */
struct audit {
    const struct segment_source *source;
    uint64_t sum;
};

static uint64_t posting_checksum(uint64_t posting, uint32_t bucket)
{
    const uint64_t mixed = posting * 0x9e3779b97f4a7c15U + bucket + 1;
    return (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9U;
}

static void audit_image(void *context, int64_t image_id, const struct keypoints *keypoints)
{
    struct audit *audit = context;
    const uint32_t member = (uint32_t)(image_id - audit->source->first_id);
    for (size_t i = 0; i < keypoints->count && !audit->source->is_left_out[member]; i++)
        audit->sum += posting_checksum(posting_make(keypoints, i, member), bucket_of_point(keypoints, i));
}

static stipple_status audit_segment(struct store *store, const struct segment_source *source,
                                    stipple_error *error)
{
    struct audit audit = {.source = source};
    TRY(keypoints_each(store, source->first_id, source->last_id, audit_image, &audit, error));
    const uint8_t *block = NULL;
    for (uint32_t bucket = 0, next = 0; bucket < BUCKETS; bucket++)
        for (; next < source->directory->starts[bucket + 1]; next++) {
            if (next % BLOCK_POSTINGS == 0)
                TRY(source->read_block(source->context, next / BLOCK_POSTINGS, &block, error));
            const uint64_t posting = posting_at(block, next % BLOCK_POSTINGS);
            if (!source->is_left_out[posting % SEGMENT_IDS])
                audit.sum -= posting_checksum(posting, bucket);
        }
    return audit.sum == 0 ? STIPPLE_OK : FAIL_SEGMENT(error, store);
}

stipple_status segments_check(struct store *store, stipple_error *error)
{
    struct segment_list list = {0};
    stipple_status status = segments_list(store, &list, error);
    for (size_t i = 0; i < list.count && status == STIPPLE_OK; i++) {
        struct segment_reader *reader;
        status = segment_reader_open(store, &list.items[i], &reader, error);
        if (status == STIPPLE_OK)
            status = audit_segment(store, &reader->source, error);
        segment_reader_close(reader);
    }
    free(list.items);
    return status;
}
