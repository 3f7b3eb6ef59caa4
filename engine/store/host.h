/* Settings of a connection that loads the extension. */
#ifndef STIPPLE_STORE_HOST_H
#define STIPPLE_STORE_HOST_H

#include "store/sqlite.h"

/* Sets a busy timeout unless there is one. The shell has none, and would fail whenever an indexer commits. */
void store_wait_for_locks(sqlite3 *connection, int milliseconds);

#endif
