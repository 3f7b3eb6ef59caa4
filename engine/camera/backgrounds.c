/* Storing and forgetting backgrounds, and loading them into a scene. */
#include "camera/scene.h"

#include "camera/capture.h"
#include "db/statement.h"

#include <stdlib.h>
#include <string.h>

static bool is_view_side(int64_t side)
{
    return side >= VIEW_SIDE && side <= VIEW_LONGEST;
}

static stipple_status read_background(const struct rows *rows, struct background *background)
{
    const int64_t width = rows_integer(rows, 0), height = rows_integer(rows, 1);
    size_t tolerance_size, pixels_size;
    const void *tolerance = rows_blob(rows, 2, &tolerance_size), *pixels = rows_blob(rows, 3, &pixels_size);
    if (!is_view_side(width) || !is_view_side(height) || (width != VIEW_SIDE && height != VIEW_SIDE) ||
        pixels_size != (size_t)(3 * width * height) ||
        tolerance_size != (size_t)(width / CELL_SIDE * (height / CELL_SIDE)))
        return FAIL_WITH(rows->error, STIPPLE_DAMAGED, STIPPLE_REMEDY_FORGET_BACKGROUND,
                         "%s: a background is damaged; forget it, and learn it again",
                         store_path(rows->store));
    background->tolerance = array_new(tolerance_size, 1);
    if (!background->tolerance)
        return FAIL_NO_MEMORY(rows->error);
    memcpy(background->tolerance, tolerance, tolerance_size);
    struct image image;
    TRY(image_create(&image, (uint32_t)width, (uint32_t)height, rows->error));
    memcpy(image.rgb, pixels, pixels_size);
    return view_adopt(&background->view, &image, rows->error);
}

/* The column `slack` holds the tolerance of each cell. */
static stipple_status get_background(struct store *store, int64_t id, struct background *background,
                                     stipple_error *error)
{
    *background = (struct background){0};
    struct rows rows = store_select(
        store, "SELECT width, height, slack, pixels FROM backgrounds WHERE id = ?", ARGS(INTEGER(id)), error);
    if (rows_next(&rows))
        rows.status = read_background(&rows, background);
    return rows_finish(&rows);
}

static stipple_status add_background(struct store *store, const struct background *background,
                                     stipple_error *error)
{
    const struct image *pixels = &background->view.pixels, *cells = &background->view.cells;
    TRY(store_run(store, "INSERT INTO backgrounds VALUES (NULL, " SQL_NOW ", ?, ?, ?, ?)",
                  ARGS(INTEGER(pixels->width), INTEGER(pixels->height),
                       BLOB(background->tolerance, (size_t)cells->width * cells->height),
                       BLOB(pixels->rgb, 3 * (size_t)pixels->width * pixels->height)),
                  error));
    return store_run(
        store,
        "DELETE FROM backgrounds WHERE id NOT IN (SELECT id FROM backgrounds ORDER BY id DESC LIMIT ?)",
        ARGS(INTEGER(STIPPLE_MAX_BACKGROUNDS)), error);
}

/* An id of 0 deletes them all. */
static stipple_status delete_background(struct store *store, int64_t id, size_t *count, stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM backgrounds WHERE ? IN (0, id)", ARGS(INTEGER(id)), error));
    if (count)
        *count = store_changes(store);
    return STIPPLE_OK;
}

static stipple_status list_backgrounds(stipple_catalogue *catalogue, const stipple_scene *scene,
                                       struct id_list *ids, stipple_error *error)
{
    if (scene->options.ignore_backgrounds)
        return STIPPLE_OK;
    return store_ids(&catalogue->store, "SELECT id FROM backgrounds ORDER BY id DESC LIMIT ?",
                     ARGS(INTEGER(STIPPLE_MAX_BACKGROUNDS)), ids, error);
}

static stipple_status load(stipple_catalogue *catalogue, stipple_scene *scene, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    stipple_status status = store_schema_version(&catalogue->store, &scene->schema_version, error);
    if (status == STIPPLE_OK)
        status = list_backgrounds(catalogue, scene, &scene->ids, error);
    for (size_t i = 0; i < scene->ids.count && status == STIPPLE_OK; i++)
        status = get_background(&catalogue->store, scene->ids.items[i], &scene->backgrounds[i], error);
    if (status == STIPPLE_OK && scene->ids.count > 0)
        status =
            store_ids(&catalogue->store, "SELECT id FROM images WHERE capture_id IS NOT NULL ORDER BY id",
                      NO_ARGS, &scene->frames, error);
    return store_end(&catalogue->store, status, error);
}

