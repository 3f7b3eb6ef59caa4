/* stipple_bins(vector [, kind]): a row for each value of a vector, counting from 0. */
#include "sql/sql.h"

#include <string.h>

enum {
    COLUMN_BIN,
    COLUMN_VALUE
};

enum {
    ARGUMENT_VECTOR,
    ARGUMENT_KIND
};

struct bins_cursor {
    struct table_cursor table;
    struct kind kind;
    const void *vector; /* inside its argument */
};

static int bins_connect(sqlite3 *connection, void *state, int count, const char *const *words,
                        sqlite3_vtab **table, char **message)
{
    (void)count, (void)words, (void)message;
    return table_connect(connection, state,
                         "CREATE TABLE x (bin INTEGER, value, bins_of HIDDEN, bins_kind HIDDEN)",
                         COLUMN_VALUE + 1, table);
}

static int bins_plan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    int used;
    plan->estimatedCost = 256;
    plan->estimatedRows = 256;
    return table_plan_arguments(table, plan, &used);
}

static int bins_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return table_open(sizeof(struct bins_cursor), cursor);
}

static int bins_close(sqlite3_vtab_cursor *cursor)
{
    table_release_arguments((struct table_cursor *)cursor);
    free(cursor);
    return SQLITE_OK;
}

static stipple_status start(struct bins_cursor *cursor, int plan, sqlite3_value **values,
                            stipple_error *error)
{
    struct table_cursor *table = &cursor->table;
    TRY(table_take_arguments(table, plan, &values, "a vector", error));
    if (table_argument_is_null(table, ARGUMENT_VECTOR) || table_argument_is_null(table, ARGUMENT_KIND))
        return STIPPLE_OK;
    const char *name;
    TRY(sql_name(table->arguments[ARGUMENT_KIND], &name, error));
    TRY(sql_find_kind(table_state(table), name, &cursor->kind, error));
    TRY(sql_vector(table->arguments[ARGUMENT_VECTOR], &cursor->kind.shape, &cursor->vector, error));
    table->is_done = false;
    return STIPPLE_OK;
}

static int bins_filter(sqlite3_vtab_cursor *cursor, int plan, const char *unused, int count,
                       sqlite3_value **values)
{
    (void)unused, (void)count;
    stipple_error error;
    const stipple_status status = start((struct bins_cursor *)cursor, plan, values, &error);
    return sql_report_table(cursor->pVtab, "stipple_bins", status, &error);
}

static int bins_next(sqlite3_vtab_cursor *base)
{
    struct bins_cursor *cursor = (struct bins_cursor *)base;
    cursor->table.is_done = ++cursor->table.row == cursor->kind.shape.length;
    return SQLITE_OK;
}

static int bins_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct bins_cursor *cursor = (struct bins_cursor *)base;
    const size_t bin = cursor->table.row;
    if (column == COLUMN_BIN) {
        sqlite3_result_int64(call, (sqlite3_int64)bin);
    } else if (column != COLUMN_VALUE) {
        table_result_argument(&cursor->table, call, column);
    } else if (cursor->kind.shape.type == STIPPLE_INT8) {
        sqlite3_result_int(call, ((const int8_t *)cursor->vector)[bin]);
    } else {
        float value;
        memcpy(&value, (const uint8_t *)cursor->vector + bin * sizeof value, sizeof value);
        sqlite3_result_double(call, value);
    }
    return SQLITE_OK;
}

const sqlite3_module bins_module = {
    .xConnect = bins_connect,
    .xBestIndex = bins_plan,
    .xDisconnect = table_disconnect,
    .xOpen = bins_open,
    .xClose = bins_close,
    .xFilter = bins_filter,
    .xNext = bins_next,
    .xEof = table_is_done,
    .xColumn = bins_column,
    .xRowid = table_rowid,
};
