#include "search/search.h"

#include <string.h>

struct space kind_space(const struct kind *kind)
{
    return (struct space){
        .length = kind->shape.length,
        .floats = kind->shape.type == STIPPLE_FLOAT32,
        .cosine = kind->shape.metric == STIPPLE_COSINE,
        .unit = kind->parts[0].descriptor ? DESCRIPTOR_SCALE : 1,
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
