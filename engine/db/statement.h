/*
 * Running SQL with bound values. Statements are prepared once and kept.
 *
 *     struct rows rows = store_select(store, "SELECT path FROM files", NO_ARGS, error);
 *     while (rows_next(&rows))
 *         rows.status = use(rows_text(&rows, 0), error);
 *     return rows_finish(&rows);
 *
 * A write that fires triggers first copies every page that it touches, in case it must undo itself. One that
 * runs for each photo avoids that by saying OR FAIL or OR IGNORE, with no upsert and no function calls.
 */
#ifndef STIPPLE_DB_STATEMENT_H
#define STIPPLE_DB_STATEMENT_H

#include "base/memory.h"
#include "base/text.h"
#include "db/store.h"

struct argument {
    int type; /* SQLITE_INTEGER and so on */
    int64_t integer;
    double real;
    const void *bytes; /* borrowed until the statement is finished; NULL binds NULL */
    size_t size;
};

struct arguments {
    const struct argument *items;
    size_t count;
};

#define INTEGER(value) ((struct argument){.type = SQLITE_INTEGER, .integer = (int64_t)(value)})
#define REAL(value) ((struct argument){.type = SQLITE_FLOAT, .real = (value)})
#define TEXT(value) ((struct argument){.type = SQLITE_TEXT, .bytes = (value)})
#define BLOB(value, value_size)                                                                              \
    ((struct argument){.type = SQLITE_BLOB, .bytes = (value), .size = (value_size)})
#define NULL_VALUE ((struct argument){.type = SQLITE_NULL})
#define ARGS(...)                                                                                            \
    ((struct arguments){(const struct argument[]){__VA_ARGS__},                                              \
                        sizeof((const struct argument[]){__VA_ARGS__}) / sizeof(struct argument)})
#define NO_ARGS ((struct arguments){NULL, 0})

struct rows {
    struct store *store;
    const char *sql;
    sqlite3_stmt *statement;
    stipple_error *error;
    stipple_status status; /* set it to a failure to end the loop */
};

/* Any failure ends the rows, and is given by rows_finish, which must always be called. */
struct rows store_select(struct store *store, const char *sql, struct arguments arguments,
                         stipple_error *error);
bool rows_next(struct rows *rows);
stipple_status rows_finish(struct rows *rows);

/* Columns of the present row, valid until the next. Text is NULL for SQL's NULL. */
bool rows_is_null(const struct rows *rows, int column);
int64_t rows_integer(const struct rows *rows, int column);
double rows_real(const struct rows *rows, int column);
const char *rows_text(const struct rows *rows, int column);
const void *rows_blob(const struct rows *rows, int column, size_t *size);

stipple_status store_run(struct store *store, const char *sql, struct arguments arguments,
                         stipple_error *error);

/* Runs several statements that take no values. */
stipple_status store_script(struct store *store, const char *sql, stipple_error *error);

/* The first column of the first row, or 0 if there is none. */
stipple_status store_integer(struct store *store, const char *sql, struct arguments arguments, int64_t *value,
                             stipple_error *error);

/* Replaces `value` with the first column of the first row; it is empty if there is none. */
stipple_status store_blob(struct store *store, const char *sql, struct arguments arguments,
                          struct buffer *value, stipple_error *error);

/* These append the first column of every row. NULL becomes 0, or empty text. */
stipple_status store_ids(struct store *store, const char *sql, struct arguments arguments,
                         struct id_list *ids, stipple_error *error);
stipple_status store_texts(struct store *store, const char *sql, struct arguments arguments,
                           struct text_list *texts, stipple_error *error);

/* Of the last INSERT, UPDATE or DELETE, leaving out what triggers did. */
int64_t store_last_id(const struct store *store);
size_t store_changes(const struct store *store);

#define SQL_NOW "strftime('%Y-%m-%dT%H:%M:%SZ')"

/* The value of a macro, as a part of a statement. */
#define SQL_NUMBER(macro) SQL_SPELLING(macro)
#define SQL_SPELLING(number) #number

/* SQL that holds for the path bound to `folder` and everything under it, by a range of the column's index. */
#define SQL_WITHIN(column, folder)                                                                           \
    "(" column " = " folder " OR (" column " > rtrim(" folder ", '/') || '/' AND " column " < rtrim(" folder \
    ", '/') || '0'))"

#endif
