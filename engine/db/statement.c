/* Prepares, caches, binds and steps statements, and turns SQLite's errors into messages. */
#include "db/statement.h"

#include <string.h>

/* A statement leaves the cache while it runs, so the same SQL can run again inside its own loop. */
static sqlite3_stmt *take_cached(struct store *store, const char *sql)
{
    for (size_t i = 0; i < STORE_CACHED_STATEMENTS; i++) {
        struct cached_statement *cached = &store->cache[i];
        if (cached->sql == sql && strcmp(sqlite3_sql(cached->statement), sql) == 0) {
            sqlite3_stmt *statement = cached->statement;
            *cached = (struct cached_statement){0};
            return statement;
        }
    }
    return NULL;
}

static void keep_cached(struct store *store, const char *sql, sqlite3_stmt *statement)
{
    size_t slot = 0;
    while (slot < STORE_CACHED_STATEMENTS && store->cache[slot].sql)
        slot++;
    if (slot == STORE_CACHED_STATEMENTS) {
        slot = store->next_eviction++ % STORE_CACHED_STATEMENTS;
        sqlite3_finalize(store->cache[slot].statement);
    }
    store->cache[slot] = (struct cached_statement){sql, statement};
}

static int bind_argument(sqlite3_stmt *statement, int position, const struct argument *argument)
{
    switch (argument->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, position, argument->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, position, argument->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, position, argument->bytes, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, position, argument->bytes, argument->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, position);
    }
}

struct rows store_select(struct store *store, const char *sql, struct arguments arguments,
                         stipple_error *error)
{
    struct rows rows = {store, sql, take_cached(store, sql), error, STIPPLE_OK};
    int result =
        rows.statement ? SQLITE_OK : sqlite3_prepare_v2(store->connection, sql, -1, &rows.statement, NULL);
    for (size_t i = 0; i < arguments.count && result == SQLITE_OK; i++)
        result = bind_argument(rows.statement, (int)i + 1, &arguments.items[i]);
    if (result != SQLITE_OK)
        rows.status = store_fail(store, error);
    return rows;
}

