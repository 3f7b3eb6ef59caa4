/* Turns a filter into lists of ids, and builds and vets SQL conditions on `photos`. */
#include "db/selection.h"

#include "base/file.h"
#include "base/text.h"
#include "db/files.h"
#include "db/label_rules.h"
#include "db/statement.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Each condition narrows `earlier` into `narrowed`. */
struct narrowing {
    struct store *store;
    const struct selection *earlier;
    struct selection narrowed;
    size_t rows_seen;
};

/* Takes rows of a file id and an image id. */
static stipple_status take_rows(struct narrowing *step, struct rows rows, stipple_error *error)
{
    while (rows_next(&rows)) {
        step->rows_seen++;
        const int64_t file_id = rows_integer(&rows, 0);
        if (!selection_has_file(step->earlier, file_id))
            continue;
        rows.status = id_list_add(&step->narrowed.files, file_id, error);
        if (rows.status == STIPPLE_OK)
            rows.status = id_list_add(&step->narrowed.images, rows_integer(&rows, 1), error);
    }
    return rows_finish(&rows);
}

/*
 * The condition must parse both bare and in brackets, as one statement. So it can neither close our bracket
 * nor go on to another clause or statement.
 */
static stipple_status check_condition(struct store *store, const char *sql, stipple_error *error)
{
    sqlite3_stmt *statement;
    const char *rest = "";
    const int result = sqlite3_prepare_v2(store->connection, sql, -1, &statement, &rest);
    stipple_status status = STIPPLE_OK;
    if (result == SQLITE_ERROR && strcmp(sqlite3_errmsg(store->connection), "no such column: label") == 0)
        status = FAIL(error, STIPPLE_INVALID,
                      "`photos` has no such column: label; write image_id IN "
                      "(SELECT image_id FROM photo_labels WHERE label = 'mug')");
    else if (result == SQLITE_ERROR)
        status = FAIL(error, STIPPLE_INVALID, "the SQL condition on `photos` is wrong: %s%s",
                      sqlite3_errmsg(store->connection), store_quoting_hint(store, sql));
    else if (result != SQLITE_OK)
        status = store_fail(store, error);
    else if (rest[0] || !sqlite3_stmt_readonly(statement) || sqlite3_bind_parameter_count(statement) > 0)
        status =
            FAIL(error, STIPPLE_INVALID, "give one read-only SQL condition on `photos`, with no parameters");
    sqlite3_finalize(statement);
    return status;
}

