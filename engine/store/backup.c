#include "store/backup.h"

#include "store/statement.h"

static stipple_status check_pages(struct store *store, stipple_error *error)
{
    int64_t is_sound = 0;
    TRY(store_integer(store, "SELECT quick_check = 'ok' FROM pragma_quick_check", NO_ARGS, &is_sound, error));
    return is_sound ? STIPPLE_OK : store_fail_damaged(store, error);
}

static stipple_status copy_pages(struct store *store, const char *path, const char *name,
                                 stipple_error *error)
{
    sqlite3 *copy;
    int result = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE, NULL);
    sqlite3_backup *backup =
        result == SQLITE_OK ? sqlite3_backup_init(copy, "main", store->connection, "main") : NULL;
    if (backup) {
        result = sqlite3_backup_step(backup, -1);
        sqlite3_backup_finish(backup);
    } else {
        result = sqlite3_errcode(copy);
    }
    sqlite3_close_v2(copy);
    if (result == SQLITE_DONE)
        return STIPPLE_OK;
    if (result == SQLITE_NOMEM)
        return FAIL_NO_MEMORY(error);
    return FAIL(error, result == SQLITE_BUSY ? STIPPLE_BUSY : STIPPLE_IO,
                "%s: the copy failed (%s); check that disk and its free space", name, sqlite3_errstr(result));
}

stipple_status store_copy_to(struct store *store, const char *path, const char *name, stipple_error *error)
{
    TRY(check_pages(store, error));
    return copy_pages(store, path, name, error);
}