bool rows_next(struct rows *rows)
{
    if (rows->status != STIPPLE_OK)
        return false;
    const int result = sqlite3_step(rows->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        rows->status = store_fail(rows->store, rows->error);
    return result == SQLITE_ROW;
}

stipple_status rows_finish(struct rows *rows)
{
    if (!rows->statement)
        return rows->status;
    /* A write that was not stepped to its end commits here, which can fail. */
    if (sqlite3_reset(rows->statement) != SQLITE_OK && rows->status == STIPPLE_OK)
        rows->status = store_fail(rows->store, rows->error);
    if (rows->store->lost_a_column) {
        rows->store->lost_a_column = false;
        rows->status = FAIL_NO_MEMORY(rows->error);
    }
    if (rows->store->is_borrowed) {
        sqlite3_finalize(rows->statement);
    } else {
        sqlite3_clear_bindings(rows->statement);
        keep_cached(rows->store, rows->sql, rows->statement);
    }
    rows->statement = NULL;
    return rows->status;
}

bool rows_is_null(const struct rows *rows, int column)
{
    return sqlite3_column_type(rows->statement, column) == SQLITE_NULL;
}

int64_t rows_integer(const struct rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

double rows_real(const struct rows *rows, int column)
{
    return sqlite3_column_double(rows->statement, column);
}

const char *rows_text(const struct rows *rows, int column)
{
    if (rows_is_null(rows, column))
        return NULL;
    const char *text = (const char *)sqlite3_column_text(rows->statement, column);
    if (!text)
        rows->store->lost_a_column = true;
    return text ? text : "";
}

const void *rows_blob(const struct rows *rows, int column, size_t *size)
{
    const void *bytes = sqlite3_column_blob(rows->statement, column);
    *size = bytes ? (size_t)sqlite3_column_bytes(rows->statement, column) : 0;
    return bytes;
}

stipple_status store_run(struct store *store, const char *sql, struct arguments arguments,
                         stipple_error *error)
{
    struct rows rows = store_select(store, sql, arguments, error);
    while (rows_next(&rows))
        continue;
    return rows_finish(&rows);
}

stipple_status store_script(struct store *store, const char *sql, stipple_error *error)
{
    return sqlite3_exec(store->connection, sql, NULL, NULL, NULL) == SQLITE_OK ? STIPPLE_OK
                                                                               : store_fail(store, error);
}

stipple_status store_integer(struct store *store, const char *sql, struct arguments arguments, int64_t *value,
                             stipple_error *error)
{
    struct rows rows = store_select(store, sql, arguments, error);
    *value = rows_next(&rows) ? rows_integer(&rows, 0) : 0;
    return rows_finish(&rows);
}

stipple_status store_blob(struct store *store, const char *sql, struct arguments arguments,
                          struct buffer *value, stipple_error *error)
{
    value->size = 0;
    struct rows rows = store_select(store, sql, arguments, error);
    if (rows_next(&rows)) {
        size_t size;
        const void *bytes = rows_blob(&rows, 0, &size);
        rows.status = buffer_append(value, bytes, size, error);
    }
    return rows_finish(&rows);
}

stipple_status store_ids(struct store *store, const char *sql, struct arguments arguments,
                         struct id_list *ids, stipple_error *error)
{
    struct rows rows = store_select(store, sql, arguments, error);
    while (rows_next(&rows))
        rows.status = id_list_add(ids, rows_integer(&rows, 0), error);
    return rows_finish(&rows);
}

stipple_status store_texts(struct store *store, const char *sql, struct arguments arguments,
                           struct text_list *texts, stipple_error *error)
{
    struct rows rows = store_select(store, sql, arguments, error);
    while (rows_next(&rows)) {
        const char *text = rows_is_null(&rows, 0) ? "" : rows_text(&rows, 0);
        rows.status = text ? text_list_add(texts, text, strlen(text), error) : FAIL_NO_MEMORY(error);
    }
    return rows_finish(&rows);
}

int64_t store_last_id(const struct store *store)
{
    return sqlite3_last_insert_rowid(store->connection);
}

size_t store_changes(const struct store *store)
{
    return (size_t)sqlite3_changes(store->connection);
}

const char *store_quoting_hint(const struct store *store, const char *sql)
{
    /* Newer SQLite gives this hint itself. */
    const char *message = sqlite3_errmsg(store->connection);
    const bool applies = strchr(sql, '"') && strstr(message, "no such column") && !strstr(message, "quotes");
    return applies ? "; text goes in single quotes" : "";
}

void store_recall_remedy(const struct store *store, stipple_error *error)
{
    const stipple_error *cause = &store->function_error;
    if (!error || strcmp(sqlite3_errmsg(store->connection), cause->message) != 0)
        return;
    error->remedy = cause->remedy;
    memcpy(error->descriptor, cause->descriptor, sizeof error->descriptor);
}

stipple_status store_fail_damaged(const struct store *store, stipple_error *error)
{
    return FAIL(error, STIPPLE_DAMAGED,
                "%s: the catalogue is damaged; restore a backup, or export its labels and index again",
                store_path(store));
}

stipple_status store_fail(const struct store *store, stipple_error *error)
{
    const char *path = store_path(store);
    const char *message = sqlite3_errmsg(store->connection);
    const int detail = sqlite3_extended_errcode(store->connection);
    if (detail == SQLITE_IOERR_LOCK || detail == SQLITE_IOERR_RDLOCK ||
        (detail == SQLITE_BUSY && store->wait.has_no_locks))
        return FAIL(
            error, STIPPLE_IO,
            "%s: its file system has no file locks, as some network shares do not; keep the catalogue "
            "on another disk, and the photos where they are",
            path);
    switch (sqlite3_errcode(store->connection) & 0xff) {
    case SQLITE_NOMEM:
        return FAIL_NO_MEMORY(error);
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        if (store->wait.is_cancelled)
            return FAIL(error, STIPPLE_CANCELLED, "stopped");
        return FAIL(error, STIPPLE_BUSY, "%s: locked by another program; end its transaction and try again",
                    path);
    case SQLITE_FULL:
        return FAIL(
            error, STIPPLE_IO,
            "%s: its disk is full, or that for temporary files ($TMPDIR); what was saved is safe, so free "
            "some space and try again",
            path);
    case SQLITE_READONLY:
        if (detail == SQLITE_READONLY_ROLLBACK)
            return FAIL_WITH(error, STIPPLE_IO, STIPPLE_REMEDY_RECOVER,
                             "%s: a write to it was cut short; open it once as a user who can write it",
                             path);
        return FAIL(error, STIPPLE_IO, "%s: the catalogue is read-only; work on a copy that can be written",
                    path);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        return FAIL(error, STIPPLE_IO,
                    "%s: %s (%s); what was saved is safe, so check the disk and its free space", path,
                    message, strerror(sqlite3_system_errno(store->connection)));
    case SQLITE_NOTADB:
        return FAIL_WITH(error, STIPPLE_UNSUPPORTED, STIPPLE_REMEDY_OTHER_CATALOGUE,
                         "%s: not a stipple catalogue, or its start is damaged; name another, or "
                         "restore a backup",
                         path);
    case SQLITE_CORRUPT:
        return store_fail_damaged(store, error);
    case SQLITE_TOOBIG:
        return FAIL(error, STIPPLE_TOO_LARGE, "%s: %s", path, message);
    case SQLITE_INTERRUPT:
        return FAIL(error, STIPPLE_CANCELLED, "stopped");
    default:
        stipple_error_write(error, STIPPLE_INVALID, "%s: %s", path, message);
        store_recall_remedy(store, error);
        return STIPPLE_INVALID;
    }
}
