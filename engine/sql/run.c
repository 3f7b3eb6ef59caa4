/* Running a user's SQL on the catalogue's own connection. */
#include "sql/sql.h"

#include "base/file.h"

#include <stipple/limits.h>
#include <stipple/search.h>
#include <stipple/sql.h>

#include <string.h>

stipple_status stipple_sql_enable(stipple_catalogue *catalogue, stipple_error *error)
{
    struct store *store = &catalogue->store;
    if (catalogue->add_functions)
        return STIPPLE_OK;
    const int result = sql_register_with_owner(store->connection, catalogue);
    if (result == SQLITE_OK)
        catalogue->add_functions = sql_register;
    if (result == SQLITE_NOMEM) /* the connection knows nothing of our own allocations */
        return FAIL_NO_MEMORY(error);
    return result == SQLITE_OK ? STIPPLE_OK : store_fail(store, error);
}

static stipple_status read_path(const struct store *store, const char *path, struct buffer *contents,
                                stipple_error *error)
{
    /* Closing a second descriptor of the catalogue would drop the connection's locks. */
    if (own_files_match(store_own_files(store), path, NULL) == OWN_DATABASE)
        return FAIL_WITH(error, STIPPLE_INVALID, STIPPLE_REMEDY_BACK_UP,
                         "this is the catalogue itself; make a backup to copy it");
    return file_read(path, STIPPLE_MAX_FILE_BYTES, contents, error);
}

/* Unlike the shell's, it fails on a missing file, where NULL would look like a search that found nothing. */
static void readfile(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    if (!text)
        return;
    struct store *store = sqlite3_user_data(call);
    stipple_error *error = &store->function_error;
    struct buffer contents = {0};
    char *path = stipple_path_bytes(text);
    const stipple_status status = path ? read_path(store, path, &contents, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        sqlite3_result_blob64(call, contents.size ? (void *)contents.bytes : "", contents.size,
                              SQLITE_TRANSIENT);
    else
        error_name(error, text);
    sql_report(call, "readfile", status, error);
    buffer_release(&contents);
    free(path);
}

/* False if memory ran out. */
static bool read_value(sqlite3_stmt *statement, int column, stipple_sql_value *value)
{
    static const stipple_sql_type types[] = {[SQLITE_NULL] = STIPPLE_SQL_NULL,
                                             [SQLITE_INTEGER] = STIPPLE_SQL_INTEGER,
                                             [SQLITE_FLOAT] = STIPPLE_SQL_REAL,
                                             [SQLITE_TEXT] = STIPPLE_SQL_TEXT,
                                             [SQLITE_BLOB] = STIPPLE_SQL_BLOB};
    *value = (stipple_sql_value){.type = types[sqlite3_column_type(statement, column)]};
    if (value->type == STIPPLE_SQL_INTEGER)
        value->integer = sqlite3_column_int64(statement, column);
    if (value->type == STIPPLE_SQL_REAL)
        value->real = sqlite3_column_double(statement, column);
    value->bytes = value->type == STIPPLE_SQL_BLOB ? sqlite3_column_blob(statement, column)
                                                   : (const void *)sqlite3_column_text(statement, column);
    value->size = (size_t)sqlite3_column_bytes(statement, column);
    return value->bytes ||
           (value->size == 0 && (value->type == STIPPLE_SQL_NULL || value->type == STIPPLE_SQL_BLOB));
}

enum {
    MOST_REPEATS = 8
};

struct script_run {
    struct store *store;
    const char *script;
    stipple_sql_visitor *visit;
    void *context;
    bool has_shown_results; /* in the present transaction */
    unsigned repeats;       /* of it */
};

/* A mistake in the SQL is no fault of the catalogue, so its message does not name that. */
static stipple_status fail_sql(const struct script_run *run, stipple_error *error)
{
    const struct store *store = run->store;
    const int code = sqlite3_errcode(store->connection) & 0xff;
    if (code != SQLITE_ERROR && code != SQLITE_CONSTRAINT)
        return store_fail(store, error);
    stipple_error_write(error, STIPPLE_INVALID, "%s%s", sqlite3_errmsg(store->connection),
                        store_quoting_hint(store, run->script));
    store_recall_remedy(store, error);
    return STIPPLE_INVALID;
}

/* `result` is that of the first step. */
static stipple_status visit_rows(struct script_run *run, sqlite3_stmt *statement, int result,
                                 const char **names, stipple_sql_value *values, stipple_error *error)
{
    stipple_sql_row row = {.column_count = (size_t)sqlite3_column_count(statement), .names = names};
    for (size_t i = 0; i < row.column_count; i++) {
        names[i] = sqlite3_column_name(statement, (int)i);
        if (!names[i])
            return FAIL_NO_MEMORY(error);
    }
    const bool is_visited = row.column_count > 0 && run->visit;
    run->has_shown_results |= is_visited;
    if (is_visited)
        TRY(run->visit(run->context, &row, error));

    row.values = values;
    for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
        for (size_t i = 0; i < row.column_count; i++)
            if (!read_value(statement, (int)i, &values[i]))
                return FAIL_NO_MEMORY(error);
        if (is_visited)
            TRY(run->visit(run->context, &row, error));
    }
    return result == SQLITE_DONE ? STIPPLE_OK : fail_sql(run, error);
}

