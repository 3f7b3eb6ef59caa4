/* What the table-valued functions share: connecting, planning and keeping their arguments, and cursors. */
#include "sql/sql.h"

#include <string.h>

int table_connect(sqlite3 *connection, struct sql_state *state, const char *declaration, int first_argument,
                  sqlite3_vtab **table)
{
    const int result = sqlite3_declare_vtab(connection, declaration);
    if (result != SQLITE_OK)
        return result;
    struct table *made = calloc(1, sizeof *made);
    if (!made)
        return SQLITE_NOMEM;
    made->state = state;
    made->first_argument = first_argument;
    *table = &made->base;
    sqlite3_vtab_config(connection, SQLITE_VTAB_INNOCUOUS);
    return SQLITE_OK;
}

int table_disconnect(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

int table_plan_arguments(const sqlite3_vtab *table, sqlite3_index_info *plan, int *used)
{
    const int first_argument = ((const struct table *)table)->first_argument;
    *used = 0;
    for (int argument = 0; argument < TABLE_MOST_ARGUMENTS; argument++) {
        bool is_given = false;
        for (int i = 0; i < plan->nConstraint && !(plan->idxNum & 1 << argument); i++) {
            const struct sqlite3_index_constraint *constraint = &plan->aConstraint[i];
            if (constraint->iColumn != first_argument + argument ||
                constraint->op != SQLITE_INDEX_CONSTRAINT_EQ)
                continue;
            is_given = true;
            if (constraint->usable) {
                plan->aConstraintUsage[i] =
                    (struct sqlite3_index_constraint_usage){.argvIndex = ++*used, .omit = 1};
                plan->idxNum |= 1 << argument;
            }
        }
        if (is_given && !(plan->idxNum & 1 << argument))
            return SQLITE_CONSTRAINT;
    }
    return SQLITE_OK;
}

static bool are_alike(sqlite3_value *a, sqlite3_value *b)
{
    if (!a || sqlite3_value_type(a) != sqlite3_value_type(b))
        return false;
    if (sqlite3_value_type(a) == SQLITE_INTEGER)
        return sqlite3_value_int64(a) == sqlite3_value_int64(b);
    if (sqlite3_value_type(a) != SQLITE_BLOB && sqlite3_value_type(a) != SQLITE_TEXT)
        return false;
    const void *first = sqlite3_value_blob(a), *second = sqlite3_value_blob(b);
    const int size = sqlite3_value_bytes(a);
    return first && second && size == sqlite3_value_bytes(b) && memcmp(first, second, (size_t)size) == 0;
}

bool table_has_arguments(const struct table_cursor *cursor, int plan, sqlite3_value **values)
{
    for (int argument = 0; argument < TABLE_MOST_ARGUMENTS; argument++)
        if (plan & 1 << argument ? !are_alike(cursor->arguments[argument], *values++)
                                 : cursor->arguments[argument] != NULL)
            return false;
    return true;
}

stipple_status table_take_arguments(struct table_cursor *cursor, int plan, sqlite3_value ***values,
                                    const char *first, stipple_error *error)
{
    table_release_arguments(cursor);
    cursor->row = 0;
    cursor->is_done = true;
    for (int argument = 0; argument < TABLE_MOST_ARGUMENTS; argument++) {
        if (!(plan & 1 << argument))
            continue;
        cursor->arguments[argument] = sqlite3_value_dup(*(*values)++);
        if (!cursor->arguments[argument])
            return FAIL_NO_MEMORY(error);
    }
    return cursor->arguments[0] ? STIPPLE_OK
                                : FAIL(error, STIPPLE_INVALID, "give %s as its first argument", first);
}

bool table_argument_is_null(const struct table_cursor *cursor, size_t argument)
{
    return cursor->arguments[argument] && sqlite3_value_type(cursor->arguments[argument]) == SQLITE_NULL;
}

void table_release_arguments(struct table_cursor *cursor)
{
    for (size_t i = 0; i < TABLE_MOST_ARGUMENTS; i++) {
        sqlite3_value_free(cursor->arguments[i]);
        cursor->arguments[i] = NULL;
    }
}

void table_result_argument(const struct table_cursor *cursor, sqlite3_context *call, int column)
{
    sqlite3_value *value =
        cursor->arguments[column - ((const struct table *)cursor->base.pVtab)->first_argument];
    if (value)
        sqlite3_result_value(call, value);
}

void table_result_corners(sqlite3_context *call, const stipple_point corners[4])
{
    sqlite3_str *json = sqlite3_str_new(NULL);
    for (size_t i = 0; i < 4; i++)
        sqlite3_str_appendf(json, "%s[%.1f,%.1f]%s", i == 0 ? "[" : ",", (double)corners[i].x,
                            (double)corners[i].y, i == 3 ? "]" : "");
    char *text = sqlite3_str_finish(json);
    if (text)
        sqlite3_result_text(call, text, -1, sqlite3_free);
    else
        sqlite3_result_error_nomem(call);
}

int table_open(size_t size, sqlite3_vtab_cursor **cursor)
{
    *cursor = calloc(1, size);
    return *cursor ? SQLITE_OK : SQLITE_NOMEM;
}

int table_is_done(sqlite3_vtab_cursor *cursor)
{
    return ((const struct table_cursor *)cursor)->is_done;
}

int table_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
    *rowid = (sqlite3_int64)((const struct table_cursor *)cursor)->row;
    return SQLITE_OK;
}
