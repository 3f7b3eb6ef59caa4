/* Opening a catalogue, and putting SQLite's errors into words. */
#include "db/store.h"

#include "db/journal.h"
#include "db/migrate.h"
#include "db/statement.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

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
        return FAIL_WITH(error, STIPPLE_NOT_FOUND, STIPPLE_REMEDY_CREATE, "%s: no such catalogue", path);
    return FAIL(error, STIPPLE_IO, "%s: cannot open the catalogue: %s", path,
                cause == ENOENT ? "its folder is missing or cannot be written" : strerror(cause));
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static void configure(struct store *store)
{
    store_handle_locks(store);
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    /* Otherwise a misspelt "column" in a user's condition is text, and can match every photo. */
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
}

static void forget_statements(struct store *store)
{
    for (size_t i = 0; i < STORE_CACHED_STATEMENTS; i++)
        sqlite3_finalize(store->cache[i].statement);
    memset(store->cache, 0, sizeof store->cache);
}

/* For an older catalogue that cannot be written. */
static stipple_status read_upgraded_copy(struct store *store, stipple_error *error)
{
    if (!(store->copied_from = strdup(store_path(store))))
        return FAIL_NO_MEMORY(error);
    sqlite3 *copy;
    TRY(migrate_copy(store, &copy, error));
    forget_statements(store);
    sqlite3_close_v2(store->connection);
    store->connection = copy;
    configure(store);
    return STIPPLE_OK;
}

stipple_status store_open(struct store *store, const char *path, stipple_access access, stipple_error *error)
{
    store->is_new = is_absent(path);
    TRY(open_connection(store, path, access, error));
    journal_set_aside_if_stale(store->connection);
    configure(store);
    bool is_older = false;
    const stipple_status status = migrate_apply(store, access == STIPPLE_CREATE, &is_older, error);
    if (status == STIPPLE_IO && is_older)
        return read_upgraded_copy(store, error);
    TRY(status);
    return store_script(store,
                        access == STIPPLE_READ ? "PRAGMA query_only = ON"
                                               : SQL_DURABLE
                            "; PRAGMA secure_delete = FAST; " SQL_USUAL_CACHE,
                        error);
}

stipple_status store_borrow(struct store *store, sqlite3 *connection, stipple_error *error)
{
    *store = (struct store){.connection = connection, .is_borrowed = true};
    return migrate_verify(store, error);
}

void store_close(struct store *store)
{
    forget_statements(store);
    if (!store->is_borrowed)
        sqlite3_close_v2(store->connection);
    free(store->copied_from);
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
    const char *path =
        store->copied_from ? store->copied_from : sqlite3_db_filename(store->connection, "main");
    return path && path[0] ? path : "the database in memory";
}

stipple_status store_schema_version(struct store *store, int64_t *version, stipple_error *error)
{
    return store_integer(store, "PRAGMA schema_version", NO_ARGS, version, error);
}

const char *store_quoting_hint(const struct store *store, const char *sql)
{
    /* Newer SQLite gives this hint itself. */
    const char *message = sqlite3_errmsg(store->connection);
    const bool applies = strchr(sql, '"') && strstr(message, "no such column") && !strstr(message, "quotes");
    return applies ? "; text goes in single quotes" : "";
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
        return FAIL(error, STIPPLE_INVALID, "%s: %s", path, message);
    }
}
