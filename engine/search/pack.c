/* Keeps the packed copy of the kinds that gain from one, and checks it. */
#include "search/search.h"
#include "search/segments.h"

#include <stipple/search.h>

#include <string.h>

enum {
    CHUNKS_IN_A_STEP = 96, /* a transaction that fits the page cache, so that readers hardly wait */
    FEWEST_CHUNKS = 16     /* a smaller kind is read from its table in about a millisecond */
};

/* Only the kinds that a catalogue is searched by are packed, and only if their chunks hold bytes. */
static bool should_pack(const struct kind *kind)
{
    const struct space space = kind_chunk_space(kind);
    return kind->part_count == 1 && space_prepares_bytes(&space) &&
           space_slice_count(&space) <= PACKED_MOST_SLICES && kind->is_packed;
}

static stipple_status pack_chunks(stipple_catalogue *catalogue, const struct kind *kind,
                                  struct stored_chunk *chunks, size_t count, stipple_error *error)
{
    const struct space space = kind_chunk_space(kind);
    const int64_t kind_id = kind->parts[0].stored.id;
    struct chunk_loader loader = {.kind = kind, .reader.store = &catalogue->store};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++) {
        struct chunk *chunk = &chunks[i].chunk;
        if (chunks[i].is_packed || !chunk_can_pack(kind_id, chunk->first_id))
            continue;
        status = chunk_loader_load(&loader, chunk, error);
        if (status == STIPPLE_OK && chunk->count > 0)
            status = put_chunk(&catalogue->store, kind_id, &space, chunk, loader.slices, error);
    }
    chunk_loader_release(&loader);
    return status;
}

static stipple_status pack_step(stipple_catalogue *catalogue, const char *name, struct stored_chunk *chunks,
                                size_t count, stipple_error *error)
{
    /* Resolved again under the write lock, since the kind may have been replaced since it was listed. */
    struct kind kind;
    TRY(store_begin(&catalogue->store, error));
    stipple_status status = kind_resolve(catalogue, name, &kind, error);
    if (status == STIPPLE_OK && should_pack(&kind))
        status = pack_chunks(catalogue, &kind, chunks, count, error);
    return store_end(&catalogue->store, status, error);
}

static stipple_status pack_listed(stipple_catalogue *catalogue, const char *name,
                                  const struct chunk_list *list, stipple_error *error)
{
    /* The last chunk is left out, since the next image would drop it again. */
    const size_t count = list->count < FEWEST_CHUNKS ? 0 : list->count - 1;
    for (size_t first = 0; first < count;) {
        if (list->items[first].is_packed) {
            first++;
            continue;
        }
        size_t end = first;
        for (size_t unpacked = 0; end < count && unpacked < CHUNKS_IN_A_STEP; end++)
            unpacked += !list->items[end].is_packed;
        TRY(work_report(&catalogue->work, "packing", first * CHUNK_ROWS, count * CHUNK_ROWS, error));
        TRY(pack_step(catalogue, name, list->items + first, end - first, error));
        first = end;
    }
    return STIPPLE_OK;
}

static stipple_status check_chunk(struct chunk_loader *loader, const struct chunk *packed,
                                  stipple_error *error)
{
    const struct space space = kind_chunk_space(loader->kind);
    struct chunk chunk = {.first_id = packed->first_id};
    TRY(chunk_loader_load(loader, &chunk, error));
    bool agrees = chunk.count == packed->count && memcmp(chunk.members, packed->members, chunk.count) == 0;
    for (size_t slice = 0; agrees && slice < space_slice_count(&space); slice++) {
        const void *rows;
        TRY(chunk_reader_slice(&loader->reader, loader->kind->parts[0].stored.id, packed, slice, &rows,
                               error));
        agrees = rows && memcmp(rows, loader->slices + slice * chunk_slice_size(&space),
                                chunk.count * space_slice_size(&space)) == 0;
    }
    return agrees ? STIPPLE_OK : FAIL_PACKED_COPY(error, loader->reader.store);
}

static stipple_status check_listed(stipple_catalogue *catalogue, const char *name,
                                   const struct chunk_list *list, stipple_error *error)
{
    struct kind kind;
    TRY(kind_resolve(catalogue, name, &kind, error));
    struct chunk_loader loader = {.kind = &kind, .reader.store = &catalogue->store};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < list->count && status == STIPPLE_OK; i++)
        if (list->items[i].is_packed)
            status = check_chunk(&loader, &list->items[i].chunk, error);
    chunk_loader_release(&loader);
    return status;
}

typedef stipple_status chunk_work(stipple_catalogue *catalogue, const char *name,
                                  const struct chunk_list *list, stipple_error *error);

static stipple_status for_each_packed_kind(stipple_catalogue *catalogue, chunk_work *work,
                                           stipple_error *error)
{
    struct text_list names = {0};
    stipple_status status = stored_kind_names(&catalogue->store, &names, error);
    for (size_t i = 0; i < names.count && status == STIPPLE_OK; i++) {
        /* A kind that this version cannot search needs no copy. */
        struct kind kind;
        if (kind_resolve(catalogue, names.items[i], &kind, NULL) != STIPPLE_OK || !should_pack(&kind))
            continue;
        struct chunk_list list = {0};
        status = chunks_list(&catalogue->store, kind.parts[0].stored.id, &list, error);
        if (status == STIPPLE_OK)
            status = work(catalogue, names.items[i], &list, error);
        free(list.items);
    }
    text_list_release(&names);
    return status;
}

stipple_status stipple_search_pack(stipple_catalogue *catalogue, stipple_error *error)
{
    TRY(for_each_packed_kind(catalogue, pack_listed, error));
    return segments_update(catalogue, error);
}

stipple_status stipple_search_check(stipple_catalogue *catalogue, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    stipple_status status = for_each_packed_kind(catalogue, check_listed, error);
    if (status == STIPPLE_OK)
        status = segments_check(&catalogue->store, error);
    return store_end(&catalogue->store, status, error);
}
