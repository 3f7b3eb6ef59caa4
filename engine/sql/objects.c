/* stipple_objects(image_bytes [, model]): a row for each taught thing shown, the most prominent first. */
#include "sql/sql.h"

#include "base/text.h"

#include <string.h>

enum {
    COLUMN_LABEL,
    COLUMN_CONFIDENCE,
    COLUMN_CORNERS
};

enum {
    ARGUMENT_IMAGE,
    ARGUMENT_MODEL
};

struct objects_cursor {
    struct table_cursor table;
    bool is_checked[SQL_CACHED_MODELS]; /* so that every row of a join is answered by the same model */
    bool has_answer;
    stipple_recognition recognition;
    struct text_list labels; /* of its objects; copies, since another cursor may close the recogniser */
};

static int objects_connect(sqlite3 *connection, void *state, int count, const char *const *words,
                           sqlite3_vtab **table, char **message)
{
    (void)count, (void)words, (void)message;
    return table_connect(connection, state,
                         "CREATE TABLE x (label TEXT, confidence REAL, corners TEXT,"
                         " objects_in HIDDEN, objects_model HIDDEN)",
                         COLUMN_CORNERS + 1, table);
}

static int objects_plan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    int used;
    plan->estimatedCost = 1e6;
    plan->estimatedRows = 2;
    return table_plan_arguments(table, plan, &used);
}

static int objects_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return table_open(sizeof(struct objects_cursor), cursor);
}

static int objects_close(sqlite3_vtab_cursor *base)
{
    struct objects_cursor *cursor = (struct objects_cursor *)base;
    table_release_arguments(&cursor->table);
    text_list_release(&cursor->labels);
    free(cursor);
    return SQLITE_OK;
}

static stipple_status recognise(struct objects_cursor *cursor, stipple_error *error)
{
    struct table_cursor *table = &cursor->table;
    if (table_argument_is_null(table, ARGUMENT_IMAGE) || table_argument_is_null(table, ARGUMENT_MODEL))
        return STIPPLE_OK;
    struct sql_state *state = table_state(table);
    stipple_frame image;
    const char *name;
    struct cached_model *model;
    TRY(sql_image(table->arguments[ARGUMENT_IMAGE], &image, error));
    TRY(sql_name(table->arguments[ARGUMENT_MODEL], &name, error));
    TRY(sql_find_model(state, name, &model, error));
    if (!model->recogniser || !cursor->is_checked[model - state->models])
        TRY(sql_refresh_recogniser(state, model, error));
    cursor->is_checked[model - state->models] = true;
    TRY(stipple_recognise_frame(model->recogniser, &image, &cursor->recognition, error));
    for (size_t i = 0; i < cursor->recognition.object_count; i++) {
        const char *label = cursor->recognition.objects[i].label;
        TRY(text_list_add(&cursor->labels, label, strlen(label), error));
    }
    return STIPPLE_OK;
}

/* The inner side of a join asks about the same picture again for every row of the outer. */
static stipple_status start(struct objects_cursor *cursor, int plan, sqlite3_value **values,
                            stipple_error *error)
{
    if (!cursor->has_answer || !table_has_arguments(&cursor->table, plan, values)) {
        cursor->has_answer = false;
        text_list_release(&cursor->labels);
        TRY(table_take_arguments(&cursor->table, plan, &values, "an image's bytes", error));
        TRY(recognise(cursor, error));
        cursor->has_answer = true;
    }
    cursor->table.row = 0;
    cursor->table.is_done = cursor->labels.count == 0;
    return STIPPLE_OK;
}

static int objects_filter(sqlite3_vtab_cursor *cursor, int plan, const char *unused, int count,
                          sqlite3_value **values)
{
    (void)unused, (void)count;
    stipple_error error;
    const stipple_status status = start((struct objects_cursor *)cursor, plan, values, &error);
    return sql_report_table(cursor->pVtab, "stipple_objects", status, &error);
}

static int objects_next(sqlite3_vtab_cursor *base)
{
    struct objects_cursor *cursor = (struct objects_cursor *)base;
    cursor->table.is_done = ++cursor->table.row == cursor->labels.count;
    return SQLITE_OK;
}

static int objects_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct objects_cursor *cursor = (struct objects_cursor *)base;
    const stipple_object *object = &cursor->recognition.objects[cursor->table.row];
    if (column == COLUMN_LABEL)
        sqlite3_result_text(call, cursor->labels.items[cursor->table.row], -1, SQLITE_TRANSIENT);
    else if (column == COLUMN_CONFIDENCE)
        sqlite3_result_double(call, object->confidence);
    else if (column == COLUMN_CORNERS)
        table_result_corners(call, object->corners);
    else
        table_result_argument(&cursor->table, call, column);
    return SQLITE_OK;
}

const sqlite3_module objects_module = {
    .xConnect = objects_connect,
    .xBestIndex = objects_plan,
    .xDisconnect = table_disconnect,
    .xOpen = objects_open,
    .xClose = objects_close,
    .xFilter = objects_filter,
    .xNext = objects_next,
    .xEof = table_is_done,
    .xColumn = objects_column,
    .xRowid = table_rowid,
};