static stipple_status run_statement(struct script_run *run, sqlite3_stmt *statement, stipple_error *error)
{
    if (sqlite3_bind_parameter_count(statement) > 0)
        return FAIL(error, STIPPLE_INVALID,
                    "the SQL has a parameter, which nothing fills; write the value in its place");

    /* The first step can prepare the statement again, with other columns. */
    const int result = sqlite3_step(statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        return fail_sql(run, error);
    const size_t count = (size_t)sqlite3_column_count(statement);
    const char **names = array_new(count, sizeof *names);
    stipple_sql_value *values = array_new(count, sizeof *values);
    const stipple_status status =
        names && values ? visit_rows(run, statement, result, names, values, error) : FAIL_NO_MEMORY(error);
    free(names);
    free(values);
    return status;
}

/* Waits until no other program has a lock, without holding back readers. */
static stipple_status wait_for_turn(struct store *store, stipple_error *error)
{
    TRY(store_begin(store, error));
    return store_end(store, STIPPLE_OK, error);
}

/* Results that were shown cannot be shown again, so their transaction waits for as long as it must. */
static stipple_status run_in_turn(struct script_run *run, sqlite3_stmt *statement, stipple_error *error)
{
    struct store *store = run->store;
    const bool writes = !sqlite3_stmt_readonly(statement);
    const bool writes_and_shows = writes && sqlite3_column_count(statement) > 0;
    if (writes_and_shows && sqlite3_get_autocommit(store->connection) && !sqlite3_stmt_isexplain(statement))
        TRY(wait_for_turn(store, error));
    if (store->depth == 0)
        store->wait.policy = run->has_shown_results || writes_and_shows ? WAIT_ALWAYS
                             : writes                                   ? WAIT_BRIEFLY
                                                                        : WAIT_FULLY;
    const stipple_status status = run_statement(run, statement, error);
    store->wait.policy = WAIT_FULLY;
    return status;
}

/* Runs the statement at `*sql`, and moves past it. */
static stipple_status run_next(struct script_run *run, const char **sql, stipple_error *error)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(run->store->connection, *sql, -1, &statement, sql) != SQLITE_OK)
        return fail_sql(run, error);
    const stipple_status status = statement ? run_in_turn(run, statement, error) : STIPPLE_OK;
    sqlite3_finalize(statement);
    return status;
}

/*
 * A write that waited for its lock would block readers. So it is rolled back, and run again once the lock is
 * free.
 */
static stipple_status run_script(struct script_run *run, stipple_error *error)
{
    struct store *store = run->store;
    const char *transaction = run->script;
    for (const char *sql = transaction, *repeated = NULL; *sql;) {
        if (sqlite3_get_autocommit(store->connection)) {
            transaction = sql;
            run->has_shown_results = false;
        }
        const stipple_status status = run_next(run, &sql, error);
        if (status == STIPPLE_OK)
            continue;
        run->repeats = repeated == transaction ? run->repeats + 1 : 0;
        if (status != STIPPLE_BUSY || store->depth > 0 || run->has_shown_results ||
            run->repeats == MOST_REPEATS)
            return status;
        store_script(store, "ROLLBACK", NULL);
        TRY(wait_for_turn(store, error));
        sql = repeated = transaction;
    }
    return STIPPLE_OK;
}

/* Deterministic, so that SQLite reads a file once for a statement, not once for each row. */
static int set_readfile(struct store *store, void (*function)(sqlite3_context *, int, sqlite3_value **))
{
    return sqlite3_create_function(store->connection, "readfile", 1,
                                   SQLITE_UTF8 | SQLITE_DIRECTONLY | SQLITE_DETERMINISTIC, store, function,
                                   NULL, NULL);
}

stipple_status stipple_sql_run(stipple_catalogue *catalogue, const char *sql, stipple_sql_visitor *visit,
                               void *context, stipple_error *error)
{
    struct store *store = &catalogue->store;
    TRY(stipple_sql_enable(catalogue, error));
    if (set_readfile(store, readfile) != SQLITE_OK)
        return store_fail(store, error);

    const sqlite3_int64 earlier_changes = sqlite3_total_changes64(store->connection);
    stipple_status status = run_script(&(struct script_run){store, sql, visit, context, false, 0}, error);
    if (store->depth == 0 && !sqlite3_get_autocommit(store->connection)) {
        store_script(store, "ROLLBACK", NULL);
        if (status == STIPPLE_OK)
            status = FAIL(error, STIPPLE_INVALID,
                          "the SQL left a transaction open, so it was rolled back; end with COMMIT");
    }
    set_readfile(store, NULL);

    /* The statements are done either way, and search does not depend on the copy. */
    if (status == STIPPLE_OK && sqlite3_total_changes64(store->connection) != earlier_changes)
        stipple_search_pack(catalogue, NULL);
    return status;
}
