/* The catalogue as a collection for find/retrieve.c. An image is read from a segment, or else from its row.
 */
#include "search/segments.h"

#include "db/images.h"
#include "search/search.h"

stipple_status segments_list(struct store *store, struct segment_list *list, stipple_error *error)
{
    struct rows rows =
        store_select(store,
                     "SELECT id, first_id, last_id, images FROM keypoint_segments AS s WHERE version = ?"
                     " AND id BETWEEN 1 AND 1 << 40 AND EXISTS (SELECT 1 FROM keypoint_blocks"
                     " WHERE id = s.id << 20) ORDER BY first_id, id",
                     ARGS(INTEGER(KEYPOINTS_VERSION)), error);
    list->count = 0;
    for (int64_t covered = 0; rows_next(&rows);) {
        const struct segment segment = {rows_integer(&rows, 0), rows_integer(&rows, 1),
                                        rows_integer(&rows, 2), rows_integer(&rows, 3)};
        if (segment.first_id <= covered || segment.last_id < segment.first_id ||
            segment.last_id > LAST_VOTED_ID || segment.last_id - segment.first_id >= SEGMENT_IDS ||
            segment.images < 0 || segment.images > SEGMENT_IDS)
            continue;
        covered = segment.last_id;
        if (array_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items))
            list->items[list->count++] = segment;
        else
            rows.status = FAIL_NO_MEMORY(error);
    }
    return rows_finish(&rows);
}

/* `sql` selects ids and points, given the ends of a range and a version. */
static stipple_status visit_rows(struct store *store, const char *sql, int64_t first_id, int64_t last_id,
                                 keypoints_visitor *visit, void *context, stipple_error *error)
{
    struct rows rows = store_select(
        store, sql, ARGS(INTEGER(first_id), INTEGER(last_id), INTEGER(KEYPOINTS_VERSION)), error);
    while (rows_next(&rows)) {
        const int64_t id = rows_integer(&rows, 0);
        size_t size;
        const uint8_t *blob = rows_blob(&rows, 1, &size);
        struct keypoints keypoints;
        rows.status = keypoints_unpack(blob, size, &keypoints, error);
        if (rows.status == STIPPLE_OK && id >= first_id && id <= last_id)
            visit(context, id, &keypoints);
        keypoints_release(&keypoints);
    }
    return rows_finish(&rows);
}

stipple_status keypoints_each(struct store *store, int64_t first_id, int64_t last_id,
                              keypoints_visitor *visit, void *context, stipple_error *error)
{
    return visit_rows(store,
                      "SELECT image_id, points FROM keypoints WHERE image_id BETWEEN ? AND ? AND +version = ?"
                      " ORDER BY image_id",
                      first_id, last_id, visit, context, error);
}

static stipple_status select_block(struct segment_reader *reader, int64_t block, const uint8_t **bytes,
                                   size_t *size, stipple_error *error)
{
    select_again(reader->store, &reader->blocks, "SELECT block FROM keypoint_blocks WHERE id = ?",
                 ARGS(INTEGER(segment_block_id(&reader->segment, block))), error);
    *size = 0;
    *bytes = rows_next(&reader->blocks) ? rows_blob(&reader->blocks, 0, size) : NULL;
    return reader->blocks.status;
}

static stipple_status read_block(void *context, size_t block, const uint8_t **postings, stipple_error *error)
{
    struct segment_reader *reader = context;
    size_t size;
    TRY(select_block(reader, (int64_t)block, postings, &size, error));
    return *postings && size == directory_block_size(&reader->directory, block)
               ? STIPPLE_OK
               : FAIL_SEGMENT(error, reader->store);
}

