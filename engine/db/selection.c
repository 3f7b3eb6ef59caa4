#include "db/selection.h"

#include "base/file.h"
#include "base/text.h"
#include "db/files.h"
#include "db/label_rules.h"
#include "db/statement.h"

#include <ctype.h>
#include <string.h>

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
