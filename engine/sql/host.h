/* Settings of a connection that loads the extension. */
#ifndef STIPPLE_SQL_HOST_H
#define STIPPLE_SQL_HOST_H

#include "db/sqlite.h"

/* Sets a busy timeout unless there is one. The shell has none, and would fail whenever an indexer commits. */
void store_wait_for_locks(sqlite3 *connection, int milliseconds);

#endif
