#include "search/chunks_sql.h"

#include <string.h>

/* The last id whose chunk ends within 64 bits. Ids start at 1, so only an edit by hand gives one outside. */
#define LAST_ID (INT64_MAX - 2 * CHUNK_ROWS)

#define CHUNKS_IN_A_KIND ((int64_t)1 << 32)
#define SCAN_CACHE_PAGES 16

bool store_can_pack(int64_t kind_id, int64_t first_id)
{
    return kind_id > 0 && kind_id < INT64_MAX / CHUNKS_IN_A_KIND / PACKED_MOST_SLICES &&
           first_id / CHUNK_ROWS < CHUNKS_IN_A_KIND;
}

static int64_t chunk_id(int64_t kind_id, int64_t first_id)
{
    return kind_id * CHUNKS_IN_A_KIND + first_id / CHUNK_ROWS;
}

static int64_t slice_id(int64_t kind_id, const struct chunk *chunk, size_t slice)
{
    return chunk_id(kind_id, chunk->first_id) * PACKED_MOST_SLICES + (int64_t)slice;
}

/* Runs `sql` with these integers, on the statement that `rows` kept from the last time. */
static void select_again(struct store *store, struct rows *rows, const char *sql, struct arguments integers,
                         stipple_error *error)
{
    if (!rows->statement) {
        *rows = store_select(store, sql, integers, error);
        return;
    }
    rows->error = error;
    sqlite3_reset(rows->statement);
    for (size_t i = 0; i < integers.count; i++)
        sqlite3_bind_int64(rows->statement, (int)i + 1, integers.items[i].integer);
}

stipple_status store_vector_stamp(struct store *store, int64_t *stamp, stipple_error *error)
{
    return store_integer(store, "SELECT min(stamp) FROM vector_stamps", NO_ARGS, stamp, error);
}

struct listing {
    struct store *store;
    int64_t kind_id;
    int64_t next_id; /* the chunks before it are listed */
    struct chunk_list *list;
    struct rows probe;
};

static stipple_status list_chunk(struct listing *listing, const struct stored_chunk *chunk,
                                 stipple_error *error)
{
    struct chunk_list *list = listing->list;
    if (!array_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items))
        return FAIL_NO_MEMORY(error);
    list->items[list->count++] = *chunk;
    listing->next_id = chunk->chunk.first_id + CHUNK_ROWS;
    return STIPPLE_OK;
}

/* `vectors` itself says what lies between packed chunks, so nothing derived can hide a row. */
static stipple_status list_unpacked(struct listing *listing, int64_t end_id, stipple_error *error)
{
    while (listing->next_id < end_id) {
        select_again(listing->store, &listing->probe,
                     "SELECT image_id FROM vectors WHERE kind_id = ? AND image_id >= ? AND image_id < ?"
                     " ORDER BY image_id LIMIT 1",
                     ARGS(INTEGER(listing->kind_id), INTEGER(listing->next_id), INTEGER(end_id)), error);
        if (!rows_next(&listing->probe))
            return listing->probe.status;
        const int64_t id = rows_integer(&listing->probe, 0);
        if (id < listing->next_id || id >= end_id)
            return FAIL_WITH(error, STIPPLE_DAMAGED, STIPPLE_REMEDY_CHECK,
                             "%s: its vectors are out of order; check the catalogue",
                             store_path(listing->store));
        TRY(list_chunk(listing, &(struct stored_chunk){.chunk.first_id = id - id % CHUNK_ROWS}, error));
    }
    return STIPPLE_OK;
}

static bool read_members(const struct rows *rows, struct chunk *chunk)
{
    size_t count;
    const uint8_t *members = rows_blob(rows, 1, &count);
    if (count == 0 || count > CHUNK_ROWS)
        return false;
    uint8_t is_wrong = members[count - 1] >= CHUNK_ROWS;
    for (size_t i = 1; i < count; i++)
        is_wrong |= members[i - 1] >= members[i];
    memcpy(chunk->members, members, count);
    chunk->count = (uint8_t)count;
    return !is_wrong;
}

static stipple_status list_up_to_last_packed(struct listing *listing, stipple_error *error)
{
    const int64_t base = chunk_id(listing->kind_id, 0);
    struct rows rows = store_select(
        listing->store,
        "SELECT id & 0xffffffff, members FROM packed_chunks WHERE id >= ? AND id < ? ORDER BY id",
        ARGS(INTEGER(base), INTEGER(base + CHUNKS_IN_A_KIND)), error);
    while (rows_next(&rows)) {
        struct stored_chunk packed = {.chunk.first_id = rows_integer(&rows, 0) * CHUNK_ROWS,
                                      .is_packed = true};
        if (!read_members(&rows, &packed.chunk))
            continue;
        rows.status = list_unpacked(listing, packed.chunk.first_id, error);
        if (rows.status == STIPPLE_OK)
            rows.status = list_chunk(listing, &packed, error);
    }
    return rows_finish(&rows);
}

stipple_status store_list_chunks(struct store *store, int64_t kind_id, struct chunk_list *list,
                                 stipple_error *error)
{
    struct listing listing = {.store = store, .kind_id = kind_id, .list = list};
    stipple_status status = store_can_pack(kind_id, 0) ? list_up_to_last_packed(&listing, error) : STIPPLE_OK;
    if (status == STIPPLE_OK)
        status = list_unpacked(&listing, LAST_ID, error);
    rows_finish(&listing.probe);
    return status;
}

