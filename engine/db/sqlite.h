/* SQLite's API: called directly in the library, and through the host's table in the loadable extension. */
#ifndef STIPPLE_DB_SQLITE_H
#define STIPPLE_DB_SQLITE_H

#ifdef STIPPLE_EXTENSION
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
#else
#include <sqlite3.h>
#endif

#endif
