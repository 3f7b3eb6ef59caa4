#include "db/selection.h"

#include "base/text.h"
#include "db/statement.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static stipple_status append(struct buffer *condition, const char *text, stipple_error *error)
{
    return buffer_append(condition, text, strlen(text), error);
}

static stipple_status append_images(struct buffer *condition, const struct id_list *images,
                                    stipple_error *error)
{
    TRY(append(condition, "image_id IN (SELECT value FROM json_each('[", error));
    for (size_t i = 0; i < images->count; i++) {
        char number[32];
        snprintf(number, sizeof number, "%s%" PRId64, i ? "," : "", images->items[i]);
        TRY(append(condition, number, error));
    }
    return buffer_append(condition, "]'))", sizeof "]'))", error);
}

stipple_status condition_for_images(const char *where, const struct id_list *images, struct buffer *condition,
                                    stipple_error *error)
{
    TRY(append(condition, "(", error));
    TRY(append(condition, where ? where : "1", error));
    TRY(append(condition, "\n) AND ", error));
    return append_images(condition, images, error);
}

stipple_status condition_for_images_and_later(const struct id_list *images, int64_t last_image_id,
                                              struct buffer *condition, stipple_error *error)
{
    char later[64];
    snprintf(later, sizeof later, "image_id > %" PRId64 " OR ", last_image_id);
    TRY(append(condition, later, error));
    return append_images(condition, images, error);
}

/*
 * The condition is compiled, and never run, in an empty database with the catalogue's schema. An authorizer
 * on the catalogue's own connection would replace that of a host, which SQLite gives no way to put back.
 */
struct vetting {
    sqlite3 *scratch;
    struct text_list functions; /* that the condition calls, through views too */
    bool lacks_memory;
};

static int authorize(void *context, int action, const char *table, const char *function, const char *schema,
                     const char *view)
{
    (void)schema;
    (void)view;
    struct vetting *vetting = context;
    if (action == SQLITE_FUNCTION)
        vetting->lacks_memory |=
            text_list_add(&vetting->functions, function, strlen(function), NULL) != STIPPLE_OK;
    /* SQLite makes these tables on demand, and some pragmas write. */
    const bool is_pragma = action == SQLITE_READ && strncasecmp(table, "pragma_", strlen("pragma_")) == 0;
    return is_pragma ? SQLITE_DENY : SQLITE_OK;
}

/* Only the first statement counts. Gives whether it compiled. */
static bool try_statement(struct vetting *vetting, const char *sql, bool runs)
{
    sqlite3_stmt *statement;
    int result = sqlite3_prepare_v2(vetting->scratch, sql, -1, &statement, NULL);
    const bool is_compiled = result == SQLITE_OK;
    if (is_compiled && runs)
        result = sqlite3_step(statement);
    sqlite3_finalize(statement);
    vetting->lacks_memory |= result == SQLITE_NOMEM;
    return is_compiled;
}

/* A table that cannot be made, such as one of a host's module, fails only the conditions that use it. */
static stipple_status copy_schema(struct store *store, struct vetting *vetting, stipple_error *error)
{
    struct rows rows = store_select(store,
                                    "SELECT sql FROM main.sqlite_schema WHERE type IN ('table', 'view')"
                                    " AND sql LIKE 'CREATE %' ORDER BY rootpage <> 0",
                                    NO_ARGS, error);
    while (rows_next(&rows))
        try_statement(vetting, rows_text(&rows, 0), true);
    return rows_finish(&rows);
}

/* The catalogue's connection has the last word, since a host can put its own function in place of SQLite's.
 */
static stipple_status check_functions(struct store *store, const struct text_list *called, bool *is_safe,
                                      stipple_error *error)
{
    enum {
        NAME,
        IS_BUILT_IN,
        FLAGS = 5
    };
    struct rows rows = store_select(store, "PRAGMA function_list", NO_ARGS, error);
    while (rows_next(&rows)) {
        const char *name = rows_text(&rows, NAME);
        const int64_t flags = rows_integer(&rows, FLAGS);
        /* Full-text tables register a `match` that only holds the place of their own. */
        const bool is_harmless =
            !(flags & SQLITE_DIRECTONLY) &&
            (rows_integer(&rows, IS_BUILT_IN) || flags & SQLITE_INNOCUOUS || strcasecmp(name, "match") == 0);
        for (size_t i = 0; i < called->count && !is_harmless; i++)
            *is_safe &= strcasecmp(name, called->items[i]) != 0;
    }
    return rows_finish(&rows);
}

static stipple_status vet(struct store *store, struct vetting *vetting, sql_function_adder *add_functions,
                          const char *sql, bool *is_safe, stipple_error *error)
{
    const char *modules[] = {"json_each", "json_tree", "fts3", "fts4", "fts5", "rtree", "rtree_i32", NULL};
    if (!sql || sqlite3_open_v2(":memory:", &vetting->scratch, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK)
        return FAIL_NO_MEMORY(error);
    sqlite3_drop_modules(vetting->scratch, modules);
    if (add_functions && add_functions(vetting->scratch) != SQLITE_OK)
        return FAIL_NO_MEMORY(error);
    TRY(copy_schema(store, vetting, error));
    sqlite3_set_authorizer(vetting->scratch, authorize, vetting);
    *is_safe = try_statement(vetting, sql, false);
    if (vetting->lacks_memory)
        return FAIL_NO_MEMORY(error);
    return check_functions(store, &vetting->functions, is_safe, error);
}

stipple_status store_vet_condition(struct store *store, sql_function_adder *add_functions,
                                   const char *condition, bool *is_safe, stipple_error *error)
{
    struct vetting vetting = {0};
    char *sql = sqlite3_mprintf("SELECT 1 FROM photos WHERE (%s\n)", condition);
    const stipple_status status = vet(store, &vetting, add_functions, sql, is_safe, error);
    sqlite3_close(vetting.scratch);
    text_list_release(&vetting.functions);
    sqlite3_free(sql);
    return status;
}
