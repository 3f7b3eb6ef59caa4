/*
 * Transactions, and waiting for other programs' locks.
 *
 * Under a rollback journal, a writer that waits for readers keeps new ones out (SQLite's PENDING lock), and
 * at COMMIT it cannot let go without losing its work. So a writer takes the exclusive lock first, when it has
 * nothing to lose, and holds back new readers only for a moment at a time.
 */
#include "db/statement.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    LOCK_WAIT_MILLISECONDS = 30000,
    SILENT_MILLISECONDS = 400,
    DRAIN_MILLISECONDS = 250, /* for readers to finish while new ones are held back */
    MILLISECONDS_BETWEEN_DRAINS = 3000,
    WRITER_POLL_MILLISECONDS = 10,
    POLL_MILLISECONDS = 2 /* SQLite's own handler backs off to 100, and misses the gaps between commits */
};

static int64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void pause_for(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static bool may_wait_on(struct store *store, int64_t began)
{
    struct lock_wait *wait = &store->wait;
    const int64_t waited = milliseconds_now() - began;
    wait->is_cancelled =
        waited >= SILENT_MILLISECONDS && wait->notify && !wait->notify(wait->context, store_path(store));
    return !wait->is_cancelled && waited < LOCK_WAIT_MILLISECONDS;
}

static int handle_busy(void *context, int attempts)
{
    struct store *store = context;
    struct lock_wait *wait = &store->wait;
    /* SQLite takes a file system's lack of locks for another program's lock. */
    wait->has_no_locks = errno == ENOLCK;
    if (wait->has_no_locks || wait->policy == WAIT_NEVER)
        return false;
    if (attempts == 0)
        wait->began = milliseconds_now();
    pause_for(POLL_MILLISECONDS);
    const bool is_writing = sqlite3_txn_state(store->connection, "main") == SQLITE_TXN_WRITE;
    if (wait->policy == WAIT_BRIEFLY || (wait->policy == WAIT_FULLY && is_writing))
        return milliseconds_now() - wait->began < DRAIN_MILLISECONDS;
    return may_wait_on(store, wait->began);
}

void store_handle_locks(struct store *store)
{
    sqlite3_busy_handler(store->connection, handle_busy, store);
}

static stipple_status run_with_policy(struct store *store, enum wait_policy policy, const char *sql,
                                      stipple_error *error)
{
    const enum wait_policy before = store->wait.policy;
    store->wait.policy = policy;
    const stipple_status status = store_run(store, sql, NO_ARGS, error);
    store->wait.policy = before;
    return status;
}

static stipple_status lock_exclusively(struct store *store, stipple_error *error)
{
    const int64_t began = milliseconds_now();
    store->wait.is_cancelled = false;
    for (int64_t next_drain = began;; pause_for(WRITER_POLL_MILLISECONDS)) {
        const bool drains = milliseconds_now() >= next_drain;
        next_drain += drains ? MILLISECONDS_BETWEEN_DRAINS : 0;
        const stipple_status status =
            run_with_policy(store, drains ? WAIT_BRIEFLY : WAIT_NEVER, "BEGIN EXCLUSIVE", error);
        if (status != STIPPLE_BUSY)
            return status;
        if (!may_wait_on(store, began))
            return store->wait.is_cancelled ? FAIL(error, STIPPLE_CANCELLED, "stopped") : status;
    }
}

static stipple_status begin(struct store *store, bool writes, stipple_error *error)
{
    if (store->depth > 0 && sqlite3_get_autocommit(store->connection))
        return FAIL(error, STIPPLE_IO, "%s: an earlier failure undid this transaction", store_path(store));
    if (store->depth > 0)
        TRY(store_run(store, "SAVEPOINT nested", NO_ARGS, error));
    else
        TRY(writes ? lock_exclusively(store, error) : store_run(store, "BEGIN", NO_ARGS, error));
    store->depth++;
    return STIPPLE_OK;
}

stipple_status store_is_writable(struct store *store, bool *is_writable, stipple_error *error)
{
    int64_t only_queries = 0;
    TRY(store_integer(store, "PRAGMA query_only", NO_ARGS, &only_queries, error));
    char *path = strdup(store_path(store));
    if (!path)
        return FAIL_NO_MEMORY(error);
    /* The journal is made beside the catalogue. */
    *is_writable = !only_queries && !store->is_borrowed &&
                   sqlite3_db_readonly(store->connection, "main") == 0 &&
                   faccessat(AT_FDCWD, dirname(path), W_OK, AT_EACCESS) == 0;
    free(path);
    return STIPPLE_OK;
}

stipple_status store_begin(struct store *store, stipple_error *error)
{
    if (store->is_borrowed)
        return FAIL(error, STIPPLE_INVALID, "%s: a borrowed connection is only for reading",
                    store_path(store));
    return begin(store, true, error);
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
    return store->is_borrowed ? pin_snapshot(store, error) : begin(store, false, error);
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

stipple_status store_begin_bulk(struct store *store, stipple_error *error)
{
    TRY(store_begin(store, error));
    store_script(store, "PRAGMA cache_size = -65536", NULL);
    return STIPPLE_OK;
}

stipple_status store_end_bulk(struct store *store, stipple_status status, stipple_error *error)
{
    status = store_end(store, status, error);
    store_script(store, SQL_USUAL_CACHE, NULL);
    return status;
}

bool store_holds_lock(const struct store *store)
{
    return sqlite3_txn_state(store->connection, NULL) != SQLITE_TXN_NONE;
}
