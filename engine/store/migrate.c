#include "store/migrate.h"

#include "embedded.h"
#include "store/statement.h"

#include <stdio.h>

#define APPLICATION_ID 0x53545050 /* "STPP" */

extern const struct embedded_file schema_files[];

static int64_t present_version(void)
{
    int64_t count = 0;
    while (schema_files[count].name)
        count++;
    return count;
}

/* sqlite3's .dump leaves out the marks in the header, so a view repeats the version. */
static stipple_status read_dumped_marks(struct store *store, int64_t *application, int64_t *version,
                                        stipple_error *error)
{
    int64_t has_view = 0;
    TRY(store_integer(store, "SELECT 1 FROM main.sqlite_schema WHERE name = 'stipple_format'", NO_ARGS,
                      &has_view, error));
    if (!has_view)
        return STIPPLE_OK;
    *application = APPLICATION_ID;
    return store_integer(store, "SELECT * FROM main.stipple_format", NO_ARGS, version, error);
}

/* Gives 0 for a database with nothing in it. */
static stipple_status read_version(struct store *store, int64_t *version, stipple_error *error)
{
    int64_t application, changes = 0;
    TRY(store_begin_read(store, error));
    stipple_status status = store_integer(store, "PRAGMA application_id", NO_ARGS, &application, error);
    if (status == STIPPLE_OK)
        status = store_integer(store, "PRAGMA user_version", NO_ARGS, version, error);
    if (status == STIPPLE_OK && application == 0)
        status = store_integer(store, "PRAGMA schema_version", NO_ARGS, &changes, error);
    if (status == STIPPLE_OK && changes != 0)
        status = read_dumped_marks(store, &application, version, error);
    TRY(store_end(store, status, error));

    const bool is_empty = application == 0 && *version == 0 && changes == 0;
    if (!is_empty && (application != APPLICATION_ID || *version <= 0))
        return FAIL(error, STIPPLE_UNSUPPORTED, "%s: this SQLite database is not a stipple catalogue",
                    store_path(store));
    if (*version > present_version())
        return FAIL(error, STIPPLE_UNSUPPORTED, "%s: a newer stipple made this catalogue; upgrade to open it",
                    store_path(store));
    return STIPPLE_OK;
}

static stipple_status refuse_empty(const struct store *store, stipple_error *error)
{
    return FAIL(error, STIPPLE_NOT_FOUND, "%s: not a catalogue yet; %s", store_path(store),
                store->is_borrowed ? "open one as the main database"
                                   : "make one with `stipple index FOLDER`");
}

stipple_status migrate_verify(struct store *store, stipple_error *error)
{
    int64_t version = 0;
    TRY(read_version(store, &version, error));
    if (version == 0)
        return refuse_empty(store, error);
    if (version < present_version())
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "%s: an older stipple made this catalogue; run `stipple status` to upgrade it",
                    store_path(store));
    return STIPPLE_OK;
}

static stipple_status apply_schema_files(struct store *store, stipple_error *error)
{
    /* Read again under the write lock, since another program may have just done the same. */
    int64_t version = 0;
    TRY(read_version(store, &version, error));
    for (; schema_files[version].name; version++)
        TRY(store_script(store, (const char *)schema_files[version].bytes, error));

    char marks[192];
    snprintf(marks, sizeof marks,
             "PRAGMA application_id = %d; PRAGMA user_version = %d;"
             "DROP VIEW IF EXISTS stipple_format; CREATE VIEW stipple_format AS SELECT %d AS version",
             APPLICATION_ID, (int)version, (int)version);
    return store_script(store, marks, error);
}

stipple_status migrate_apply(struct store *store, bool may_create, stipple_error *error)
{
    int64_t version = 0;
    TRY(read_version(store, &version, error));
    if (version == present_version())
        return STIPPLE_OK;
    if (version == 0 && !may_create)
        return refuse_empty(store, error);

    /* Pages that hold several thumbnails waste little. It has no effect on a file that has tables. */
    TRY(store_script(store, "PRAGMA page_size = 16384", error));
    TRY(store_begin(store, error));
    return store_end(store, apply_schema_files(store, error), error);
}
