/* Reading out stored vectors, with their photos. They are read in batches, and visited with no lock held. */
#include <stipple/export.h>

#include "base/memory.h"
#include "db/files.h"
#include "db/selection.h"
#include "db/statement.h"
#include "descriptors/kinds.h"

enum {
    ROWS_A_BATCH = 256,
    MOST_BATCH_BYTES = 4 << 20
};

struct reading {
    stipple_catalogue *catalogue;
    struct kind kind;
    struct id_list files;
    struct id_list images; /* of each file, when it was listed */
    size_t first;          /* of the batch, in those lists */
    size_t next;
    uint8_t *vectors;
    bool has_vector[ROWS_A_BATCH];
    stipple_vector_row row;
    stipple_vector_visitor *visit;
    void *context;
};

static stipple_status visit_photo(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct reading *reading = context;
    while (reading->files.items[reading->next] != photo->file_id)
        reading->next++;
    const size_t place = reading->next - reading->first;
    uint8_t *vector = reading->vectors + place * reading->kind.shape.size;
    if (!reading->has_vector[place] || reading->images.items[reading->next] != photo->image_id) {
        const stipple_status status =
            kind_get_vector(reading->catalogue, &reading->kind, photo->image_id, vector, error);
        if (status != STIPPLE_OK) {
            error_name(error, photo->path);
            return status;
        }
    }
    reading->row.photo = photo;
    reading->row.vector = vector;
    TRY(reading->visit(reading->context, &reading->row, error));
    reading->row.index++;
    return STIPPLE_OK;
}

static stipple_status read_vectors(struct reading *reading, size_t count, stipple_error *error)
{
    struct store *store = &reading->catalogue->store;
    for (size_t i = 0; i < reading->kind.part_count; i++) {
        const struct stored_kind *listed = &reading->kind.parts[i].stored;
        struct stored_kind now;
        TRY(stored_kind_find(store, listed->shape.name, &now, error));
        if (now.id != listed->id || (now.id && now.version != listed->version))
            return FAIL(error, STIPPLE_BUSY, "%s: its %s vectors were made again meanwhile; try again",
                        store_path(store), listed->shape.name);
    }
    for (size_t i = 0; i < count; i++) {
        const stipple_status status =
            kind_get_vector(reading->catalogue, &reading->kind, reading->images.items[reading->first + i],
                            reading->vectors + i * reading->kind.shape.size, error);
        if (status != STIPPLE_OK && status != STIPPLE_NOT_FOUND)
            return status;
        reading->has_vector[i] = status == STIPPLE_OK;
    }
    return STIPPLE_OK;
}

/* Lists, in rising order, the chosen files whose image has a vector of the kind. */
static stipple_status list_files(struct reading *reading, const struct selection *selection,
                                 stipple_error *error)
{
    struct rows rows =
        store_select(&reading->catalogue->store,
                     "SELECT id, image_id FROM files WHERE EXISTS"
                     " (SELECT 1 FROM vectors WHERE kind_id = ? AND image_id = files.image_id) ORDER BY id",
                     ARGS(INTEGER(reading->kind.parts[0].stored.id)), error);
    while (rows_next(&rows))
        if (selection_has_file(selection, rows_integer(&rows, 0)) &&
            (rows.status = id_list_add(&reading->files, rows_integer(&rows, 0), error)) == STIPPLE_OK)
            rows.status = id_list_add(&reading->images, rows_integer(&rows, 1), error);
    reading->row.count = reading->files.count;
    return rows_finish(&rows);
}

static stipple_status list_rows(struct reading *reading, const char *kind, const stipple_filter *filter,
                                stipple_error *error)
{
    TRY(kind_resolve(reading->catalogue, kind, &reading->kind, error));
    struct selection selection;
    stipple_status status = selection_make(&reading->catalogue->store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = list_files(reading, &selection, error);
    selection_release(&selection);
    return status;
}

static stipple_status read_all(struct reading *reading, const char *kind, const stipple_filter *filter,
                               stipple_error *error)
{
    struct store *store = &reading->catalogue->store;
    TRY(store_begin_read(store, error));
    TRY(store_end(store, list_rows(reading, kind, filter, error), error));
    const size_t batch_size = size_min(ROWS_A_BATCH, 1 + MOST_BATCH_BYTES / reading->kind.shape.size);
    if (!(reading->vectors = array_new(batch_size, reading->kind.shape.size)))
        return FAIL_NO_MEMORY(error);
    for (; reading->first < reading->files.count; reading->first += batch_size) {
        const struct id_list batch = {.items = reading->files.items + reading->first,
                                      .count = size_min(batch_size, reading->files.count - reading->first)};
        TRY(store_begin_read(store, error));
        TRY(store_end(store, read_vectors(reading, batch.count, error), error));
        TRY(store_visit_files(store, &batch, visit_photo, reading, error));
    }
    return STIPPLE_OK;
}

stipple_status stipple_vectors_each(stipple_catalogue *catalogue, const char *kind,
                                    const stipple_filter *filter, stipple_vector_visitor *visit,
                                    void *context, stipple_error *error)
{
    struct reading reading = {.catalogue = catalogue, .visit = visit, .context = context};
    const stipple_status status = read_all(&reading, kind, filter, error);
    id_list_release(&reading.files);
    id_list_release(&reading.images);
    free(reading.vectors);
    return status;
}
