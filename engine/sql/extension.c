/* The entry point of stipple_sqlite.so, which calls the SQLite that loaded it and links none of its own. */
#include "sql/sql.h"

#include "sql/host.h"

SQLITE_EXTENSION_INIT1

enum {
    LOCK_WAIT_MILLISECONDS = 5000
};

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
    store_wait_for_locks(connection, LOCK_WAIT_MILLISECONDS);
    return sql_register(connection);
}