static stipple_status by_condition(struct narrowing *step, const stipple_filter *filter, stipple_error *error)
{
    char *bare = sqlite3_mprintf("SELECT 1 FROM photos WHERE %s\n", filter->where);
    char *sql = sqlite3_mprintf("SELECT file_id, image_id FROM photos WHERE (%s\n)", filter->where);
    stipple_status status = bare && sql ? check_condition(step->store, sql, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = check_condition(step->store, bare, error);
    if (status == STIPPLE_OK)
        status = take_rows(step, store_select(step->store, sql, NO_ARGS, error), error);
    sqlite3_free(bare);
    sqlite3_free(sql);
    return status;
}

static stipple_status by_label(struct narrowing *step, const stipple_filter *filter, stipple_error *error)
{
    char *label;
    TRY(store_resolve_label(step->store, filter->label, &label, error));
    const stipple_status status =
        take_rows(step,
                  store_select(step->store, "SELECT file_id, image_id FROM photo_labels WHERE label = ?",
                               ARGS(TEXT(label)), error),
                  error);
    free(label);
    return status;
}

static stipple_status by_paths(struct narrowing *step, const stipple_filter *filter, stipple_error *error)
{
    for (size_t i = 0; i < filter->path_count; i++) {
        char *text;
        TRY(store_resolve_path(step->store, filter->paths[i], &text, error));
        step->rows_seen = 0;
        stipple_status status = take_rows(
            step,
            store_select(step->store, "SELECT id, image_id FROM files WHERE " SQL_WITHIN("path", "?1"),
                         ARGS(TEXT(text)), error),
            error);
        bool is_known = step->rows_seen > 0;
        if (status == STIPPLE_OK && !is_known)
            status = store_knows_path(step->store, text, &is_known, error);
        free(text);
        TRY(status);
        if (!is_known)
            return FAIL(error, STIPPLE_NOT_FOUND, "%s: not in the catalogue; index it first",
                        filter->paths[i]);
    }
    return STIPPLE_OK;
}

static stipple_status by_images(struct narrowing *step, const stipple_filter *filter, stipple_error *error)
{
    for (size_t i = 0; i < filter->image_count; i++)
        TRY(take_rows(step,
                      store_select(step->store, "SELECT id, image_id FROM files WHERE image_id = ?",
                                   ARGS(INTEGER(filter->image_ids[i])), error),
                      error));
    return STIPPLE_OK;
}

static stipple_status check_date(const char *date, stipple_error *error)
{
    static const char form[] = "0000-00-00T00:00:00";
    for (size_t i = 0; date && form[i] && (date[i] || i < 4); i++)
        if (form[i] == '0' ? !isdigit((unsigned char)date[i]) : date[i] != form[i])
            return FAIL(error, STIPPLE_INVALID, "'%s' is not the start of a time such as 2024-07-31T12:00:00",
                        date);
    return STIPPLE_OK;
}

static stipple_status by_date(struct narrowing *step, const stipple_filter *filter, stipple_error *error)
{
    TRY(check_date(filter->taken_from, error));
    TRY(check_date(filter->taken_to, error));
    return take_rows(step,
                     store_select(step->store,
                                  "SELECT id, image_id FROM files WHERE taken_at >= coalesce(?1, '')"
                                  " AND (?2 IS NULL OR substr(taken_at, 1, length(?2)) <= ?2)",
                                  ARGS(TEXT(filter->taken_from), TEXT(filter->taken_to)), error),
                     error);
}

static stipple_status by_lack_of_labels(struct narrowing *step, const stipple_filter *filter,
                                        stipple_error *error)
{
    (void)filter;
    return take_rows(
        step,
        store_select(step->store,
                     "SELECT id, image_id FROM files WHERE image_id NOT IN (SELECT image_id FROM photo_labels"
                     " WHERE NOT " SQL_IS_KEYWORD ")",
                     NO_ARGS, error),
        error);
}

static stipple_status by_nothing(struct narrowing *step, const stipple_filter *filter, stipple_error *error)
{
    (void)filter;
    return take_rows(step, store_select(step->store, "SELECT id, image_id FROM files", NO_ARGS, error),
                     error);
}

static stipple_status narrow(struct store *store, struct selection *selection, const stipple_filter *filter,
                             stipple_status condition(struct narrowing *, const stipple_filter *,
                                                      stipple_error *),
                             stipple_error *error)
{
    struct narrowing step = {.store = store, .earlier = selection};
    const stipple_status status = condition(&step, filter, error);
    selection_release(selection);
    *selection = step.narrowed;
    id_list_sort(&selection->files);
    id_list_sort(&selection->images);
    return status;
}

stipple_status selection_make(struct store *store, const stipple_filter *filter, struct selection *selection,
                              stipple_error *error)
{
    *selection = (struct selection){.is_everything = true};
    if (filter && filter->image_ids)
        TRY(narrow(store, selection, filter, by_images, error));
    if (filter && filter->paths)
        TRY(narrow(store, selection, filter, by_paths, error));
    if (filter && filter->label)
        TRY(narrow(store, selection, filter, by_label, error));
    if (filter && (filter->taken_from || filter->taken_to))
        TRY(narrow(store, selection, filter, by_date, error));
    if (filter && filter->unlabelled)
        TRY(narrow(store, selection, filter, by_lack_of_labels, error));
    if (filter && filter->where)
        TRY(narrow(store, selection, filter, by_condition, error));
    return STIPPLE_OK;
}

stipple_status selection_list_everything(struct store *store, struct selection *selection,
                                         stipple_error *error)
{
    return selection->is_everything ? narrow(store, selection, NULL, by_nothing, error) : STIPPLE_OK;
}

void selection_release(struct selection *selection)
{
    id_list_release(&selection->files);
    id_list_release(&selection->images);
}

stipple_status store_resolve_path(struct store *store, const char *path, char **text, stipple_error *error)
{
    if (path[0] == '\0')
        return FAIL(error, STIPPLE_INVALID, "a path cannot be empty");
    /* A catalogued path stands as it is, even if a link has since taken the place of its folder. */
    enum {
        IS_ROW = 1,
        IS_FOLDER
    };
    int64_t found = 0;
    TRY(store_integer(store,
                      "SELECT 1 FROM files WHERE path = ?1 UNION ALL"
                      " SELECT 2 FROM folders WHERE " SQL_WITHIN("path", "rtrim(?1, '/')"),
                      ARGS(TEXT(path)), &found, error));
    if (found) {
        size_t size = strlen(path);
        while (found == IS_FOLDER && size > 1 && path[size - 1] == '/')
            size--;
        *text = strndup(path, size);
    } else {
        char *absolute = path_absolute(path);
        *text = absolute ? text_from_path(absolute) : NULL;
        free(absolute);
    }
    return *text ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

static stipple_status append(struct buffer *condition, const char *text, stipple_error *error)
{
    return buffer_append(condition, text, strlen(text), error);
}

stipple_status condition_for_images_and_later(const struct id_list *images, int64_t last_image_id,
                                              struct buffer *condition, stipple_error *error)
{
    char later[64];
    snprintf(later, sizeof later, "image_id > %" PRId64 " OR ", last_image_id);
    TRY(append(condition, later, error));
    TRY(append(condition, "image_id IN (SELECT value FROM json_each('[", error));
    for (size_t i = 0; i < images->count; i++) {
        char number[32];
        snprintf(number, sizeof number, "%s%" PRId64, i ? "," : "", images->items[i]);
        TRY(append(condition, number, error));
    }
    return buffer_append(condition, "]'))", sizeof "]'))", error);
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

/* Asks the catalogue's own connection, since a host can replace SQLite's functions there. */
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
