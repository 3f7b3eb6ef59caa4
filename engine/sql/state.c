/* Registration, arguments and errors. */
#include "sql/sql.h"

#include "sql/table.h"

static void release_state(void *pointer)
{
    struct sql_state *state = pointer;
    if (--state->users > 0)
        return;
    for (size_t i = 0; i < SQL_REMEMBERED_MODELS; i++) {
        free(state->models[i].name);
        stipple_classifier_close(state->models[i].classifier);
    }
    buffer_release(&state->described);
    stipple_catalogue_close(state->catalogue);
    free(state);
}

static struct sql_state *share(struct sql_state *state)
{
    state->users++;
    return state;
}

int sql_register(sqlite3 *connection)
{
    /* They read nothing but their arguments and the catalogue, and write nothing, so views may use them. */
    static const struct {
        const char *name;
        int argument_count; /* and one more, for a kind or a model */
        int flags;
        void (*run)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {"stipple_describe", 1, SQLITE_DETERMINISTIC, sql_describe},
        {"stipple_distance", 2, SQLITE_DETERMINISTIC, sql_distance},
        {"stipple_classify", 1, 0, sql_classify},
    };
    struct sql_state *state = calloc(1, sizeof *state);
    if (!state)
        return SQLITE_NOMEM;
    *state = (struct sql_state){.connection = connection, .users = 1};

    int result =
        sqlite3_create_module_v2(connection, "stipple_nearest", &nearest_module, share(state), release_state);
    if (result == SQLITE_OK)
        result =
            sqlite3_create_module_v2(connection, "stipple_bins", &bins_module, share(state), release_state);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        for (int extra = 0; extra <= 1 && result == SQLITE_OK; extra++)
            result =
                sqlite3_create_function_v2(connection, functions[i].name, functions[i].argument_count + extra,
                                           SQLITE_UTF8 | SQLITE_INNOCUOUS | functions[i].flags, share(state),
                                           functions[i].run, NULL, NULL, release_state);
    release_state(state);
    return result;
}

stipple_status sql_begin_read(struct sql_state *state, stipple_error *error)
{
    /* A view that took the place of one of the catalogue's tables could otherwise call back without end. */
    if (state->is_reading)
        return FAIL(error, STIPPLE_INVALID,
                    "a view in place of a catalogue's table cannot use this function");
    if (!state->catalogue)
        TRY(catalogue_borrow(state->connection, &state->catalogue, error));
    state->catalogue->add_functions = sql_register;
    TRY(store_begin_read(&state->catalogue->store, error));
    state->is_reading = true;
    return STIPPLE_OK;
}

stipple_status sql_end_read(struct sql_state *state, stipple_status status, stipple_error *error)
{
    state->is_reading = false;
    return store_end(&state->catalogue->store, status, error);
}

stipple_status sql_find_kind(struct sql_state *state, const char *name, struct kind *kind,
                             stipple_error *error)
{
    if (kind_resolve(NULL, name, kind, NULL) == STIPPLE_OK)
        return STIPPLE_OK;
    TRY(sql_begin_read(state, error));
    return sql_end_read(state, kind_resolve(state->catalogue, name, kind, error), error);
}

stipple_status sql_vector(sqlite3_value *value, const stipple_kind *kind, const void **vector,
                          stipple_error *error)
{
    if (sqlite3_value_type(value) != SQLITE_BLOB)
        return FAIL(error, STIPPLE_INVALID,
                    "a vector must be a blob, such as photos.vector or stipple_describe(readfile('a.jpg'))");
    const size_t size = (size_t)sqlite3_value_bytes(value);
    if (size != kind->size)
        return FAIL(error, STIPPLE_INVALID,
                    "the blob is the wrong size: it has %zu bytes, and a vector of %s has %zu", size,
                    kind->name, kind->size);
    *vector = sqlite3_value_blob(value);
    return *vector ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status sql_name(sqlite3_value *value, const char **name, stipple_error *error)
{
    *name = value ? (const char *)sqlite3_value_text(value) : NULL;
    return *name || !value ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

static int result_code(stipple_status status)
{
    switch (status) {
    case STIPPLE_NO_MEMORY:
        return SQLITE_NOMEM;
    case STIPPLE_BUSY:
        return SQLITE_BUSY;
    case STIPPLE_CANCELLED:
        return SQLITE_INTERRUPT;
    default:
        return SQLITE_ERROR;
    }
}

void sql_conclude(sqlite3_context *call, const char *function, stipple_status status, stipple_error *error)
{
    if (status == STIPPLE_OK)
        return;
    error_name(error, function);
    sqlite3_result_error(call, error->message, -1);
    sqlite3_result_error_code(call, result_code(status));
}

int sql_conclude_table(sqlite3_vtab *table, const char *function, stipple_status status, stipple_error *error)
{
    if (status == STIPPLE_OK)
        return SQLITE_OK;
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("%s: %s", function, error->message);
    return result_code(status);
}