stipple_status stipple_scene_open(stipple_catalogue *catalogue, const stipple_scene_options *options,
                                  stipple_scene **scene, stipple_error *error)
{
    *scene = NULL;
    const struct stipple_crop *crop = options ? &options->crop : NULL;
    if (crop && crop->width != 0 &&
        !(crop->left >= 0 && crop->top >= 0 && crop->width > 0 && crop->height > 0))
        return FAIL(error, STIPPLE_INVALID, "a crop needs a width and a height, and cannot start outside");
    stipple_scene *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    if (options)
        made->options = *options;
    const stipple_status status = load(catalogue, made, error);
    if (status == STIPPLE_OK)
        *scene = made;
    else
        stipple_scene_close(made);
    return status;
}

void stipple_scene_close(stipple_scene *scene)
{
    if (!scene)
        return;
    for (size_t i = 0; i < STIPPLE_MAX_BACKGROUNDS; i++)
        background_release(&scene->backgrounds[i]);
    id_list_release(&scene->ids);
    id_list_release(&scene->frames);
    free(scene);
}

stipple_status stipple_scene_is_current(const stipple_scene *scene, stipple_catalogue *catalogue,
                                        bool *is_current, stipple_error *error)
{
    int64_t schema_version;
    TRY(store_schema_version(&catalogue->store, &schema_version, error));
    struct id_list ids = {0};
    const stipple_status status = list_backgrounds(catalogue, scene, &ids, error);
    *is_current = schema_version == scene->schema_version && ids.count == scene->ids.count &&
                  (ids.count == 0 || memcmp(ids.items, scene->ids.items, ids.count * sizeof *ids.items) == 0);
    id_list_release(&ids);
    return status;
}

static bool is_same_place(const struct view *before, const struct view *now)
{
    struct lighting lighting;
    return view_matches(before, now, view_all_cells(now), &lighting);
}

/* Moves to the front the largest group of views that show one place, and gives their number. */
static size_t gather_place(struct view *views, size_t count)
{
    uint32_t best = 0;
    for (size_t anchor = count; anchor-- > 0 && 2 * (size_t)__builtin_popcount(best) <= count;) {
        uint32_t members = 1U << anchor;
        for (size_t i = 0; i < count; i++)
            members |= (uint32_t)is_same_place(&views[anchor], &views[i]) << i;
        best = __builtin_popcount(members) > __builtin_popcount(best) ? members : best;
    }
    size_t gathered = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(best >> i & 1))
            continue;
        const struct view member = views[i];
        views[i] = views[gathered];
        views[gathered++] = member;
    }
    return gathered;
}

/*
 * Deletes older backgrounds of the same place: one that shows an object would make that object look like an
 * empty scene.
 */
static stipple_status replace(stipple_catalogue *catalogue, const struct background *background,
                              stipple_error *error)
{
    stipple_scene *scene;
    TRY(stipple_scene_open(catalogue, NULL, &scene, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < scene->ids.count && status == STIPPLE_OK; i++)
        if (is_same_place(&scene->backgrounds[i].view, &background->view))
            status = delete_background(&catalogue->store, scene->ids.items[i], NULL, error);
    stipple_scene_close(scene);
    TRY(status);
    return add_background(&catalogue->store, background, error);
}

static stipple_status save_place(stipple_catalogue *catalogue, const struct view *views, size_t count,
                                 stipple_error *error)
{
    struct background background;
    stipple_status status = background_make(views, count, &background, error);
    if (status == STIPPLE_OK)
        status = store_begin(&catalogue->store, error);
    if (status == STIPPLE_OK)
        status = store_end(&catalogue->store, replace(catalogue, &background, error), error);
    background_release(&background);
    return status;
}

stipple_status capture_save_backgrounds(struct capture *capture, stipple_error *error)
{
    const size_t count = capture->view_count;
    capture->view_count = 0;
    size_t done = 0;
    do {
        const size_t gathered = gather_place(capture->views + done, count - done);
        TRY(save_place(capture->catalogue, capture->views + done, gathered, error));
        capture->counts->learnt += gathered;
        done += gathered;
    } while (done < count && !capture->is_of_one_place);
    return STIPPLE_OK;
}

stipple_status stipple_backgrounds_forget(stipple_catalogue *catalogue, size_t *count, stipple_error *error)
{
    TRY(store_begin(&catalogue->store, error));
    return store_end(&catalogue->store, delete_background(&catalogue->store, 0, count, error), error);
}
