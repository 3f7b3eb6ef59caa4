#include "camera/captures_sql.h"

#include "db/statement.h"

stipple_status store_add_capture(struct store *store, const char *label, int64_t *capture_id,
                                 stipple_error *error)
{
    /* Merged and imported images bring capture ids that have no row here. */
    TRY(store_run(store,
                  "INSERT INTO captures VALUES (1 + max((SELECT coalesce(max(capture_id), 0) FROM images),"
                  " (SELECT coalesce(max(id), 0) FROM captures)), ?, " SQL_NOW ")",
                  ARGS(TEXT(label)), error));
    *capture_id = store_last_id(store);
    return STIPPLE_OK;
}

stipple_status store_has_captures(struct store *store, bool *has_captures, stipple_error *error)
{
    int64_t newest = 0;
    TRY(store_integer(store, "SELECT max(id) FROM captures", NO_ARGS, &newest, error));
    *has_captures = newest != 0;
    return STIPPLE_OK;
}

stipple_status store_image_has_file(struct store *store, int64_t image_id, bool *has_file,
                                    stipple_error *error)
{
    int64_t found = 0;
    TRY(store_integer(store, "SELECT 1 FROM files WHERE image_id = ?", ARGS(INTEGER(image_id)), &found,
                      error));
    *has_file = found != 0;
    return STIPPLE_OK;
}
