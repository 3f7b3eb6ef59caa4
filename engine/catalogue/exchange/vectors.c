/* Reading out stored vectors, with their photos. */
#include <stipple/export.h>

#include "base/memory.h"
#include "catalogue/kinds.h"
#include "store/imports.h"
#include "store/photos.h"
#include "store/selection.h"

struct reading {
    stipple_catalogue *catalogue;
    struct kind kind;
    struct selection selection;
    struct id_list files;
    void *vector;
    stipple_vector_row row;
    stipple_vector_visitor *visit;
    void *context;
};

static stipple_status visit_photo(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct reading *reading = context;
    const stipple_status status =
        kind_get_vector(reading->catalogue, &reading->kind, photo->image_id, reading->vector, error);
    if (status != STIPPLE_OK) {
        error_name(error, photo->path);
        return status;
    }
    reading->row.photo = photo;
    reading->row.vector = reading->vector;
    TRY(reading->visit(reading->context, &reading->row, error));
    reading->row.index++;
    return STIPPLE_OK;
}

static stipple_status read_all(struct reading *reading, const char *kind, const stipple_filter *filter,
                               stipple_error *error)
{
    struct store *store = &reading->catalogue->store;
    struct id_list *files = &reading->files;
    TRY(kind_resolve(reading->catalogue, kind, &reading->kind, error));
    TRY(selection_make(store, filter, &reading->selection, error));
    TRY(store_list_files_with(store, reading->kind.parts[0].stored.id, files, error));
    reading->vector = array_new(reading->kind.shape.size, 1);
    if (!reading->vector)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < files->count; i++)
        if (selection_has_file(&reading->selection, files->items[i]))
            files->items[reading->row.count++] = files->items[i];
    for (size_t i = 0; i < reading->row.count; i++)
        TRY(store_visit_file(store, files->items[i], visit_photo, reading, error));
    if (reading->row.index != reading->row.count)
        return FAIL(error, STIPPLE_DAMAGED, "%s: a file has no image; run `stipple check`",
                    store_path(store));
    return STIPPLE_OK;
}

stipple_status stipple_vectors_each(stipple_catalogue *catalogue, const char *kind,
                                    const stipple_filter *filter, stipple_vector_visitor *visit,
                                    void *context, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    struct reading reading = {.catalogue = catalogue, .visit = visit, .context = context};
    const stipple_status status = read_all(&reading, kind, filter, error);
    selection_release(&reading.selection);
    id_list_release(&reading.files);
    free(reading.vector);
    return store_end(&catalogue->store, status, error);
}
