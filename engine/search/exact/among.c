/* Search in a plain array of vectors, which is cut into chunks on the way. */
#include "search/exact/nearest.h"

#include "base/memory.h"

struct array_source {
    const struct space *space;
    const uint8_t *rows;
    size_t row_count;
    struct chunk chunk;
    uint8_t *slices;
};

static int64_t first_id(void *context, size_t index)
{
    (void)context;
    return (int64_t)index * CHUNK_ROWS;
}

static stipple_status open_chunk(void *context, size_t index, const struct chunk **chunk,
                                 stipple_error *error)
{
    (void)error;
    struct array_source *array = context;
    array->chunk = (struct chunk){.first_id = first_id(context, index)};
    for (size_t row = index * CHUNK_ROWS; row < size_min((index + 1) * CHUNK_ROWS, array->row_count); row++)
        chunk_add(array->space, &array->chunk, array->slices, (int64_t)row,
                  array->rows + row * space_vector_size(array->space));
    *chunk = &array->chunk;
    return STIPPLE_OK;
}

static stipple_status read_slice(void *context, size_t index, size_t slice, const void **rows,
                                 stipple_error *error)
{
    (void)index, (void)error;
    const struct array_source *array = context;
    *rows = array->slices + slice * chunk_slice_size(array->space);
    return STIPPLE_OK;
}

stipple_status nearest_among(const struct space *space, const void *rows, size_t row_count,
                             const struct nearest_request *request, struct nearest_result *result,
                             stipple_error *error)
{
    struct array_source array = {
        .space = space, .rows = rows, .row_count = row_count, .slices = array_new(1, chunk_size(space))};
    if (!array.slices)
        return FAIL_NO_MEMORY(error);
    const struct chunk_source source = {
        .count = (row_count + CHUNK_ROWS - 1) / CHUNK_ROWS,
        .context = &array,
        .first_id = first_id,
        .open = open_chunk,
        .read = read_slice,
    };
    const stipple_status status = nearest_find(space, &source, request, result, error);
    free(array.slices);
    return status;
}
