#include <stipple/photos.h>

#include "base/memory.h"
#include "db/catalogue.h"
#include "db/files.h"
#include "db/images.h"
#include "db/photos_sql.h"
#include "db/selection.h"

#include <stdlib.h>

stipple_status stipple_photos_each(stipple_catalogue *catalogue, const stipple_filter *filter,
                                   stipple_photo_visitor *visit, void *context, stipple_error *error)
{
    struct store *store = &catalogue->store;
    TRY(store_begin_read(store, error));
    struct selection selection;
    stipple_status status = selection_make(store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = selection_list_everything(store, &selection, error);
    status = store_end(store, status, error);
    if (status == STIPPLE_OK)
        status = store_visit_files(store, &selection.files, visit, context, error);
    selection_release(&selection);
    return status;
}

stipple_status stipple_photos_find(stipple_catalogue *catalogue, const char *path, int64_t *image_id,
                                   stipple_error *error)
{
    char *text;
    TRY(store_resolve_path(&catalogue->store, path, &text, error));
    int64_t file_id = 0;
    const stipple_status status = store_find_file(&catalogue->store, text, &file_id, image_id, error);
    free(text);
    if (status == STIPPLE_OK && file_id == 0)
        return FAIL(error, STIPPLE_NOT_FOUND, "%s: not in the catalogue", path);
    return status;
}

stipple_status stipple_images_list(stipple_catalogue *catalogue, const stipple_filter *filter,
                                   int64_t **image_ids, size_t *count, stipple_error *error)
{
    *image_ids = NULL;
    *count = 0;
    TRY(store_begin_read(&catalogue->store, error));
    struct selection selection;
    stipple_status status = selection_make(&catalogue->store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = selection_list_everything(&catalogue->store, &selection, error);
    status = store_end(&catalogue->store, status, error);
    struct id_list *images = &selection.images;
    if (status == STIPPLE_OK && !array_reserve(&images->items, &images->capacity, 1, sizeof *images->items))
        status = FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK) {
        *image_ids = selection.images.items;
        *count = selection.images.count;
        selection.images = (struct id_list){0};
    }
    selection_release(&selection);
    return status;
}

stipple_status stipple_thumbnail(stipple_catalogue *catalogue, int64_t image_id, void **jpeg, size_t *size,
                                 stipple_error *error)
{
    struct buffer thumbnail = {0};
    stipple_status status = store_get_thumbnail(&catalogue->store, image_id, &thumbnail, error);
    if (status == STIPPLE_OK && thumbnail.size == 0)
        status = FAIL(error, STIPPLE_NOT_FOUND, "image %lld has no thumbnail", (long long)image_id);
    if (status != STIPPLE_OK)
        buffer_release(&thumbnail);
    *jpeg = thumbnail.bytes;
    *size = thumbnail.size;
    return status;
}
