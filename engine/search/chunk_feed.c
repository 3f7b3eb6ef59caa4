/* Feeds search from the nearest place that has each slice: memory, the packed copy, or the table of vectors.
 */
#include "search/search.h"

#include "search/exact/cache.h"

#include <string.h>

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
    struct shelf *shelf;
};

struct feed {
    struct search_cache *cache;
    struct space space;
    struct chunk_loader loader;
    size_t loaded; /* the chunk that the loader holds, or SIZE_MAX */
};

static void destroy_cache(void *contents)
{
    struct search_cache *cache = contents;
    if (cache) {
        shelf_destroy(cache->shelf);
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
    TRY(store_list_chunks(&catalogue->store, kind->parts[0].stored.id, &cache->chunks, error));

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
    TRY(store_vector_stamp(&catalogue->store, &key.stamp, error));
    struct search_cache *cache = catalogue->search_cache.contents;
    if (!cache || key.stamp == 0 || memcmp(&cache->key, &key, sizeof key) != 0)
        return make_cache(catalogue, kind, &key, error);
    if (may_keep_rows && !cache->shelf)
        cache->shelf = shelf_create(&space, cache->chunks.count, shelf_most_bytes());
    return STIPPLE_OK;
}

static int64_t first_id(void *context, size_t index)
{
    const struct feed *feed = context;
    return feed->cache->chunks.items[index].chunk.first_id;
}

static const void *loaded_slice(const struct feed *feed, size_t slice)
{
    return feed->loader.slices + slice * chunk_slice_size(&feed->space);
}

static stipple_status open_chunk(void *context, size_t index, const struct chunk **chunk,
                                 stipple_error *error)
{
    struct feed *feed = context;
    struct stored_chunk *stored = &feed->cache->chunks.items[index];
    *chunk = &stored->chunk;
    if (stored->is_packed || shelf_find(feed->cache->shelf, index, 0))
        return STIPPLE_OK;

    TRY(chunk_loader_load(&feed->loader, &stored->chunk, error));
    feed->loaded = index;
    for (size_t slice = 0; slice < space_slice_count(&feed->space); slice++)
        shelf_keep(feed->cache->shelf, index, stored->chunk.count, true, slice, loaded_slice(feed, slice));
    return STIPPLE_OK;
}

/* For a packed chunk that has lost a slice. */
static stipple_status load_in_place_of_packed(struct feed *feed, size_t index, stipple_error *error)
{
    const struct chunk *packed = &feed->cache->chunks.items[index].chunk;
    struct chunk chunk = {.first_id = packed->first_id};
    TRY(chunk_loader_load(&feed->loader, &chunk, error));
    if (chunk.count != packed->count || memcmp(chunk.members, packed->members, chunk.count) != 0)
        return FAIL_PACKED_COPY(error, feed->loader.reader.store);
    feed->loaded = index;
    return STIPPLE_OK;
}

static stipple_status read_slice(void *context, size_t index, size_t slice, const void **rows,
                                 stipple_error *error)
{
    struct feed *feed = context;
    const struct chunk *chunk = &feed->cache->chunks.items[index].chunk;
    *rows = feed->loaded == index ? loaded_slice(feed, slice) : shelf_find(feed->cache->shelf, index, slice);
    if (*rows)
        return STIPPLE_OK;

    TRY(chunk_reader_slice(&feed->loader.reader, feed->loader.kind->parts[0].stored.id, chunk, slice, rows,
                           error));
    if (!*rows) {
        TRY(load_in_place_of_packed(feed, index, error));
        *rows = loaded_slice(feed, slice);
    }
    shelf_keep(feed->cache->shelf, index, chunk->count, false, slice, *rows);
    return STIPPLE_OK;
}

stipple_status catalogue_scan(stipple_catalogue *catalogue, const struct kind *kind,
                              const struct nearest_request *request, bool may_keep_rows,
                              struct nearest_result *result, stipple_error *error)
{
    *result = (struct nearest_result){0};
    TRY(refresh_cache(catalogue, kind, may_keep_rows, error));
    struct feed feed = {
        .cache = catalogue->search_cache.contents,
        .space = kind_chunk_space(kind),
        .loader = {.kind = kind, .reader.store = &catalogue->store},
        .loaded = SIZE_MAX,
    };
    const struct chunk_source source = {feed.cache->chunks.count, &feed, first_id, open_chunk, read_slice};
    const int64_t page_cache = feed.cache->shelf ? 0 : store_shrink_cache(&catalogue->store);
    const stipple_status status = nearest_find(&feed.space, &source, request, result, error);
    chunk_loader_release(&feed.loader);
    store_restore_cache(&catalogue->store, page_cache);
    return status;
}
