#include "store/photos.h"

#include "base/text.h"
#include "store/files.h"
#include "store/statement.h"

#include <string.h>

#define SELECT_PHOTOS                                                                                        \
    "SELECT image_id, f.id, path, " SQL_STATE ", width, height, bytes, format, taken_at, camera"             \
    " FROM files AS f JOIN images AS i ON i.id = image_id"

static stipple_status read_labels(struct store *store, const stipple_photo *photo, struct text_list *labels,
                                  stipple_error *error)
{
    struct rows rows = store_select(store,
                                    "SELECT label FROM image_labels WHERE image_id = ?"
                                    " UNION SELECT label FROM file_labels WHERE file_id = ? ORDER BY 1",
                                    ARGS(INTEGER(photo->image_id), INTEGER(photo->file_id)), error);
    while (rows_next(&rows)) {
        const char *label = rows_text(&rows, 0);
        rows.status = text_list_add(labels, label, strlen(label), error);
    }
    return rows_finish(&rows);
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

stipple_status store_visit_image(struct store *store, int64_t image_id, stipple_photo_visitor *visit,
                                 void *context, stipple_error *error)
{
    return visit_rows(store_select(store, SELECT_PHOTOS " WHERE image_id = ? ORDER BY 4, 2",
                                   ARGS(INTEGER(image_id)), error),
                      visit, context);
}
