#include "status/check_sql.h"

#include "db/statement.h"

#include <string.h>

enum {
    THUMBNAILS_A_READ = 128
};

/* Each row is a fault, in words. */
static const char *const inspections[] = {
    "SELECT replace(replace(integrity_check, '*** in database main ***' || char(10), ''), char(10), '; ')"
    " FROM pragma_integrity_check",
    "SELECT count(*) || ' rows of ' || \"table\" || ' refer to a row of ' || parent || ' that is gone'"
    " FROM pragma_foreign_key_check GROUP BY \"table\", parent",
    "SELECT count(*) || ' ' || kind || ' vectors have the wrong size' FROM vectors JOIN descriptor_kinds ON "
    "id = kind_id"
    " WHERE typeof(vector) <> 'blob' OR length(vector) <> \"length\" * iif(type = 'int8', 1, 4) GROUP BY "
    "kind",
    "SELECT count(*) || ' images have no ' || kind || ' descriptor; a scan that asks for it makes them again'"
    " FROM descriptor_kinds AS k, thumbnails AS t"
    " WHERE kind IN ('sdpf2', 'sdpf')"
    " AND NOT EXISTS (SELECT 1 FROM vectors WHERE kind_id = k.id AND image_id = t.image_id) GROUP BY kind",
    "SELECT count(*) || ' images have no thumbnail' FROM images"
    " WHERE format IS NOT NULL AND id NOT IN (SELECT image_id FROM thumbnails) GROUP BY NULL",
};

stipple_status store_check(struct store *store, stipple_fault_visitor *visit, void *context,
                           stipple_error *error)
{
    for (size_t i = 0; i < COUNT_OF(inspections); i++) {
        struct rows rows = store_select(store, inspections[i], NO_ARGS, error);
        while (rows_next(&rows)) {
            const char *fault = rows_text(&rows, 0);
            if (fault && strcmp(fault, "ok") != 0)
                visit(context, fault);
        }
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}

stipple_status store_visit_thumbnails(struct store *store, thumbnail_visitor *visit, void *context,
                                      stipple_error *error)
{
    /* A few at a time, so that writers get their turn. */
    for (int64_t next = INT64_MIN, count = THUMBNAILS_A_READ; count == THUMBNAILS_A_READ;) {
        struct rows rows =
            store_select(store, "SELECT image_id, jpeg FROM thumbnails WHERE image_id > ? ORDER BY 1 LIMIT ?",
                         ARGS(INTEGER(next), INTEGER(THUMBNAILS_A_READ)), error);
        for (count = 0; rows_next(&rows); count++) {
            size_t size;
            const uint8_t *jpeg = rows_blob(&rows, 1, &size);
            next = rows_integer(&rows, 0);
            rows.status = visit(context, next, jpeg, size, error);
        }
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}
