/* What the SQL functions of one connection share. docs/sql.md is their manual. */
#ifndef STIPPLE_SQL_PRIVATE_H
#define STIPPLE_SQL_PRIVATE_H

#include "search/search.h"

#include <stipple/classify.h>

#define SQL_REMEMBERED_MODELS 4

struct sql_state {
    sqlite3 *connection;
    unsigned users;               /* the functions and modules that point here */
    stipple_catalogue *catalogue; /* borrows the connection, from the first function that needs it */
    bool is_reading;

    /* SQLite calls stipple_describe(readfile(...)) again for every row that it is compared with. */
    uint64_t described_hash[2];
    struct buffer described;

    struct remembered_model {
        char *name;
        stipple_classifier *classifier;
    } models[SQL_REMEMBERED_MODELS];
    unsigned next_model;
};

/* Adds the functions to a connection. Gives SQLite's result code. */
int sql_register(sqlite3 *connection);

/* Brackets any use of state->catalogue, and fixes the rows that it sees. sql_end_read gives `status`. */
stipple_status sql_begin_read(struct sql_state *state, stipple_error *error);
stipple_status sql_end_read(struct sql_state *state, stipple_status status, stipple_error *error);

/* Resolves a kind, and reads the catalogue only for one that is not built in. NULL is the default. */
stipple_status sql_find_kind(struct sql_state *state, const char *name, struct kind *kind,
                             stipple_error *error);

/* The bytes of an argument that must be a vector of that kind. */
stipple_status sql_vector(sqlite3_value *value, const stipple_kind *kind, const void **vector,
                          stipple_error *error);

/* The text of an argument that names a kind or a model; NULL for one that was left out. */
stipple_status sql_name(sqlite3_value *value, const char **name, stipple_error *error);

/* Report any failure to SQLite, after the name of the function. */
void sql_conclude(sqlite3_context *call, const char *function, stipple_status status, stipple_error *error);
int sql_conclude_table(sqlite3_vtab *table, const char *function, stipple_status status,
                       stipple_error *error);

void sql_describe(sqlite3_context *call, int count, sqlite3_value **arguments);
void sql_distance(sqlite3_context *call, int count, sqlite3_value **arguments);
void sql_classify(sqlite3_context *call, int count, sqlite3_value **arguments);

#endif
