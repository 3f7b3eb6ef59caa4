#include "search/exact/nearest.h"

#include "base/memory.h"

#include <stipple/limits.h>

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SMALLEST_FOR_HUGE_PAGES = 8 << 20
};

struct place {
    uint8_t *first; /* NULL until room is set aside */
    uint8_t *later;
    size_t slice_size;
    size_t room; /* slices that may be kept */
    size_t kept;
};

/* First slices fill the memory from its start, as one run for the prefetcher; later ones from its end. */
struct shelf {
    struct space space;
    size_t depth; /* the slices that there is room for in every chunk */
    uint8_t *memory;
    size_t size;
    uint8_t *free_start;
    uint8_t *free_end;
    struct place places[];
};

size_t shelf_most_bytes(void)
{
    const uint64_t quarter = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 4;
    return quarter < STIPPLE_MAX_SEARCH_CACHE_BYTES ? (size_t)quarter : STIPPLE_MAX_SEARCH_CACHE_BYTES;
}

struct shelf *shelf_create(const struct space *space, size_t chunk_count, size_t most_bytes)
{
    struct shelf *shelf =
        chunk_count ? array_zeroed(1, sizeof *shelf + chunk_count * sizeof *shelf->places) : NULL;
    if (!shelf)
        return NULL;
    const size_t fitting = most_bytes / chunk_slice_size(space) / chunk_count;
    shelf->space = *space;
    shelf->depth = size_min(size_max(fitting, 1), space_slice_count(space));
    shelf->size = fitting < space_slice_count(space) ? most_bytes / 64 * 64 : chunk_count * chunk_size(space);
    shelf->memory = mmap(NULL, shelf->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (shelf->memory == MAP_FAILED) {
        free(shelf);
        return NULL;
    }
    if (shelf->size >= SMALLEST_FOR_HUGE_PAGES)
        madvise(shelf->memory, shelf->size, MADV_HUGEPAGE);
    shelf->free_start = shelf->memory;
    shelf->free_end = shelf->memory + shelf->size;
    return shelf;
}

void shelf_destroy(struct shelf *shelf)
{
    if (shelf)
        munmap(shelf->memory, shelf->size);
    free(shelf);
}

static uint8_t *slice_at(const struct place *place, size_t slice)
{
    return slice == 0 ? place->first : place->later + (slice - 1) * place->slice_size;
}

const void *shelf_find(const struct shelf *shelf, size_t index, size_t slice)
{
    return shelf && slice < shelf->places[index].kept ? slice_at(&shelf->places[index], slice) : NULL;
}

void shelf_keep(struct shelf *shelf, size_t index, size_t row_count, bool needs_all, size_t slice,
                const void *rows)
{
    if (!shelf)
        return;
    struct place *place = &shelf->places[index];
    if (!place->first) {
        const size_t slice_size = row_count * space_slice_size(&shelf->space);
        const size_t room = needs_all ? space_slice_count(&shelf->space) : shelf->depth;
        if (room * slice_size > (size_t)(shelf->free_end - shelf->free_start))
            return;
        shelf->free_end -= (room - 1) * slice_size;
        *place = (struct place){shelf->free_start, shelf->free_end, slice_size, room, 0};
        shelf->free_start += slice_size;
    }
    if (slice == place->kept && slice < place->room)
        memcpy(slice_at(place, place->kept++), rows, place->slice_size);
}
