/*
 * stipple_nearest(vector [, k [, kind]]): rows of image_id and distance, nearest first.
 *
 * Without k, it searches for a small page of neighbours, then for ever larger ones behind it as SQLite asks.
 */
#include "sql/sql.h"

#include <math.h>

enum {
    COLUMN_IMAGE_ID,
    COLUMN_DISTANCE
};

enum {
    ARGUMENT_VECTOR,
    ARGUMENT_K,
    ARGUMENT_KIND
};

/* idxStr has one of these for each value that follows the arguments. */
enum {
    HINT_ID_LIST = 'l',    /* image_id IN (...) */
    HINT_ID_LITERAL = 'c', /* image_id = 5, which is also what SQLite makes of IN (5) */
    HINT_ID_OTHER = 'e',   /* image_id = anything else */
    HINT_FARTHEST = 'd'    /* distance < x, or <= x */
};

enum {
    FIRST_PAGE_SIZE = 16,
    PAGE_GROWTH = 16 /* each page costs a whole search */
};

struct nearest_cursor {
    struct table_cursor table; /* its row counts within the page */
    struct space space;
    bool is_streaming;
    bool is_restricted;
    struct id_list allowed;
    double farthest;
    size_t page_size;
    struct nearest_result page;
};

static int nearest_connect(sqlite3 *connection, void *state, int count, const char *const *words,
                           sqlite3_vtab **table, char **message)
{
    (void)count, (void)words, (void)message;
    /* Plain names for the arguments would make `vector` and `kind` ambiguous in joins. */
    return table_connect(connection, state,
                         "CREATE TABLE x (image_id INTEGER, distance REAL,"
                         " nearest_to HIDDEN, nearest_k HIDDEN, nearest_kind HIDDEN)",
                         COLUMN_DISTANCE + 1, table);
}

static char hint_for(sqlite3_index_info *plan, int index)
{
    const struct sqlite3_index_constraint *constraint = &plan->aConstraint[index];
    if (!constraint->usable)
        return 0;
    if (constraint->iColumn == COLUMN_DISTANCE &&
        (constraint->op == SQLITE_INDEX_CONSTRAINT_LT || constraint->op == SQLITE_INDEX_CONSTRAINT_LE))
        return HINT_FARTHEST;
    if (constraint->iColumn != COLUMN_IMAGE_ID || constraint->op != SQLITE_INDEX_CONSTRAINT_EQ)
        return 0;
    if (sqlite3_vtab_in(plan, index, 1))
        return HINT_ID_LIST;
    sqlite3_value *literal;
    return sqlite3_vtab_rhs_value(plan, index, &literal) == SQLITE_OK ? HINT_ID_LITERAL : HINT_ID_OTHER;
}

static bool wants_our_order(const sqlite3_index_info *plan)
{
    static const int order[] = {COLUMN_DISTANCE, COLUMN_IMAGE_ID};
    for (int i = 0; i < plan->nOrderBy; i++)
        if (i >= (int)COUNT_OF(order) || plan->aOrderBy[i].iColumn != order[i] || plan->aOrderBy[i].desc)
            return false;
    return true;
}

static int nearest_plan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    int used;
    const int result = table_plan_arguments(table, plan, &used);
    if (result != SQLITE_OK)
        return result;

    /*
     * A costly search of few rows belongs outside any join. A hint that may come from a join must not tempt
     * SQLite to put it inside, so only a list lowers the cost.
     */
    plan->estimatedRows = 10;
    plan->estimatedCost = 1e6;
    plan->orderByConsumed = wants_our_order(plan);
    sqlite3_str *hints = sqlite3_str_new(NULL);
    for (int i = 0; i < plan->nConstraint; i++) {
        const char hint = hint_for(plan, i);
        if (!hint)
            continue;
        sqlite3_str_appendchar(hints, 1, hint);
        plan->aConstraintUsage[i].argvIndex = ++used;
        plan->aConstraintUsage[i].omit = hint == HINT_ID_LIST;
        plan->estimatedCost *= hint == HINT_ID_LIST ? 0.01 : 2;
    }
    const int written = sqlite3_str_errcode(hints);
    plan->idxStr = sqlite3_str_finish(hints);
    plan->needToFreeIdxStr = 1;
    return written;
}

