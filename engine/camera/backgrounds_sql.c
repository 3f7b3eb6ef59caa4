#include "camera/backgrounds_sql.h"

#include "db/statement.h"

#include <string.h>

stipple_status store_list_backgrounds(struct store *store, size_t most, struct id_list *ids,
                                      stipple_error *error)
{
    return store_ids(store, "SELECT id FROM backgrounds ORDER BY id DESC LIMIT ?", ARGS(INTEGER(most)), ids,
                     error);
}

static bool is_view_side(int64_t side)
{
    return side >= VIEW_SIDE && side <= VIEW_LONGEST;
}

static stipple_status read_background(const struct rows *rows, struct background *background)
{
    const int64_t width = rows_integer(rows, 0), height = rows_integer(rows, 1);
    size_t slack_size, pixels_size;
    const void *slack = rows_blob(rows, 2, &slack_size), *pixels = rows_blob(rows, 3, &pixels_size);
    if (!is_view_side(width) || !is_view_side(height) || (width != VIEW_SIDE && height != VIEW_SIDE) ||
        pixels_size != (size_t)(3 * width * height) ||
        slack_size != (size_t)(width / CELL_SIDE * (height / CELL_SIDE)))
        return FAIL_WITH(rows->error, STIPPLE_DAMAGED, STIPPLE_REMEDY_FORGET_BACKGROUND,
                         "%s: a background is damaged; forget it, and learn it again",
                         store_path(rows->store));
    background->slack = array_new(slack_size, 1);
    if (!background->slack)
        return FAIL_NO_MEMORY(rows->error);
    memcpy(background->slack, slack, slack_size);
    struct image image;
    TRY(image_create(&image, (uint32_t)width, (uint32_t)height, rows->error));
    memcpy(image.rgb, pixels, pixels_size);
    return view_adopt(&background->view, &image, rows->error);
}

stipple_status store_get_background(struct store *store, int64_t id, struct background *background,
                                    stipple_error *error)
{
    *background = (struct background){0};
    struct rows rows = store_select(
        store, "SELECT width, height, slack, pixels FROM backgrounds WHERE id = ?", ARGS(INTEGER(id)), error);
    if (rows_next(&rows))
        rows.status = read_background(&rows, background);
    return rows_finish(&rows);
}

stipple_status store_add_background(struct store *store, const struct background *background, size_t most,
                                    stipple_error *error)
{
    const struct image *sharp = &background->view.sharp, *cells = &background->view.cells;
    TRY(store_run(store, "INSERT INTO backgrounds VALUES (NULL, " SQL_NOW ", ?, ?, ?, ?)",
                  ARGS(INTEGER(sharp->width), INTEGER(sharp->height),
                       BLOB(background->slack, (size_t)cells->width * cells->height),
                       BLOB(sharp->rgb, 3 * (size_t)sharp->width * sharp->height)),
                  error));
    return store_run(
        store,
        "DELETE FROM backgrounds WHERE id NOT IN (SELECT id FROM backgrounds ORDER BY id DESC LIMIT ?)",
        ARGS(INTEGER(most)), error);
}

stipple_status store_delete_background(struct store *store, int64_t id, size_t *count, stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM backgrounds WHERE ? IN (0, id)", ARGS(INTEGER(id)), error));
    if (count)
        *count = store_changes(store);
    return STIPPLE_OK;
}
