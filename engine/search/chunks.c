/*
 * The catalogue as a source of chunks for exact/nearest.c. A chunk comes from the cache in memory, or from
 * the packed copy (schema/003_search.sql), or else is built from the table `vectors`.
 */
#include "search/search.h"

#include <string.h>

/* The last id whose chunk ends within 64 bits. Ids start at 1, so only an edit by hand gives one outside. */
#define LAST_ID (INT64_MAX - 2 * CHUNK_ROWS)

#define CHUNKS_IN_A_KIND ((int64_t)1 << 32)
#define STREAMING_CACHE_PAGES 16

bool chunk_can_pack(int64_t kind_id, int64_t first_id)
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

void select_again(struct store *store, struct rows *rows, const char *sql, struct arguments integers,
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

stipple_status read_vector_stamp(struct store *store, int64_t *stamp, stipple_error *error)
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

stipple_status chunks_list(struct store *store, int64_t kind_id, struct chunk_list *list,
                           stipple_error *error)
{
    struct listing listing = {.store = store, .kind_id = kind_id, .list = list};
    stipple_status status = chunk_can_pack(kind_id, 0) ? list_up_to_last_packed(&listing, error) : STIPPLE_OK;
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

int64_t shrink_page_cache(struct store *store)
{
    /* A writer's cache holds its changes, which would spill to the file and lock readers out. */
    int64_t size = 0;
    if (!store->is_borrowed && sqlite3_txn_state(store->connection, NULL) != SQLITE_TXN_WRITE)
        store_integer(store, "PRAGMA cache_size", NO_ARGS, &size, NULL);
    if (size != 0)
        set_cache_size(store, STREAMING_CACHE_PAGES);
    return size;
}

void restore_page_cache(struct store *store, int64_t size)
{
    if (size != 0)
        set_cache_size(store, size);
}

stipple_status put_chunk(struct store *store, int64_t kind_id, const struct space *space,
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

struct space kind_space(const struct kind *kind)
{
    return (struct space){
        .length = kind->shape.length,
        .floats = kind->shape.type == STIPPLE_FLOAT32,
        .cosine = kind->shape.metric == STIPPLE_COSINE,
        .unit = kind->scale ? kind->scale : 1,
    };
}

struct space kind_chunk_space(const struct kind *kind)
{
    struct space space = kind_space(kind);
    space.rounded = space.cosine && kind->part_count == 1 && space.length <= SPACE_LONGEST_ROUNDED;
    return space;
}

struct loading {
    const struct chunk_loader *loader;
    struct space space;
    struct chunk *chunk;
    size_t part;
    uint8_t parts_seen[CHUNK_ROWS];
};

/* An image joins the chunk with its last part, if it had all the others. */
static void take_part(void *context, int64_t image_id, const void *vector)
{
    struct loading *loading = context;
    const struct kind *kind = loading->loader->kind;
    if (kind->part_count > 1) {
        const struct kind_part *part = &kind->parts[loading->part];
        const size_t member = (size_t)(image_id - loading->chunk->first_id);
        uint8_t *joined = loading->loader->joined + member * kind->shape.size;
        memcpy(joined + part->offset, vector, part->stored.shape.size);
        if (++loading->parts_seen[member] < kind->part_count)
            return;
        vector = joined;
    }
    chunk_add(&loading->space, loading->chunk, loading->loader->slices, image_id, vector);
}

stipple_status chunk_loader_load(struct chunk_loader *loader, struct chunk *chunk, stipple_error *error)
{
    const struct kind *kind = loader->kind;
    struct loading loading = {.loader = loader, .space = kind_chunk_space(kind), .chunk = chunk};
    if (!loader->slices)
        loader->slices = array_new(1, chunk_size(&loading.space));
    if (!loader->joined)
        loader->joined = array_new(kind->part_count > 1 ? CHUNK_ROWS : 0, kind->shape.size);
    if (!loader->slices || !loader->joined)
        return FAIL_NO_MEMORY(error);

    chunk->count = 0;
    for (; loading.part < kind->part_count; loading.part++)
        TRY(chunk_reader_vectors(&loader->reader, &kind->parts[loading.part].stored, chunk->first_id,
                                 take_part, &loading, error));
    return STIPPLE_OK;
}

void chunk_loader_release(struct chunk_loader *loader)
{
    chunk_reader_finish(&loader->reader);
    free(loader->slices);
    free(loader->joined);
}

/* The state of one kind. All whole words, so that it can be compared as bytes. */
struct cache_key {
    int64_t ids[KIND_MOST_PARTS];
    int64_t stamp;
    uint64_t prepared_size;
    uint64_t slice_size;
};

/* What a catalogue remembers of the kind that was searched last. */
struct search_cache {
    struct cache_key key;
    struct chunk_list chunks;
    struct slice_cache *slices;
};

struct stored_source {
    struct search_cache *cache;
    struct space space;
    struct chunk_loader loader;
    size_t loaded; /* the chunk that the loader holds, or SIZE_MAX */
};

static void destroy_cache(void *contents)
{
    struct search_cache *cache = contents;
    if (cache) {
        slice_cache_destroy(cache->slices);
        free(cache->chunks.items);
    }
    free(cache);
}

static stipple_status make_cache(stipple_catalogue *catalogue, const struct kind *kind,
                                 const struct cache_key *key, stipple_error *error)
{
    destroy_cache(catalogue->search_cache.contents);
    struct search_cache *cache = calloc(1, sizeof *cache);
    catalogue->search_cache = (struct catalogue_cache){cache, destroy_cache};
    if (!cache)
        return FAIL_NO_MEMORY(error);
    TRY(chunks_list(&catalogue->store, kind->parts[0].stored.id, &cache->chunks, error));

    const struct space space = kind_chunk_space(kind);
    if (kind->part_count > 1 || !space_prepares_bytes(&space))
        for (size_t i = 0; i < cache->chunks.count; i++)
            cache->chunks.items[i].is_packed = false;
    cache->key = *key;
    return STIPPLE_OK;
}

static stipple_status refresh_cache(stipple_catalogue *catalogue, const struct kind *kind, bool may_keep_rows,
                                    stipple_error *error)
{
    const struct space space = kind_chunk_space(kind);
    struct cache_key key = {.prepared_size = space_prepared_size(&space),
                            .slice_size = space_slice_size(&space)};
    for (size_t i = 0; i < kind->part_count; i++)
        key.ids[i] = kind->parts[i].stored.id;
    TRY(read_vector_stamp(&catalogue->store, &key.stamp, error));
    struct search_cache *cache = catalogue->search_cache.contents;
    if (!cache || key.stamp == 0 || memcmp(&cache->key, &key, sizeof key) != 0)
        return make_cache(catalogue, kind, &key, error);
    if (may_keep_rows && !cache->slices)
        cache->slices = slice_cache_create(&space, cache->chunks.count, slice_cache_most_bytes());
    return STIPPLE_OK;
}

static int64_t first_id(void *context, size_t index)
{
    const struct stored_source *stored = context;
    return stored->cache->chunks.items[index].chunk.first_id;
}

static const void *loaded_slice(const struct stored_source *stored, size_t slice)
{
    return stored->loader.slices + slice * chunk_slice_size(&stored->space);
}

static stipple_status open_chunk(void *context, size_t index, const struct chunk **chunk,
                                 stipple_error *error)
{
    struct stored_source *stored = context;
    struct stored_chunk *listed = &stored->cache->chunks.items[index];
    *chunk = &listed->chunk;
    if (listed->is_packed || slice_cache_find(stored->cache->slices, index, 0))
        return STIPPLE_OK;

    TRY(chunk_loader_load(&stored->loader, &listed->chunk, error));
    stored->loaded = index;
    for (size_t slice = 0; slice < space_slice_count(&stored->space); slice++)
        slice_cache_keep(stored->cache->slices, index, listed->chunk.count, true, slice,
                         loaded_slice(stored, slice));
    return STIPPLE_OK;
}

/* For a packed chunk that has lost a slice. */
static stipple_status load_in_place_of_packed(struct stored_source *stored, size_t index,
                                              stipple_error *error)
{
    const struct chunk *packed = &stored->cache->chunks.items[index].chunk;
    struct chunk chunk = {.first_id = packed->first_id};
    TRY(chunk_loader_load(&stored->loader, &chunk, error));
    if (chunk.count != packed->count || memcmp(chunk.members, packed->members, chunk.count) != 0)
        return FAIL_PACKED_COPY(error, stored->loader.reader.store);
    stored->loaded = index;
    return STIPPLE_OK;
}

static stipple_status read_slice(void *context, size_t index, size_t slice, const void **rows,
                                 stipple_error *error)
{
    struct stored_source *stored = context;
    const struct chunk *chunk = &stored->cache->chunks.items[index].chunk;
    *rows = stored->loaded == index ? loaded_slice(stored, slice)
                                    : slice_cache_find(stored->cache->slices, index, slice);
    if (*rows)
        return STIPPLE_OK;

    TRY(chunk_reader_slice(&stored->loader.reader, stored->loader.kind->parts[0].stored.id, chunk, slice,
                           rows, error));
    if (!*rows) {
        TRY(load_in_place_of_packed(stored, index, error));
        *rows = loaded_slice(stored, slice);
    }
    slice_cache_keep(stored->cache->slices, index, chunk->count, false, slice, *rows);
    return STIPPLE_OK;
}

stipple_status chunks_nearest(stipple_catalogue *catalogue, const struct kind *kind,
                              const struct nearest_request *request, bool may_keep_rows,
                              struct nearest_result *result, stipple_error *error)
{
    *result = (struct nearest_result){0};
    TRY(refresh_cache(catalogue, kind, may_keep_rows, error));
    struct stored_source stored = {
        .cache = catalogue->search_cache.contents,
        .space = kind_chunk_space(kind),
        .loader = {.kind = kind, .reader.store = &catalogue->store},
        .loaded = SIZE_MAX,
    };
    const struct chunk_source source = {stored.cache->chunks.count, &stored, first_id, open_chunk,
                                        read_slice};
    const int64_t page_cache = stored.cache->slices ? 0 : shrink_page_cache(&catalogue->store);
    const stipple_status status = nearest_find(&stored.space, &source, request, result, error);
    chunk_loader_release(&stored.loader);
    restore_page_cache(&catalogue->store, page_cache);
    return status;
}
