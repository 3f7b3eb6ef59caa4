/* stipple_find(image_bytes): a row for each image that is verified to show the same thing, the best first. */
#include "sql/sql.h"

#include <stipple/find.h>

enum {
    COLUMN_IMAGE_ID,
    COLUMN_SCORE,
    COLUMN_CORNERS
};

struct find_cursor {
    struct table_cursor table;
    bool has_answer;
    struct found_image {
        int64_t id;
        stipple_finding finding;
    } * images;
    size_t count;
    size_t capacity;
};

static int find_connect(sqlite3 *connection, void *state, int count, const char *const *words,
                        sqlite3_vtab **table, char **message)
{
    (void)count, (void)words, (void)message;
    return table_connect(connection, state,
                         "CREATE TABLE x (image_id INTEGER, score REAL, corners TEXT, find_query HIDDEN)",
                         COLUMN_CORNERS + 1, table);
}

static int find_plan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    int used;
    plan->estimatedCost = 1e6;
    plan->estimatedRows = 10;
    return table_plan_arguments(table, plan, &used);
}

static int find_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return table_open(sizeof(struct find_cursor), cursor);
}

static int find_close(sqlite3_vtab_cursor *base)
{
    struct find_cursor *cursor = (struct find_cursor *)base;
    table_release_arguments(&cursor->table);
    free(cursor->images);
    free(cursor);
    return SQLITE_OK;
}

/* The files of an image come one after another. */
static stipple_status keep_image(void *context, const stipple_photo *photo, const stipple_finding *finding,
                                 stipple_error *error)
{
    struct find_cursor *cursor = context;
    if (cursor->count > 0 && cursor->images[cursor->count - 1].id == photo->image_id)
        return STIPPLE_OK;
    if (!array_reserve(&cursor->images, &cursor->capacity, cursor->count + 1, sizeof *cursor->images))
        return FAIL_NO_MEMORY(error);
    cursor->images[cursor->count++] = (struct found_image){photo->image_id, *finding};
    return STIPPLE_OK;
}

static stipple_status search(struct find_cursor *cursor, stipple_error *error)
{
    if (table_argument_is_null(&cursor->table, 0))
        return STIPPLE_OK;
    struct sql_state *state = table_state(&cursor->table);
    stipple_frame image;
    TRY(sql_image(cursor->table.arguments[0], &image, error));
    TRY(sql_begin_read(state, error));
    return sql_end_read(
        state, stipple_find(state->catalogue, image.bytes, image.size, NULL, keep_image, cursor, error),
        error);
}

/* The inner side of a join asks about the same picture again for every row of the outer. */
static stipple_status start(struct find_cursor *cursor, int plan, sqlite3_value **values,
                            stipple_error *error)
{
    if (!cursor->has_answer || !table_has_arguments(&cursor->table, plan, values)) {
        cursor->has_answer = false;
        cursor->count = 0;
        TRY(table_take_arguments(&cursor->table, plan, &values, "an image's bytes", error));
        TRY(search(cursor, error));
        cursor->has_answer = true;
    }
    cursor->table.row = 0;
    cursor->table.is_done = cursor->count == 0;
    return STIPPLE_OK;
}

static int find_filter(sqlite3_vtab_cursor *cursor, int plan, const char *unused, int count,
                       sqlite3_value **values)
{
    (void)unused, (void)count;
    stipple_error error;
    const stipple_status status = start((struct find_cursor *)cursor, plan, values, &error);
    return sql_report_table(cursor->pVtab, "stipple_find", status, &error);
}

static int find_next(sqlite3_vtab_cursor *base)
{
    struct find_cursor *cursor = (struct find_cursor *)base;
    cursor->table.is_done = ++cursor->table.row == cursor->count;
    return SQLITE_OK;
}

static int find_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct find_cursor *cursor = (struct find_cursor *)base;
    const struct found_image *image = &cursor->images[cursor->table.row];
    if (column == COLUMN_IMAGE_ID)
        sqlite3_result_int64(call, image->id);
    else if (column == COLUMN_SCORE)
        sqlite3_result_double(call, image->finding.score);
    else if (column == COLUMN_CORNERS)
        table_result_corners(call, image->finding.corners);
    else
        table_result_argument(&cursor->table, call, column);
    return SQLITE_OK;
}

const sqlite3_module find_module = {
    .xConnect = find_connect,
    .xBestIndex = find_plan,
    .xDisconnect = table_disconnect,
    .xOpen = find_open,
    .xClose = find_close,
    .xFilter = find_filter,
    .xNext = find_next,
    .xEof = table_is_done,
    .xColumn = find_column,
    .xRowid = table_rowid,
};
