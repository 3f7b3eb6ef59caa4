/* The entry point of stipple_sqlite.so, which calls the SQLite that loaded it and links none of its own. */
#include "sql/sql.h"

SQLITE_EXTENSION_INIT1

enum {
    LOCK_WAIT_MILLISECONDS = 5000
};

/* Sets a busy timeout unless there is one. The shell has none, and would fail whenever an indexer commits. */
static void ensure_busy_timeout(sqlite3 *connection, int milliseconds)
{
    struct store store = {.connection = connection, .is_borrowed = true};
    int64_t timeout;
    if (store_integer(&store, "PRAGMA busy_timeout", NO_ARGS, &timeout, NULL) == STIPPLE_OK && timeout == 0)
        sqlite3_busy_timeout(connection, milliseconds);
}

/* SQLite derives this name from the file's. */
STIPPLE_API int sqlite3_stipplesqlite_init(sqlite3 *connection, char **message,
                                           const sqlite3_api_routines *api);

int sqlite3_stipplesqlite_init(sqlite3 *connection, char **message, const sqlite3_api_routines *api)
{
    SQLITE_EXTENSION_INIT2(api)
    if (sqlite3_libversion_number() < 3038000) {
        *message =
            sqlite3_mprintf("stipple needs SQLite 3.38 or later, and this is %s", sqlite3_libversion());
        return SQLITE_ERROR;
    }
    ensure_busy_timeout(connection, LOCK_WAIT_MILLISECONDS);
    return sql_register(connection);
}
