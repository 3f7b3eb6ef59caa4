/* What the SQL functions of one connection share. docs/sql.md is their manual. */
#ifndef STIPPLE_SQL_PRIVATE_H
#define STIPPLE_SQL_PRIVATE_H

#include "search/search.h"

#include <stipple/recognise.h>

#define SQL_CACHED_MODELS 4

struct sql_state {
    sqlite3 *connection;
    unsigned users;               /* the functions and modules that point here */
    stipple_catalogue *catalogue; /* borrows the connection, from the first function that needs it */
    bool is_reading;
    stipple_catalogue
        *owner; /* of the connection, or NULL in a host; lends descriptors, and keeps failures */

    /* SQLite calls stipple_describe(readfile(...)) again for every row that it is compared with. */
    uint64_t described_hash[2];
    struct buffer described;

    struct cached_model {
        char *name;
        stipple_classifier *classifier; /* for vectors; each is opened when it is first needed */
        stipple_recogniser *recogniser; /* for pictures */
    } models[SQL_CACHED_MODELS];
    unsigned next_model;
};

/* Adds the functions to a connection. Gives SQLite's result code. */
int sql_register(sqlite3 *connection);
int sql_register_with_owner(sqlite3 *connection, stipple_catalogue *owner);

/* Brackets any use of state->catalogue, and fixes the rows that it sees. sql_end_read gives `status`. */
stipple_status sql_begin_read(struct sql_state *state, stipple_error *error);
stipple_status sql_end_read(struct sql_state *state, stipple_status status, stipple_error *error);

/* Resolves a kind, and reads the catalogue only for one that is not built in. NULL is the default. */
stipple_status sql_find_kind(struct sql_state *state, const char *name, struct kind *kind,
                             stipple_error *error);

/* The bytes of an argument that must be a vector of that kind. */
stipple_status sql_vector(sqlite3_value *value, const stipple_kind *kind, const void **vector,
                          stipple_error *error);

/* The bytes of an argument that must be an image file. */
stipple_status sql_image(sqlite3_value *value, stipple_frame *frame, stipple_error *error);

/* The text of an argument that names a kind or a model; NULL for one that was left out. */
stipple_status sql_name(sqlite3_value *value, const char **name, stipple_error *error);

/* The place in the cache of a model, which may not be open yet. NULL is the default. */
stipple_status sql_find_model(struct sql_state *state, const char *name, struct cached_model **model,
                              stipple_error *error);

/* These open that part of the model, unless it is open and current. */
stipple_status sql_refresh_classifier(struct sql_state *state, struct cached_model *model,
                                      stipple_error *error);
stipple_status sql_refresh_recogniser(struct sql_state *state, struct cached_model *model,
                                      stipple_error *error);
void sql_release_model(struct cached_model *model);

/* Report any failure to SQLite, after the name of the function. */
void sql_report(sqlite3_context *call, const char *function, stipple_status status, stipple_error *error);
int sql_report_table(sqlite3_vtab *table, const char *function, stipple_status status, stipple_error *error);

void sql_describe(sqlite3_context *call, int count, sqlite3_value **arguments);
void sql_distance(sqlite3_context *call, int count, sqlite3_value **arguments);
void sql_classify(sqlite3_context *call, int count, sqlite3_value **arguments);

/* Table-valued functions. Each has its result columns, then its arguments as hidden ones. */

enum {
    TABLE_MOST_ARGUMENTS = 3
};

struct table {
    sqlite3_vtab base;
    struct sql_state *state;
    int first_argument; /* a column */
};

struct table_cursor {
    sqlite3_vtab_cursor base;
    sqlite3_value *arguments[TABLE_MOST_ARGUMENTS]; /* copies; NULL for one that was left out */
    size_t row;
    bool is_done;
};

extern const sqlite3_module nearest_module, bins_module, objects_module, find_module;

int table_connect(sqlite3 *connection, struct sql_state *state, const char *declaration, int first_argument,
                  sqlite3_vtab **table);
int table_disconnect(sqlite3_vtab *table);

/*
 * Passes the arguments to xFilter first, and sets bit n of idxNum if argument n was given. `*used` is their
 * number. Gives SQLITE_CONSTRAINT for an order of joins in which one is not yet known.
 */
int table_plan_arguments(const sqlite3_vtab *table, sqlite3_index_info *plan, int *used);

/* Whether the cursor last started with these very arguments. It may miss that they are the same. */
bool table_has_arguments(const struct table_cursor *cursor, int plan, sqlite3_value **values);

/* Restarts the cursor with those arguments, and moves `*values` past them. `first` says what the first is. */
stipple_status table_take_arguments(struct table_cursor *cursor, int plan, sqlite3_value ***values,
                                    const char *first, stipple_error *error);

/* Whether the argument was given as NULL. */
bool table_argument_is_null(const struct table_cursor *cursor, size_t argument);

void table_release_arguments(struct table_cursor *cursor);
void table_result_argument(const struct table_cursor *cursor, sqlite3_context *call, int column);

/* As JSON: [[x,y],[x,y],[x,y],[x,y]]. */
void table_result_corners(sqlite3_context *call, const stipple_point corners[4]);

/* Allocates a zeroed cursor of `size` bytes, which starts with a table_cursor. Release it with free. */
int table_open(size_t size, sqlite3_vtab_cursor **cursor);
int table_is_done(sqlite3_vtab_cursor *cursor);
int table_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid);

static inline struct sql_state *table_state(const struct table_cursor *cursor)
{
    return ((const struct table *)cursor->base.pVtab)->state;
}

#endif
