#include "store/dupes.h"

#include "store/statement.h"

#include <stipple/describe.h>

#define IS_ON_A_DISK "f.state <> 'missing' AND f.folder_id IS NOT (SELECT id FROM folders WHERE path = '')"

/* A path up to and with its last dot. */
#define STEM "rtrim(f.path, replace(f.path, '.', ''))"

stipple_status store_list_shared_images(struct store *store, struct id_list *ids, stipple_error *error)
{
    return store_ids(store, "SELECT image_id FROM files GROUP BY 1 HAVING count(*) > 1 ORDER BY 1", NO_ARGS,
                     ids, error);
}

stipple_status store_visit_described(struct store *store, size_t length, described_visitor *visit,
                                     void *context, stipple_error *error)
{
    struct rows rows = store_select(
        store,
        "SELECT v.image_id, v.vector, i.width, i.height, min(f.bytes), strftime('%s', substr(min(taken_at), "
        "1, 19))"
        " FROM vectors AS v CROSS JOIN images AS i ON i.id = v.image_id CROSS JOIN files AS f USING "
        "(image_id)"
        " WHERE kind_id = (SELECT id FROM descriptor_kinds WHERE kind = '" STIPPLE_DEFAULT_KIND "')"
        " AND " IS_ON_A_DISK " GROUP BY 1 ORDER BY 1",
        NO_ARGS, error);
    while (rows_next(&rows)) {
        size_t size;
        const int8_t *vector = rows_blob(&rows, 1, &size);
        const struct image_facts facts = {
            .id = rows_integer(&rows, 0),
            .pixels = (uint64_t)rows_integer(&rows, 2) * (uint64_t)rows_integer(&rows, 3),
            .bytes = (uint64_t)rows_integer(&rows, 4),
            .taken = rows_integer(&rows, 5),
        };
        if (vector && size >= length)
            rows.status = visit(context, &facts, vector, error);
    }
    return rows_finish(&rows);
}

stipple_status store_visit_copies(struct store *store, int64_t image_id, copy_visitor *visit, void *context,
                                  stipple_error *error)
{
    struct rows rows = store_select(
        store,
        "SELECT f.id, f.path, width, height, bytes, modified, camera IS NOT NULL, format IS 'raw',"
        " instr(substr(f.path, length(" STEM ") + 1), '/') = 0 AND EXISTS ("
        "  SELECT 1 FROM files AS other CROSS JOIN images AS raw ON raw.id = other.image_id"
        "  WHERE other.path > " STEM " AND other.path < " STEM " || '~' AND raw.format = 'raw')"
        " FROM files AS f JOIN images AS i ON i.id = image_id WHERE image_id = ? AND " IS_ON_A_DISK,
        ARGS(INTEGER(image_id)), error);
    while (rows_next(&rows)) {
        const struct copy_row row = {
            .file_id = rows_integer(&rows, 0),
            .path = rows_text(&rows, 1),
            .width = (uint32_t)rows_integer(&rows, 2),
            .height = (uint32_t)rows_integer(&rows, 3),
            .bytes = (uint64_t)rows_integer(&rows, 4),
            .modified = rows_integer(&rows, 5),
            .has_camera = rows_integer(&rows, 6) != 0,
            .is_raw = rows_integer(&rows, 7) != 0,
            .is_beside_raw = rows_integer(&rows, 8) != 0,
        };
        if (row.path)
            rows.status = visit(context, &row, error);
    }
    return rows_finish(&rows);
}

stipple_status store_visit_decisions(struct store *store, decision_visitor *visit, void *context,
                                     stipple_error *error)
{
    struct rows rows = store_select(store, "SELECT decision, image_id FROM not_copies", NO_ARGS, error);
    while (rows_next(&rows))
        rows.status = visit(context, rows_integer(&rows, 0), rows_integer(&rows, 1), error);
    return rows_finish(&rows);
}

stipple_status store_add_decision(struct store *store, const struct id_list *images, stipple_error *error)
{
    int64_t decision;
    TRY(store_integer(store, "SELECT coalesce(max(decision), 0) + 1 FROM not_copies", NO_ARGS, &decision,
                      error));
    for (size_t i = 0; i < images->count; i++) {
        TRY(store_run(store, "INSERT INTO not_copies SELECT ?, id FROM images WHERE id = ?",
                      ARGS(INTEGER(decision), INTEGER(images->items[i])), error));
        if (store_changes(store) == 0)
            return FAIL(error, STIPPLE_NOT_FOUND, "no image has the id %lld", (long long)images->items[i]);
    }
    return STIPPLE_OK;
}

stipple_status store_drop_decisions(struct store *store, int64_t image_id, stipple_error *error)
{
    return store_run(store, "DELETE FROM not_copies WHERE image_id = ?", ARGS(INTEGER(image_id)), error);
}
