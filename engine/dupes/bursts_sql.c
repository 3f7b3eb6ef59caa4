#include "dupes/bursts_sql.h"

#include "db/statement.h"

#include <stdio.h>
#include <string.h>

enum {
    SLICE = 8192
};

static stipple_status add_file(const struct rows *rows, struct dated_files *files, stipple_error *error)
{
    const char *path = rows_text(rows, 3), *taken_at = rows_text(rows, 7), *camera = rows_text(rows, 9);
    if (!path || !taken_at || !camera ||
        !array_reserve(&files->items, &files->capacity, files->count + 1, sizeof *files->items))
        return FAIL_NO_MEMORY(error);
    struct dated_file *file = &files->items[files->count++];
    *file = (struct dated_file){.shot = {.file_id = rows_integer(rows, 0),
                                         .image_id = rows_integer(rows, 2),
                                         .path = strdup(path),
                                         .width = (uint32_t)rows_integer(rows, 4),
                                         .height = (uint32_t)rows_integer(rows, 5),
                                         .bytes = (uint64_t)rows_integer(rows, 6),
                                         .sharpness = rows_integer(rows, 8)},
                                .camera = strdup(camera),
                                .seconds = rows_integer(rows, 1),
                                .is_raw = rows_integer(rows, 10) != 0,
                                .own_sharpness = (int32_t)rows_integer(rows, 11),
                                .stamp = rows_integer(rows, 12)};
    snprintf(file->shot.taken_at, sizeof file->shot.taken_at, "%s", taken_at);
    return file->shot.path && file->camera ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status store_list_dated_files(struct store *store, const struct selection *selection,
                                      struct dated_files *files, stipple_error *error)
{
    int64_t last = 0;
    for (size_t count = SLICE; count == SLICE;) {
        struct rows rows = store_select(
            store,
            "SELECT f.id, CASE WHEN length(taken_at) >= 19 AND state <> 'missing'"
            " THEN strftime('%s', substr(taken_at, 1, 19)) END, image_id, path, width, height, bytes, "
            "taken_at,"
            " coalesce(burst_sharpness, sharpness, -1), coalesce(camera, ''), format IS 'raw',"
            " coalesce(sharpness, -1), burst_stamp"
            " FROM files AS f CROSS JOIN images AS i ON i.id = image_id WHERE f.id > ? ORDER BY 1 LIMIT ?",
            ARGS(INTEGER(last), INTEGER(SLICE)), error);
        for (count = 0; rows_next(&rows); count++) {
            last = rows_integer(&rows, 0);
            if (!rows_is_null(&rows, 1) && selection_has_file(selection, last))
                rows.status = add_file(&rows, files, error);
        }
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}

void dated_files_release(struct dated_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->items[i].shot.path);
        free(files->items[i].camera);
    }
    free(files->items);
    *files = (struct dated_files){0};
}

stipple_status store_put_burst_sharpness(struct store *store, const struct dated_file *file,
                                         stipple_error *error)
{
    return store_run(store, "UPDATE images SET burst_sharpness = ?, burst_stamp = nullif(?, 0) WHERE id = ?",
                     ARGS(INTEGER(file->shot.sharpness), INTEGER(file->stamp), INTEGER(file->shot.image_id)),
                     error);
}

stipple_status store_replace_bursts(struct store *store, const stipple_bursts *bursts, stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM burst_files", NO_ARGS, error));
    for (size_t group = 0; group < bursts->count; group++)
        for (size_t rank = 0; rank < bursts->groups[group].count; rank++) {
            const stipple_shot *shot = &bursts->groups[group].shots[rank];
            TRY(store_run(
                store, "INSERT INTO burst_files VALUES (?, ?, ?, ?)",
                ARGS(INTEGER(group + 1), INTEGER(rank + 1), INTEGER(shot->file_id), INTEGER(shot->image_id)),
                error));
        }
    return STIPPLE_OK;
}