static int nearest_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    return table_open(sizeof(struct nearest_cursor), cursor);
}

static int nearest_close(sqlite3_vtab_cursor *base)
{
    struct nearest_cursor *cursor = (struct nearest_cursor *)base;
    table_release_arguments(&cursor->table);
    id_list_release(&cursor->allowed);
    free(cursor->page.neighbours);
    free(cursor);
    return SQLITE_OK;
}

/* Whether the value equals an integer, as 5, 5.0 and '5' do. */
static bool read_integer(sqlite3_value *value, int64_t *integer)
{
    const int type = sqlite3_value_numeric_type(value);
    *integer = sqlite3_value_int64(value);
    return type == SQLITE_INTEGER ||
           (type == SQLITE_FLOAT && sqlite3_value_double(value) == (double)*integer);
}

static stipple_status allow(const struct nearest_cursor *cursor, sqlite3_value *value, struct id_list *ids,
                            stipple_error *error)
{
    int64_t id;
    if (!read_integer(value, &id) || (cursor->is_restricted && !id_list_has(&cursor->allowed, id)))
        return STIPPLE_OK;
    return id_list_add(ids, id, error);
}

static stipple_status allow_list(const struct nearest_cursor *cursor, sqlite3_value *list,
                                 struct id_list *ids, stipple_error *error)
{
    sqlite3_value *value;
    int result = sqlite3_vtab_in_first(list, &value);
    for (; result == SQLITE_OK; result = sqlite3_vtab_in_next(list, &value))
        TRY(allow(cursor, value, ids, error));
    return result == SQLITE_DONE ? STIPPLE_OK : FAIL(error, STIPPLE_IO, "%s", sqlite3_errstr(result));
}

static stipple_status take_hint(struct nearest_cursor *cursor, char hint, sqlite3_value *value,
                                stipple_error *error)
{
    if (hint == HINT_FARTHEST) {
        const int type = sqlite3_value_numeric_type(value);
        if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
            cursor->farthest = fmin(cursor->farthest, sqlite3_value_double(value));
        return STIPPLE_OK;
    }
    /* Another table's id asks whether that image is among the k nearest, but IN (?) arrives this way too. */
    if (hint == HINT_ID_OTHER && !cursor->is_streaming && !sqlite3_value_frombind(value))
        return STIPPLE_OK;

    struct id_list ids = {0};
    const stipple_status status =
        hint == HINT_ID_LIST ? allow_list(cursor, value, &ids, error) : allow(cursor, value, &ids, error);
    id_list_sort(&ids);
    id_list_release(&cursor->allowed);
    cursor->allowed = ids;
    cursor->is_restricted = true;
    return status;
}

static stipple_status search(struct nearest_cursor *cursor, const struct neighbour *after,
                             stipple_error *error)
{
    stipple_catalogue *catalogue = table_state(&cursor->table)->catalogue;
    struct nearest_request request = {
        .query_count = 1,
        .k = cursor->page_size,
        .allowed = cursor->is_restricted ? &cursor->allowed : NULL,
        .after = after,
    };
    const char *name;
    struct kind kind;
    TRY(sql_name(cursor->table.arguments[ARGUMENT_KIND], &name, error));
    TRY(kind_resolve(catalogue, name, &kind, error));
    TRY(sql_vector(cursor->table.arguments[ARGUMENT_VECTOR], &kind.shape, &request.queries, error));
    cursor->space = kind_space(&kind);
    return search_nearest(catalogue, &kind, &request, &cursor->page, error);
}

static stipple_status fetch_page(struct nearest_cursor *cursor, const struct neighbour *after,
                                 stipple_error *error)
{
    free(cursor->page.neighbours);
    cursor->page = (struct nearest_result){0};
    cursor->table.row = 0;
    struct sql_state *state = table_state(&cursor->table);
    TRY(sql_begin_read(state, error));
    return sql_end_read(state, search(cursor, after, error), error);
}

static double present_distance(const struct nearest_cursor *cursor)
{
    return space_distance_of_sum(&cursor->space, cursor->page.neighbours[cursor->table.row].sum);
}

