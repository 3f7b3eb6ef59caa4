/* Recognises the format of a catalogue, and applies the migrations of schema/ to it. */
#include "db/store.h"

#include "db/statement.h"
#include "embedded.h"

#include <stdio.h>
#include <string.h>

#define APPLICATION_ID 0x53545050 /* "STPP" */

extern const struct embedded_file schema_files[];

static int64_t present_version(void)
{
    int64_t count = 0;
    while (schema_files[count].name)
        count++;
    return count;
}

/* sqlite3's .dump leaves out the application id and version in the header, so a view repeats the version. */
static stipple_status read_dumped_version(struct store *store, int64_t *application, int64_t *version,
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
        status = read_dumped_version(store, &application, version, error);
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
    return FAIL_WITH(error, STIPPLE_NOT_FOUND,
                     store->is_borrowed ? STIPPLE_REMEDY_NONE : STIPPLE_REMEDY_CREATE,
                     "%s: not a catalogue yet; %s", store_path(store),
                     store->is_borrowed ? "open one as the main database" : "index a folder to make one");
}

stipple_status migrate_verify(struct store *store, stipple_error *error)
{
    int64_t version = 0;
    TRY(read_version(store, &version, error));
    return version == 0 ? refuse_empty(store, error) : STIPPLE_OK;
}

static stipple_status apply_schema_files(struct store *store, stipple_error *error)
{
    /* Read again under the write lock, since another program may have just done the same. */
    int64_t version = 0;
    TRY(read_version(store, &version, error));
    for (; schema_files[version].name; version++)
        TRY(store_script(store, (const char *)schema_files[version].bytes, error));

    char pragmas[192];
    snprintf(pragmas, sizeof pragmas,
             "PRAGMA application_id = %d; PRAGMA user_version = %d;"
             "DROP VIEW IF EXISTS stipple_format; CREATE VIEW stipple_format AS SELECT %d AS version",
             APPLICATION_ID, (int)version, (int)version);
    return store_script(store, pragmas, error);
}

static stipple_status upgrade(struct store *store, stipple_error *error)
{
    /* Pages that hold several thumbnails waste little. It has no effect on a file that has tables. */
    TRY(store_script(store, "PRAGMA page_size = 16384; " SQL_DURABLE, error));
    TRY(store_begin(store, error));
    /* A migration may edit the text of the schema, which spares copying a large table. */
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL);
    const stipple_status status = store_end(store, apply_schema_files(store, error), error);
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    return status;
}

stipple_status migrate_apply(struct store *store, bool may_create, bool *is_older, stipple_error *error)
{
    int64_t version = 0;
    TRY(read_version(store, &version, error));
    if (version == present_version())
        return STIPPLE_OK;
    if (version == 0 && !may_create)
        return refuse_empty(store, error);
    *is_older = version > 0;
    return upgrade(store, error);
}

stipple_status migrate_is_older(struct store *store, bool *is_older, stipple_error *error)
{
    int64_t version = 0;
    TRY(read_version(store, &version, error));
    *is_older = version > 0 && version < present_version();
    return STIPPLE_OK;
}

static stipple_status copy_and_upgrade(struct store *store, struct store *copy, stipple_error *error)
{
    /* An empty name gives a file that SQLite deletes when it is closed. */
    if (sqlite3_open_v2("", &copy->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK)
        return FAIL_NO_MEMORY(error);
    sqlite3_db_config(copy->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_backup *backup = sqlite3_backup_init(copy->connection, "main", store->connection, "main");
    if (backup)
        sqlite3_backup_step(backup, -1);
    if (!backup || sqlite3_backup_finish(backup) != SQLITE_OK)
        return store_fail(copy, error);
    TRY(upgrade(copy, error));
    return store_script(copy, "PRAGMA query_only = ON", error);
}

stipple_status migrate_copy(struct store *store, sqlite3 **connection, stipple_error *error)
{
    struct store copy = {.copied_from = strdup(store_path(store))};
    const stipple_status status =
        copy.copied_from ? copy_and_upgrade(store, &copy, error) : FAIL_NO_MEMORY(error);
    *connection = status == STIPPLE_OK ? copy.connection : NULL;
    copy.is_borrowed = status == STIPPLE_OK; /* so that it stays open */
    store_close(&copy);
    return status;
}