static stipple_status find_files(struct chunk_reader *reader, int64_t first_id, bool has_file[CHUNK_ROWS],
                                 stipple_error *error)
{
    struct rows *rows = &reader->files;
    select_again(reader->store, rows, "SELECT image_id FROM files WHERE image_id >= ? AND image_id < ?",
                 ARGS(INTEGER(first_id), INTEGER(first_id + CHUNK_ROWS)), error);
    while (rows_next(rows)) {
        const uint64_t member = (uint64_t)rows_integer(rows, 0) - (uint64_t)first_id;
        if (member < CHUNK_ROWS)
            has_file[member] = true;
    }
    return rows->status;
}

stipple_status chunk_reader_vectors(struct chunk_reader *reader, const struct stored_kind *kind,
                                    int64_t first_id, vector_visitor *visit, void *context,
                                    stipple_error *error)
{
    bool has_file[CHUNK_ROWS] = {false};
    TRY(find_files(reader, first_id, has_file, error));

    struct rows *rows = &reader->vectors;
    select_again(reader->store, rows,
                 "SELECT image_id, vector FROM vectors WHERE kind_id = ? AND image_id >= ? AND image_id < ?"
                 " ORDER BY image_id",
                 ARGS(INTEGER(kind->id), INTEGER(first_id), INTEGER(first_id + CHUNK_ROWS)), error);
    /* Checking the ids keeps a damaged table from overfilling the chunk. */
    for (int64_t lowest = first_id; rows_next(rows);) {
        size_t size;
        const void *vector = rows_blob(rows, 1, &size);
        const int64_t id = rows_integer(rows, 0);
        if (size == kind->shape.size && id >= lowest && id < first_id + CHUNK_ROWS &&
            has_file[id - first_id]) {
            visit(context, id, vector);
            lowest = id + 1;
        }
    }
    return rows->status;
}

/* The blob of the next row, if it has that size. */
static stipple_status next_blob(struct rows *rows, size_t wanted, const void **blob)
{
    size_t size = 0;
    const void *bytes = rows_next(rows) ? rows_blob(rows, 0, &size) : NULL;
    *blob = size == wanted ? bytes : NULL;
    return rows->status;
}

stipple_status chunk_reader_vector(struct chunk_reader *reader, const struct stored_kind *kind,
                                   int64_t image_id, const void **vector, stipple_error *error)
{
    select_again(reader->store, &reader->vector,
                 "SELECT vector FROM vectors WHERE kind_id = ? AND image_id = ?",
                 ARGS(INTEGER(kind->id), INTEGER(image_id)), error);
    return next_blob(&reader->vector, kind->shape.size, vector);
}

stipple_status chunk_reader_slice(struct chunk_reader *reader, int64_t kind_id, const struct chunk *chunk,
                                  size_t slice, const void **rows, stipple_error *error)
{
    select_again(reader->store, &reader->slices, "SELECT slice FROM packed_slices WHERE id = ?",
                 ARGS(INTEGER(slice_id(kind_id, chunk, slice))), error);
    return next_blob(&reader->slices, (size_t)chunk->count * SLICE_VALUES, rows);
}

void chunk_reader_finish(struct chunk_reader *reader)
{
    rows_finish(&reader->files);
    rows_finish(&reader->vectors);
    rows_finish(&reader->vector);
    rows_finish(&reader->slices);
}

static void set_cache_size(struct store *store, int64_t size)
{
    char sql[64];
    sqlite3_snprintf(sizeof sql, sql, "PRAGMA cache_size = %lld", (long long)size);
    store_script(store, sql, NULL);
}

int64_t store_shrink_cache(struct store *store)
{
    /* A writer's cache holds its changes, which would spill to the file and lock readers out. */
    int64_t size = 0;
    if (!store->is_borrowed && sqlite3_txn_state(store->connection, NULL) != SQLITE_TXN_WRITE)
        store_integer(store, "PRAGMA cache_size", NO_ARGS, &size, NULL);
    if (size != 0)
        set_cache_size(store, SCAN_CACHE_PAGES);
    return size;
}

void store_restore_cache(struct store *store, int64_t size)
{
    if (size != 0)
        set_cache_size(store, size);
}

stipple_status store_put_chunk(struct store *store, int64_t kind_id, const struct space *space,
                               const struct chunk *chunk, const uint8_t *slices, stipple_error *error)
{
    for (size_t slice = 0; slice < space_slice_count(space); slice++)
        TRY(store_run(
            store, "REPLACE INTO packed_slices VALUES (?, ?)",
            ARGS(INTEGER(slice_id(kind_id, chunk, slice)),
                 BLOB(slices + slice * chunk_slice_size(space), (size_t)chunk->count * SLICE_VALUES)),
            error));
    return store_run(store, "REPLACE INTO packed_chunks VALUES (?, ?)",
                     ARGS(INTEGER(chunk_id(kind_id, chunk->first_id)), BLOB(chunk->members, chunk->count)),
                     error);
}
