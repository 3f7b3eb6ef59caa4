#include "store/backup.h"

stipple_status store_copy_to(struct store *store, const char *path, stipple_error *error)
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
    return FAIL(error, result == SQLITE_BUSY ? STIPPLE_BUSY : STIPPLE_IO, "the copy failed: %s",
                sqlite3_errstr(result));
}
