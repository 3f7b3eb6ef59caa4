/* A journal that a killed writer left, beside a catalogue that has since been copied over. */
#ifndef STIPPLE_DB_JOURNAL_H
#define STIPPLE_DB_JOURNAL_H

#include "db/sqlite.h"

/*
 * Call before a connection's first statement. A journal that cannot be its file's gets ".stale" after its
 * name, so that SQLite does not play it. Where there is any doubt, nothing is done.
 */
void journal_set_aside_if_stale(sqlite3 *connection);

#endif
