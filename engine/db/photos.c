/* The public API for looking up and listing photos. */
#include <stipple/photos.h>

#include "base/memory.h"
#include "base/text.h"
#include "db/catalogue.h"
#include "db/files.h"
#include "db/images.h"
#include "db/selection.h"
#include "db/statement.h"

#include <stdlib.h>
#include <string.h>

enum {
    PHOTOS_A_BATCH = 256
};

#define SELECT_PHOTOS                                                                                        \
    "SELECT image_id, f.id, path, " SQL_STATE ", width, height, bytes, format, taken_at, camera, hash"       \
    " FROM files AS f JOIN images AS i ON i.id = image_id"

static stipple_status read_labels(struct store *store, const stipple_photo *photo, struct text_list *labels,
                                  stipple_error *error)
{
    return store_texts(store,
                       "SELECT label FROM image_labels WHERE image_id = ?"
                       " UNION SELECT label FROM file_labels WHERE file_id = ? ORDER BY 1",
                       ARGS(INTEGER(photo->image_id), INTEGER(photo->file_id)), labels, error);
}

static void read_hash(const struct rows *rows, int column, stipple_photo *photo)
{
    size_t size;
    const uint8_t *bytes = rows_blob(rows, column, &size);
    for (size_t i = 0; i < size_min(2 * size, sizeof photo->hash - 1); i++)
        photo->hash[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
}

static stipple_status visit_rows(struct rows rows, stipple_photo_visitor *visit, void *context)
{
    while (rows_next(&rows)) {
        stipple_photo photo = {
            .image_id = rows_integer(&rows, 0),
            .file_id = rows_integer(&rows, 1),
            .path = rows_text(&rows, 2),
            .state = (stipple_state)rows_integer(&rows, 3),
            .width = (uint32_t)rows_integer(&rows, 4),
            .height = (uint32_t)rows_integer(&rows, 5),
            .bytes = (uint64_t)rows_integer(&rows, 6),
            .format = rows_text(&rows, 7),
            .taken_at = rows_text(&rows, 8),
            .camera = rows_text(&rows, 9),
        };
        read_hash(&rows, 10, &photo);
        struct text_list labels = {0};
        rows.status = read_labels(rows.store, &photo, &labels, rows.error);
        photo.labels = (const char *const *)labels.items;
        photo.label_count = labels.count;
        if (rows.status == STIPPLE_OK)
            rows.status = visit(context, &photo, rows.error);
        text_list_release(&labels);
    }
    return rows_finish(&rows);
}

stipple_status store_visit_file(struct store *store, int64_t file_id, stipple_photo_visitor *visit,
                                void *context, stipple_error *error)
{
    return visit_rows(store_select(store, SELECT_PHOTOS " WHERE f.id = ?", ARGS(INTEGER(file_id)), error),
                      visit, context);
}

/* Copies of some photos, which outlast the transaction that read them. */
struct photo_batch {
    stipple_photo photos[PHOTOS_A_BATCH];
    struct text_list texts[PHOTOS_A_BATCH]; /* a photo's labels, and then its other text */
    size_t count;
};

static stipple_status keep_text(struct text_list *texts, const char **text, stipple_error *error)
{
    if (!*text)
        return STIPPLE_OK;
    TRY(text_list_add(texts, *text, strlen(*text), error));
    *text = texts->items[texts->count - 1];
    return STIPPLE_OK;
}

static stipple_status keep_photo(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct photo_batch *batch = context;
    struct text_list *texts = &batch->texts[batch->count];
    stipple_photo *kept = &batch->photos[batch->count++];
    *kept = *photo;
    for (size_t i = 0; i < photo->label_count; i++)
        TRY(text_list_add(texts, photo->labels[i], strlen(photo->labels[i]), error));
    const char **fields[] = {&kept->path, &kept->format, &kept->taken_at, &kept->camera};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        TRY(keep_text(texts, fields[i], error));
    kept->labels = (const char *const *)texts->items;
    return STIPPLE_OK;
}

static stipple_status read_batch(struct store *store, const int64_t *files, size_t count,
                                 struct photo_batch *batch, stipple_error *error)
{
    TRY(store_begin_read(store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; status == STIPPLE_OK && i < count; i++)
        status = store_visit_file(store, files[i], keep_photo, batch, error);
    return store_end(store, status, error);
}

stipple_status store_visit_files(struct store *store, const struct id_list *files,
                                 stipple_photo_visitor *visit, void *context, stipple_error *error)
{
    stipple_status status = STIPPLE_OK;
    for (size_t first = 0; status == STIPPLE_OK && first < files->count; first += PHOTOS_A_BATCH) {
        struct photo_batch batch = {0};
        status = read_batch(store, files->items + first, size_min(PHOTOS_A_BATCH, files->count - first),
                            &batch, error);
        for (size_t i = 0; i < batch.count; i++) {
            if (status == STIPPLE_OK)
                status = visit(context, &batch.photos[i], error);
            text_list_release(&batch.texts[i]);
        }
    }
    return status;
}

stipple_status store_visit_image(struct store *store, int64_t image_id, stipple_photo_visitor *visit,
                                 void *context, stipple_error *error)
{
    return visit_rows(store_select(store, SELECT_PHOTOS " WHERE image_id = ? ORDER BY 4, 2",
                                   ARGS(INTEGER(image_id)), error),
                      visit, context);
}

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
