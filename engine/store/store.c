#include "store/store.h"

#include "store/migrate.h"
#include "store/statement.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    LOCK_WAIT_SECONDS = 30,
    LOCK_POLL_MILLISECONDS = 2
};

#define USUAL_CACHE "PRAGMA cache_size = -8192"

/* SQLite's own handler backs off to 100 ms, and so keeps missing the gaps between an indexer's commits. */
static int wait_for_lock(void *unused, int attempts)
{
    (void)unused;
    const struct timespec pause = {.tv_nsec = LOCK_POLL_MILLISECONDS * 1000000L};
    nanosleep(&pause, NULL);
    return attempts < LOCK_WAIT_SECONDS * 1000 / LOCK_POLL_MILLISECONDS;
}

static stipple_status open_connection(struct store *store, const char *path, stipple_access access,
                                      stipple_error *error)
{
    /* "./" keeps SQLite from taking a name for a URI or for ":memory:". */
    char *literal = sqlite3_mprintf("%s%s", path[0] == '/' ? "" : "./", path);
    if (!literal)
        return FAIL_NO_MEMORY(error);
    /* Readers too ask to write, as undoing a killed writer needs it. SQLite settles for less if it must. */
    const int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (access == STIPPLE_CREATE ? SQLITE_OPEN_CREATE : 0);
    const int result = sqlite3_open_v2(literal, &store->connection, flags, NULL);
    sqlite3_free(literal);
    if (result == SQLITE_OK)
        return STIPPLE_OK;
    if (result == SQLITE_NOMEM)
        return FAIL_NO_MEMORY(error);

    const int cause = sqlite3_system_errno(store->connection);
    if (access != STIPPLE_CREATE && cause == ENOENT)
        return FAIL(error, STIPPLE_NOT_FOUND,
                    "%s: no such catalogue; make one with `stipple index FOLDER`, or name one with --db",
                    path);
    return FAIL(error, STIPPLE_IO, "%s: cannot open the catalogue: %s", path,
                cause == ENOENT ? "its folder is missing or cannot be written" : strerror(cause));
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

stipple_status store_open(struct store *store, const char *path, stipple_access access, stipple_error *error)
{
    *store = (struct store){.is_new = is_absent(path)};
    TRY(open_connection(store, path, access, error));
    sqlite3_busy_handler(store->connection, wait_for_lock, NULL);
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    /* Otherwise a misspelt "column" in a user's condition is text, and can match every photo. */
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    TRY(migrate_apply(store, access == STIPPLE_CREATE, error));

    /* A batch that fits the cache shuts readers out only while it commits. */
    return store_script(store,
                        access == STIPPLE_READ ? "PRAGMA query_only = ON"
                                               : "PRAGMA secure_delete = FAST; " USUAL_CACHE,
                        error);
}

stipple_status store_borrow(struct store *store, sqlite3 *connection, stipple_error *error)
{
    *store = (struct store){.connection = connection, .is_borrowed = true};
    return migrate_verify(store, error);
}

void store_close(struct store *store)
{
    for (size_t i = 0; i < STORE_CACHED_STATEMENTS; i++)
        sqlite3_finalize(store->cache[i].statement);
    if (!store->is_borrowed)
        sqlite3_close_v2(store->connection);
    *store = (struct store){0};
}

void store_remove_if_unused(struct store *store)
{
    /* Under the write lock, so that another program has either written already, or fails when it tries. */
    if (!store->is_new || store_begin(store, NULL) != STIPPLE_OK)
        return;
    int64_t is_used = 0;
    const stipple_status status = store_integer(
        store, "SELECT 1 FROM images UNION ALL SELECT 1 FROM roots UNION ALL SELECT 1 FROM backgrounds",
        NO_ARGS, &is_used, NULL);
    if (status == STIPPLE_OK && !is_used)
        unlink(store_path(store));
    store_end(store, status, NULL);
}

const char *store_path(const struct store *store)
{
    const char *path = sqlite3_db_filename(store->connection, "main");
    return path && path[0] ? path : "the database in memory";
}

static stipple_status begin(struct store *store, const char *outermost, stipple_error *error)
{
    if (store->depth > 0 && sqlite3_get_autocommit(store->connection))
        return FAIL(error, STIPPLE_IO, "%s: an earlier failure undid this transaction", store_path(store));
    TRY(store_run(store, store->depth > 0 ? "SAVEPOINT nested" : outermost, NO_ARGS, error));
    store->depth++;
    return STIPPLE_OK;
}

stipple_status store_begin(struct store *store, stipple_error *error)
{
    if (store->is_borrowed)
        return FAIL(error, STIPPLE_INVALID, "%s: a borrowed connection is only for reading",
                    store_path(store));
    return begin(store, "BEGIN IMMEDIATE", error);
}

/*
 * Transactions belong to the host, but a statement left on its first row holds the read lock just as well.
 * That row names any temporary table that our statements would read in place of the catalogue's.
 */
static stipple_status pin_snapshot(struct store *store, stipple_error *error)
{
    static const char sql[] =
        "SELECT min(own.name) FROM temp.sqlite_schema AS hiding CROSS JOIN main.sqlite_schema AS own"
        " ON own.name = hiding.name COLLATE NOCASE AND own.type IN ('table', 'view')";
    if (store->depth > 0) {
        store->depth++;
        return STIPPLE_OK;
    }
    stipple_status status = STIPPLE_OK;
    if (sqlite3_prepare_v2(store->connection, sql, -1, &store->pin, NULL) != SQLITE_OK ||
        sqlite3_step(store->pin) != SQLITE_ROW)
        status = store_fail(store, error);
    else if (sqlite3_column_type(store->pin, 0) != SQLITE_NULL)
        status = FAIL(error, STIPPLE_INVALID, "temp.%s hides the catalogue's own; give it another name",
                      sqlite3_column_text(store->pin, 0));
    if (status == STIPPLE_OK)
        store->depth++;
    else
        sqlite3_finalize(store->pin);
    return status;
}

stipple_status store_begin_read(struct store *store, stipple_error *error)
{
    return store->is_borrowed ? pin_snapshot(store, error) : begin(store, "BEGIN", error);
}

stipple_status store_end(struct store *store, stipple_status status, stipple_error *error)
{
    if (store->is_borrowed) {
        if (--store->depth == 0)
            sqlite3_finalize(store->pin);
        return status;
    }
    const bool is_outermost = --store->depth == 0;
    if (status == STIPPLE_OK)
        status = store_run(store, is_outermost ? "COMMIT" : "RELEASE nested", NO_ARGS, error);
    /* After a full disk, SQLite has already rolled everything back, and this fails harmlessly. */
    if (status != STIPPLE_OK)
        store_script(store, is_outermost ? "ROLLBACK" : "ROLLBACK TO nested; RELEASE nested", NULL);
    return status;
}

const char *store_quoting_hint(const struct store *store, const char *sql)
{
    /* Newer SQLite gives this hint itself. */
    const char *message = sqlite3_errmsg(store->connection);
    const bool applies = strchr(sql, '"') && strstr(message, "no such column") && !strstr(message, "quotes");
    return applies ? "; text goes in single quotes" : "";
}

stipple_status store_begin_bulk(struct store *store, stipple_error *error)
{
    TRY(store_begin(store, error));
    store_script(store, "PRAGMA cache_size = -65536", NULL);
    return STIPPLE_OK;
}

stipple_status store_end_bulk(struct store *store, stipple_status status, stipple_error *error)
{
    status = store_end(store, status, error);
    store_script(store, USUAL_CACHE, NULL);
    return status;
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
    switch (sqlite3_errcode(store->connection) & 0xff) {
    case SQLITE_NOMEM:
        return FAIL_NO_MEMORY(error);
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        return FAIL(error, STIPPLE_BUSY, "%s: locked by another program; end its transaction and try again",
                    path);
    case SQLITE_FULL:
        return FAIL(
            error, STIPPLE_IO,
            "%s: its disk is full, or that for temporary files ($TMPDIR); what was saved is safe, so free "
            "some space and try again",
            path);
    case SQLITE_READONLY:
        if (sqlite3_extended_errcode(store->connection) == SQLITE_READONLY_ROLLBACK)
            return FAIL(
                error, STIPPLE_IO,
                "%s: a write to it was cut short; run `stipple status` on it as a user who can write it",
                path);
        return FAIL(error, STIPPLE_IO, "%s: the catalogue is read-only; work on a copy that can be written",
                    path);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        return FAIL(error, STIPPLE_IO,
                    "%s: %s (%s); what was saved is safe, so check the disk and its free space", path,
                    message, strerror(sqlite3_system_errno(store->connection)));
    case SQLITE_NOTADB:
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "%s: not a stipple catalogue, or its start is damaged; name another with --db, or "
                    "restore a backup",
                    path);
    case SQLITE_CORRUPT:
        return store_fail_damaged(store, error);
    case SQLITE_TOOBIG:
        return FAIL(error, STIPPLE_TOO_LARGE, "%s: %s", path, message);
    case SQLITE_INTERRUPT:
        return FAIL(error, STIPPLE_CANCELLED, "stopped");
    default:
        return FAIL(error, STIPPLE_INVALID, "%s: %s", path, message);
    }
}
