/* Searches and checks an index of keypoints that the input has spoilt: each edit is a block, a place and a
 * byte. */
#include "search/segments.h"

#include "db/images.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    EDIT_SIZE = 5,
    MOST_EDITS = 16,
    POINTS = 40
};

/* 2,100 images with the same two points, and one with many, which is the query. */
static const char rows[] =
    "WITH RECURSIVE n (id) AS (VALUES (1) UNION ALL SELECT id + 1 FROM n WHERE id < 2100)"
    " INSERT INTO images (id, hash) SELECT id, id FROM n;"
    "INSERT INTO keypoints SELECT id, " SQL_NUMBER(
        KEYPOINTS_VERSION) ", 'original',"
                           " CAST(x'01010101' || printf('%40d', id) AS BLOB) FROM images WHERE id > 1";

static stipple_status set_up(stipple_catalogue *catalogue, struct query *query)
{
    uint8_t blob[4 + 20 * POINTS] = {1, 1, 1, 1};
    for (size_t i = 4; i < sizeof blob; i++)
        blob[i] = i < 20 ? ' ' : (uint8_t)(i * i * 2654435761U >> 13);
    struct keypoints points;
    TRY(keypoints_unpack(blob, sizeof blob, &points, NULL));
    query_from_stored(query, &points, &(struct rectangle){0, 0, 1, 1});
    TRY(migrate_apply(&catalogue->store, true, &(bool){false}, NULL));
    TRY(store_script(&catalogue->store, rows, NULL));
    TRY(store_put_keypoints(&catalogue->store, 1, &(struct buffer){blob, sizeof blob, 0}, true, NULL));
    return segments_update(catalogue, NULL);
}

/* A place past the end of the block cuts it short. The highest block numbers change the segment's range. */
static void spoil(struct store *store, const uint8_t edit[EDIT_SIZE])
{
    const int64_t id = (1 << 20) + edit[0] % 4;
    const size_t place = (size_t)(edit[1] | edit[2] << 8 | edit[3] << 16);
    if (edit[0] >= 252) {
        store_run(store, "UPDATE keypoint_segments SET first_id = ?, last_id = ? << ?",
                  ARGS(INTEGER((int8_t)edit[1]), INTEGER(edit[2]), INTEGER(edit[4] % 64)), NULL);
        return;
    }
    struct buffer block = {0};
    store_blob(store, "SELECT block FROM keypoint_blocks WHERE id = ?", ARGS(INTEGER(id)), &block, NULL);
    if (place < block.size)
        block.bytes[place] = edit[4];
    else
        block.size = size_min(block.size, edit[4]);
    store_run(store, "REPLACE INTO keypoint_blocks VALUES (?, ?)",
              ARGS(INTEGER(id), BLOB(block.bytes, block.size)), NULL);
    buffer_release(&block);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static stipple_catalogue catalogue;
    static struct query query;
    struct store *store = &catalogue.store;
    if (!store->connection && (sqlite3_open(":memory:", &store->connection) != SQLITE_OK ||
                               set_up(&catalogue, &query) != STIPPLE_OK))
        abort();
    if (store_begin(store, NULL) != STIPPLE_OK)
        return 0;
    for (size_t i = 0; i < size_min(size / EDIT_SIZE, MOST_EDITS); i++)
        spoil(store, data + i * EDIT_SIZE);
    const struct collection collection = stored_collection(store);
    struct ranking ranking;
    const stipple_status found = retrieve(&collection, &query, &ranking, NULL);
    /* What passes the check must serve a search. */
    if (segments_check(store, NULL) == STIPPLE_OK && found == STIPPLE_DAMAGED)
        abort();
    free(ranking.items);
    store_end(store, STIPPLE_CANCELLED, NULL);
    return 0;
}