stipple_status segment_reader_open(struct store *store, const struct segment *segment,
                                   struct segment_reader **opened, stipple_error *error)
{
    struct segment_reader *reader = *opened = calloc(1, sizeof *reader);
    if (!reader)
        return FAIL_NO_MEMORY(error);
    reader->store = store;
    reader->segment = *segment;
    reader->source = (struct segment_source){segment->first_id,  segment->last_id, &reader->directory,
                                             reader->is_changed, read_block,       reader};
    const uint8_t *directory;
    size_t size;
    TRY(select_block(reader, DIRECTORY_BLOCK, &directory, &size, error));
    if (!directory_read(&reader->directory, directory, size))
        return FAIL_SEGMENT(error, store);
    struct rows rows =
        store_select(store, "SELECT image_id - ?1 FROM changed_keypoints WHERE image_id BETWEEN ?1 AND ?2",
                     ARGS(INTEGER(segment->first_id), INTEGER(segment->last_id)), error);
    while (rows_next(&rows))
        reader->is_changed[(uint64_t)rows_integer(&rows, 0) % SEGMENT_IDS] = true;
    return rows_finish(&rows);
}

void segment_reader_close(struct segment_reader *reader)
{
    if (reader)
        rows_finish(&reader->blocks);
    free(reader);
}

static void show_image(void *ballot, int64_t image_id, const struct keypoints *keypoints)
{
    ballot_add_image(ballot, image_id, keypoints);
}

static stipple_status poll_segment(struct store *store, const struct segment *segment, struct ballot *ballot,
                                   stipple_error *error)
{
    struct segment_reader *reader;
    stipple_status status = segment_reader_open(store, segment, &reader, error);
    if (status == STIPPLE_OK)
        status = ballot_add_segment(ballot, &reader->source, error);
    segment_reader_close(reader);
    TRY(status);
    return visit_rows(store,
                      "SELECT image_id, points FROM changed_keypoints CROSS JOIN keypoints USING (image_id)"
                      " WHERE changed_keypoints.image_id BETWEEN ? AND ? AND +version = ?",
                      segment->first_id, segment->last_id, show_image, ballot, error);
}

static stipple_status poll_listed(struct store *store, const struct segment_list *list, struct ballot *ballot,
                                  stipple_error *error)
{
    int64_t next = 1;
    for (size_t i = 0; i < list->count; i++) {
        const struct segment *segment = &list->items[i];
        TRY(keypoints_each(store, next, segment->first_id - 1, show_image, ballot, error));
        TRY(poll_segment(store, segment, ballot, error));
        next = segment->last_id + 1;
    }
    return keypoints_each(store, next, LAST_VOTED_ID, show_image, ballot, error);
}

static stipple_status poll_catalogue(void *store, struct ballot *ballot, stipple_error *error)
{
    struct segment_list list = {0};
    TRY(store_begin_read(store, error));
    const int64_t page_cache = shrink_page_cache(store);
    stipple_status status = segments_list(store, &list, error);
    if (status == STIPPLE_OK)
        status = poll_listed(store, &list, ballot, error);
    restore_page_cache(store, page_cache);
    free(list.items);
    return store_end(store, status, error);
}

static stipple_status read_keypoints(void *store, int64_t image_id, struct keypoints *keypoints,
                                     stipple_error *error)
{
    struct buffer blob = {0};
    *keypoints = (struct keypoints){0};
    stipple_status status = store_get_keypoints(store, image_id, &blob, error);
    if (status == STIPPLE_OK)
        status = keypoints_unpack(blob.bytes, blob.size, keypoints, error);
    buffer_release(&blob);
    return status;
}

static stipple_status read_thumbnail(void *store, int64_t image_id, struct image *image, stipple_error *error)
{
    struct buffer jpeg = {0};
    stipple_status status = store_get_thumbnail(store, image_id, &jpeg, error);
    if (status == STIPPLE_OK)
        status = codec_read_thumbnail(&jpeg, image, error);
    buffer_release(&jpeg);
    return status;
}

struct collection stored_collection(struct store *store)
{
    return (struct collection){store, poll_catalogue, read_keypoints, read_thumbnail, NULL};
}