static int settle(struct nearest_cursor *cursor, stipple_status status, stipple_error *error)
{
    cursor->table.is_done = status != STIPPLE_OK || cursor->table.row >= cursor->page.count ||
                            present_distance(cursor) > cursor->farthest;
    return sql_report_table(cursor->table.base.pVtab, "stipple_nearest", status, error);
}

static stipple_status start(struct nearest_cursor *cursor, int plan, const char *hints,
                            sqlite3_value **values, stipple_error *error)
{
    struct table_cursor *table = &cursor->table;
    /* On the right of a LEFT JOIN, one search is asked for again for every row. */
    const size_t known =
        !cursor->is_streaming && !cursor->is_restricted && table_has_arguments(table, plan, values)
            ? cursor->page.count
            : 0;
    cursor->page.count = 0;
    sqlite3_value **originals = values;
    TRY(table_take_arguments(table, plan, &values, "a vector", error));
    if (table_argument_is_null(table, ARGUMENT_VECTOR) || table_argument_is_null(table, ARGUMENT_KIND))
        return STIPPLE_OK;

    int64_t k = FIRST_PAGE_SIZE;
    cursor->is_streaming = !table->arguments[ARGUMENT_K] || table_argument_is_null(table, ARGUMENT_K);
    /* A copy belongs to no connection, and SQLite 3.53 crashes when asked for its numeric type. */
    if (!cursor->is_streaming && (!read_integer(originals[ARGUMENT_K], &k) || k < 0))
        return FAIL(error, STIPPLE_INVALID,
                    "k must be a whole number from 0, or NULL for every row; the kind comes third");
    cursor->page_size = (uint64_t)k < SIZE_MAX ? (size_t)k : SIZE_MAX;

    cursor->is_restricted = false;
    cursor->farthest = INFINITY;
    for (; hints && *hints; hints++)
        TRY(take_hint(cursor, *hints, *values++, error));
    if (known == 0 || cursor->is_restricted)
        return fetch_page(cursor, NULL, error);
    cursor->page.count = known;
    return STIPPLE_OK;
}

static int nearest_filter(sqlite3_vtab_cursor *base, int plan, const char *hints, int count,
                          sqlite3_value **values)
{
    (void)count;
    struct nearest_cursor *cursor = (struct nearest_cursor *)base;
    stipple_error error;
    return settle(cursor, start(cursor, plan, hints, values, &error), &error);
}

static int nearest_next(sqlite3_vtab_cursor *base)
{
    struct nearest_cursor *cursor = (struct nearest_cursor *)base;
    stipple_error error;
    stipple_status status = STIPPLE_OK;
    if (++cursor->table.row == cursor->page_size && cursor->is_streaming) {
        const struct neighbour last = cursor->page.neighbours[cursor->page_size - 1];
        cursor->page_size = size_min(cursor->page_size, SIZE_MAX / PAGE_GROWTH) * PAGE_GROWTH;
        status = fetch_page(cursor, &last, &error);
    }
    return settle(cursor, status, &error);
}

static int nearest_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct nearest_cursor *cursor = (struct nearest_cursor *)base;
    *rowid = cursor->page.neighbours[cursor->table.row].id;
    return SQLITE_OK;
}

static int nearest_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column)
{
    const struct nearest_cursor *cursor = (struct nearest_cursor *)base;
    if (column == COLUMN_IMAGE_ID)
        sqlite3_result_int64(call, cursor->page.neighbours[cursor->table.row].id);
    else if (column == COLUMN_DISTANCE)
        sqlite3_result_double(call, present_distance(cursor));
    else
        table_result_argument(&cursor->table, call, column);
    return SQLITE_OK;
}

const sqlite3_module nearest_module = {
    .xConnect = nearest_connect,
    .xBestIndex = nearest_plan,
    .xDisconnect = table_disconnect,
    .xOpen = nearest_open,
    .xClose = nearest_close,
    .xFilter = nearest_filter,
    .xNext = nearest_next,
    .xEof = table_is_done,
    .xColumn = nearest_column,
    .xRowid = nearest_rowid,
};
