/* Opening and closing a catalogue, and telling its own files from others. */
#include "db/catalogue.h"

#include "base/text.h"
#include "db/statement.h"
#include "db/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static stipple_status open_connection(struct store *store, const char *path, stipple_access access,
                                      stipple_error *error)
{
    /* "./" keeps SQLite from taking a name for a URI or for ":memory:". */
    char *literal = sqlite3_mprintf("%s%s", path[0] == '/' ? "" : "./", path);
    if (!literal)
        return FAIL_NO_MEMORY(error);
    /* Readers too ask to write, as undoing a killed writer needs it. SQLite settles for less if it must. */
    const int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (access == STIPPLE_CREATE ? SQLITE_OPEN_CREATE : 0);
    const int result = sqlite3_open_v2(literal, &store->connection, flags, NULL);
    sqlite3_free(literal);
    if (result == SQLITE_OK)
        return STIPPLE_OK;
    if (result == SQLITE_NOMEM)
        return FAIL_NO_MEMORY(error);

    const int cause = sqlite3_system_errno(store->connection);
    if (access != STIPPLE_CREATE && cause == ENOENT)
        return FAIL_WITH(error, STIPPLE_NOT_FOUND, STIPPLE_REMEDY_CREATE, "%s: no such catalogue", path);
    return FAIL(error, STIPPLE_IO, "%s: cannot open the catalogue: %s", path,
                cause == ENOENT ? "its folder is missing or cannot be written" : strerror(cause));
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static void configure(struct store *store)
{
    store_handle_locks(store);
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    /* Otherwise a misspelt "column" in a user's condition is text, and can match every photo. */
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
}

static void forget_statements(struct store *store)
{
    for (size_t i = 0; i < STORE_CACHED_STATEMENTS; i++)
        sqlite3_finalize(store->cache[i].statement);
    memset(store->cache, 0, sizeof store->cache);
}

/* For an older catalogue that cannot be written. */
static stipple_status read_upgraded_copy(struct store *store, stipple_error *error)
{
    if (!(store->copied_from = strdup(store_path(store))))
        return FAIL_NO_MEMORY(error);
    sqlite3 *copy;
    TRY(migrate_copy(store, &copy, error));
    forget_statements(store);
    sqlite3_close_v2(store->connection);
    store->connection = copy;
    configure(store);
    return STIPPLE_OK;
}

/*
 * Migrates an older catalogue, and refuses a foreign or newer file untouched. `store` starts zeroed but for
 * its notice, and must not move. Close it even on failure.
 */
static stipple_status store_open(struct store *store, const char *path, stipple_access access,
                                 stipple_error *error)
{
    store->is_new = is_absent(path);
    TRY(open_connection(store, path, access, error));
    journal_set_aside_if_stale(store->connection);
    configure(store);
    bool is_older = false;
    const stipple_status status = migrate_apply(store, access == STIPPLE_CREATE, &is_older, error);
    if (status == STIPPLE_IO && is_older)
        return read_upgraded_copy(store, error);
    TRY(status);
    return store_script(store,
                        access == STIPPLE_READ ? "PRAGMA query_only = ON"
                                               : SQL_DURABLE
                            "; PRAGMA secure_delete = FAST; " SQL_USUAL_CACHE,
                        error);
}

/* Reads through another's connection. Keeps no statement between calls, so its owner can always close it. */
static stipple_status store_borrow(struct store *store, sqlite3 *connection, stipple_error *error)
{
    *store = (struct store){.connection = connection, .is_borrowed = true};
    return migrate_verify(store, error);
}

void store_close(struct store *store)
{
    forget_statements(store);
    if (!store->is_borrowed)
        sqlite3_close_v2(store->connection);
    free(store->copied_from);
    *store = (struct store){0};
}

/* Deletes the file if opening it made it, and nothing has been put into it since. */
static void store_remove_if_unused(struct store *store)
{
    /* Under the write lock, so that another program has either written already, or fails when it tries. */
    if (!store->is_new || store_begin(store, NULL) != STIPPLE_OK)
        return;
    int64_t is_used = 0;
    const stipple_status status = store_integer(
        store, "SELECT 1 FROM images UNION ALL SELECT 1 FROM roots UNION ALL SELECT 1 FROM backgrounds",
        NO_ARGS, &is_used, NULL);
    if (status == STIPPLE_OK && !is_used)
        unlink(store_path(store));
    store_end(store, status, NULL);
}

const char *store_path(const struct store *store)
{
    const char *path =
        store->copied_from ? store->copied_from : sqlite3_db_filename(store->connection, "main");
    return path && path[0] ? path : "the database in memory";
}

struct own_files store_own_files(const struct store *store)
{
    struct stat status = {0};
    const bool exists = stat(store_path(store), &status) == 0;
    return (struct own_files){store_path(store), exists, status.st_dev, status.st_ino};
}

enum own_file own_files_match(struct own_files own, const char *path, const struct stat *found)
{
    static const char *const suffixes[] = {STORE_JOURNAL_SUFFIXES};
    struct stat status;
    if (!found && stat(path, &status) == 0)
        found = &status;
    if (own.exists && found && found->st_dev == own.device && found->st_ino == own.inode)
        return OWN_DATABASE;
    const size_t size = strlen(own.path);
    if (strncmp(path, own.path, size) != 0)
        return NOT_OWN_FILE;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (strcmp(path + size, suffixes[i]) == 0)
            return OWN_JOURNAL;
    return NOT_OWN_FILE;
}

stipple_status store_schema_version(struct store *store, int64_t *version, stipple_error *error)
{
    return store_integer(store, "PRAGMA schema_version", NO_ARGS, version, error);
}

const char *stipple_version(void)
{
    return STIPPLE_VERSION;
}

static stipple_status keep_if_opened(stipple_catalogue **catalogue, stipple_status status)
{
    if (status != STIPPLE_OK) {
        stipple_catalogue_close(*catalogue);
        *catalogue = NULL;
    }
    return status;
}

stipple_status stipple_catalogue_open_with_notice(const char *path, stipple_access access,
                                                  stipple_lock_notice *notice, void *context,
                                                  stipple_catalogue **catalogue, stipple_error *error)
{
    *catalogue = calloc(1, sizeof **catalogue);
    if (!*catalogue)
        return FAIL_NO_MEMORY(error);
    (*catalogue)->store.wait = (struct lock_wait){.notify = notice, .context = context};
    return keep_if_opened(catalogue, store_open(&(*catalogue)->store, path, access, error));
}

stipple_status stipple_catalogue_open(const char *path, stipple_access access, stipple_catalogue **catalogue,
                                      stipple_error *error)
{
    return stipple_catalogue_open_with_notice(path, access, NULL, NULL, catalogue, error);
}

stipple_status catalogue_borrow(sqlite3 *connection, stipple_catalogue **catalogue, stipple_error *error)
{
    *catalogue = calloc(1, sizeof **catalogue);
    if (!*catalogue)
        return FAIL_NO_MEMORY(error);
    return keep_if_opened(catalogue, store_borrow(&(*catalogue)->store, connection, error));
}

void stipple_catalogue_close(stipple_catalogue *catalogue)
{
    if (!catalogue)
        return;
    catalogue_cache_release(&catalogue->search_cache);
    catalogue_cache_release(&catalogue->registry);
    store_close(&catalogue->store);
    free(catalogue);
}

void stipple_catalogue_abandon(stipple_catalogue *catalogue)
{
    if (catalogue)
        store_remove_if_unused(&catalogue->store);
    stipple_catalogue_close(catalogue);
}

const char *stipple_catalogue_path(const stipple_catalogue *catalogue)
{
    return store_path(&catalogue->store);
}

stipple_status stipple_catalogue_schema_version(stipple_catalogue *catalogue, int64_t *version,
                                                stipple_error *error)
{
    return store_schema_version(&catalogue->store, version, error);
}

void stipple_catalogue_set_waiting(stipple_catalogue *catalogue, bool waits_for_writers)
{
    catalogue->store.wait.policy = waits_for_writers ? WAIT_FULLY : WAIT_NEVER;
}

void stipple_catalogue_set_threads(stipple_catalogue *catalogue, unsigned threads)
{
    catalogue->work.threads = threads;
}

void stipple_catalogue_set_progress(stipple_catalogue *catalogue, stipple_progress *progress, void *context)
{
    catalogue->work.progress = progress;
    catalogue->work.progress_context = context;
}

stipple_status stipple_catalogue_begin(stipple_catalogue *catalogue, stipple_error *error)
{
    return store_begin(&catalogue->store, error);
}

stipple_status stipple_catalogue_end(stipple_catalogue *catalogue, stipple_status status,
                                     stipple_error *error)
{
    return store_end(&catalogue->store, status, error);
}

bool stipple_catalogue_holds_lock(const stipple_catalogue *catalogue)
{
    return store_holds_lock(&catalogue->store);
}

char *stipple_path_text(const char *path)
{
    return text_from_path(path);
}

char *stipple_path_bytes(const char *text)
{
    char *path = strdup(text);
    if (path)
        text_to_path(path);
    return path;
}
