/* A fixed amount of memory that keeps the slices of chunks between searches. */
#include "search/exact/nearest.h"

#include "base/memory.h"

#include <stipple/limits.h>

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SMALLEST_FOR_HUGE_PAGES = 8 << 20
};

struct cached_chunk {
    uint8_t *first; /* NULL until room is set aside */
    uint8_t *later;
    size_t slice_size;
    size_t room; /* slices that may be kept */
    size_t kept;
};

/* First slices fill the memory from its start, as one run for the prefetcher; later ones from its end. */
struct slice_cache {
    struct space space;
    size_t depth; /* the slices that there is room for in every chunk */
    uint8_t *memory;
    size_t size;
    uint8_t *free_start;
    uint8_t *free_end;
    struct cached_chunk chunks[];
};

size_t slice_cache_most_bytes(void)
{
    const uint64_t quarter = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 4;
    return quarter < STIPPLE_MAX_SEARCH_CACHE_BYTES ? (size_t)quarter : STIPPLE_MAX_SEARCH_CACHE_BYTES;
}

struct slice_cache *slice_cache_create(const struct space *space, size_t chunk_count, size_t most_bytes)
{
    struct slice_cache *cache =
        chunk_count ? array_zeroed(1, sizeof *cache + chunk_count * sizeof *cache->chunks) : NULL;
    if (!cache)
        return NULL;
    const size_t fitting = most_bytes / chunk_slice_size(space) / chunk_count;
    cache->space = *space;
    cache->depth = size_min(size_max(fitting, 1), space_slice_count(space));
    cache->size = fitting < space_slice_count(space) ? most_bytes / 64 * 64 : chunk_count * chunk_size(space);
    cache->memory = mmap(NULL, cache->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (cache->memory == MAP_FAILED) {
        free(cache);
        return NULL;
    }
    if (cache->size >= SMALLEST_FOR_HUGE_PAGES)
        madvise(cache->memory, cache->size, MADV_HUGEPAGE);
    cache->free_start = cache->memory;
    cache->free_end = cache->memory + cache->size;
    return cache;
}

void slice_cache_destroy(struct slice_cache *cache)
{
    if (cache)
        munmap(cache->memory, cache->size);
    free(cache);
}

static uint8_t *slice_at(const struct cached_chunk *chunk, size_t slice)
{
    return slice == 0 ? chunk->first : chunk->later + (slice - 1) * chunk->slice_size;
}

const void *slice_cache_find(const struct slice_cache *cache, size_t index, size_t slice)
{
    return cache && slice < cache->chunks[index].kept ? slice_at(&cache->chunks[index], slice) : NULL;
}

void slice_cache_keep(struct slice_cache *cache, size_t index, size_t row_count, bool needs_all, size_t slice,
                      const void *rows)
{
    if (!cache)
        return;
    struct cached_chunk *chunk = &cache->chunks[index];
    if (!chunk->first) {
        const size_t slice_size = row_count * space_slice_size(&cache->space);
        const size_t room = needs_all ? space_slice_count(&cache->space) : cache->depth;
        if (room * slice_size > (size_t)(cache->free_end - cache->free_start))
            return;
        cache->free_end -= (room - 1) * slice_size;
        *chunk = (struct cached_chunk){cache->free_start, cache->free_end, slice_size, room, 0};
        cache->free_start += slice_size;
    }
    if (slice == chunk->kept && slice < chunk->room)
        memcpy(slice_at(chunk, chunk->kept++), rows, chunk->slice_size);
}
