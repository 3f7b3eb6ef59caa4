/* What the table-valued functions share. Each has two result columns, then its arguments as hidden ones. */
#ifndef STIPPLE_SQL_TABLE_H
#define STIPPLE_SQL_TABLE_H

#include "sql/sql.h"

enum {
    TABLE_FIRST_ARGUMENT = 2,
    TABLE_MOST_ARGUMENTS = 3
};

struct table {
    sqlite3_vtab base;
    struct sql_state *state;
};

struct table_cursor {
    sqlite3_vtab_cursor base;
    sqlite3_value *arguments[TABLE_MOST_ARGUMENTS]; /* copies; NULL for one that was left out */
    size_t row;
    bool is_done;
};

extern const sqlite3_module nearest_module, bins_module;

int table_connect(sqlite3 *connection, struct sql_state *state, const char *declaration,
                  sqlite3_vtab **table);
int table_disconnect(sqlite3_vtab *table);

/*
 * Passes the arguments to xFilter first, and sets bit n of idxNum if argument n was given. `*used` is their
 * number. Gives SQLITE_CONSTRAINT for an order of joins in which one is not yet known.
 */
int table_plan_arguments(sqlite3_index_info *plan, int *used);

/* Whether the cursor last started with these very arguments. It may miss that they are the same. */
bool table_has_arguments(const struct table_cursor *cursor, int plan, sqlite3_value **values);

/* Restarts the cursor with those arguments, and moves `*values` past them. The first is required. */
stipple_status table_take_arguments(struct table_cursor *cursor, int plan, sqlite3_value ***values,
                                    stipple_error *error);

/* Whether the argument was given as NULL. */
bool table_argument_is_null(const struct table_cursor *cursor, size_t argument);

void table_release_arguments(struct table_cursor *cursor);
void table_result_argument(const struct table_cursor *cursor, sqlite3_context *call, int column);

/* Allocates a zeroed cursor of `size` bytes, which starts with a table_cursor. Release it with free. */
int table_open(size_t size, sqlite3_vtab_cursor **cursor);
int table_is_done(sqlite3_vtab_cursor *cursor);

static inline struct sql_state *table_state(const struct table_cursor *cursor)
{
    return ((const struct table *)cursor->base.pVtab)->state;
}

#endif
