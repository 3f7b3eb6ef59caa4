/* SQL on a catalogue, with the functions of docs/sql.md. */
#ifndef STIPPLE_SQL_H
#define STIPPLE_SQL_H

#include <stipple/catalogue.h>

/* Lets a condition use the stipple_ functions: a filter's `where`, or that of a stored model. */
STIPPLE_API stipple_status stipple_sql_enable(stipple_catalogue *catalogue, stipple_error *error);

typedef enum stipple_sql_type {
    STIPPLE_SQL_NULL,
    STIPPLE_SQL_INTEGER,
    STIPPLE_SQL_REAL,
    STIPPLE_SQL_TEXT,
    STIPPLE_SQL_BLOB
} stipple_sql_type;

typedef struct stipple_sql_value {
    stipple_sql_type type;
    int64_t integer;
    double real;
    const char *bytes; /* of a blob; or of any other value but NULL as SQLite writes it, with a zero after */
    size_t size;
} stipple_sql_value;

/* Borrowed: valid only during the call that is given it. */
typedef struct stipple_sql_row {
    size_t column_count;
    const char *const *names;
    const stipple_sql_value *values; /* NULL once for each statement that has columns, before any rows */
} stipple_sql_row;

/* A failure that the visitor returns ends the run, and is passed on. */
typedef stipple_status stipple_sql_visitor(void *context, const stipple_sql_row *row, stipple_error *error);

/*
 * Runs the statements in `sql` up to the first that fails. As in the sqlite3 shell, each commits by itself
 * unless they say BEGIN, and they may call readfile(path): do not give it SQL from strangers. A transaction
 * that they leave open is rolled back, and is a failure. `visit` may be NULL.
 */
STIPPLE_API stipple_status stipple_sql_run(stipple_catalogue *catalogue, const char *sql,
                                           stipple_sql_visitor *visit, void *context, stipple_error *error);

#endif
