#include "sql/host.h"

#include "db/statement.h"

void store_wait_for_locks(sqlite3 *connection, int milliseconds)
{
    struct store store = {.connection = connection, .is_borrowed = true};
    int64_t timeout;
    if (store_integer(&store, "PRAGMA busy_timeout", NO_ARGS, &timeout, NULL) == STIPPLE_OK && timeout == 0)
        sqlite3_busy_timeout(connection, milliseconds);
}
