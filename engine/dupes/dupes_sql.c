#include "dupes/dupes_sql.h"

#include "db/statement.h"

#include <stipple/describe.h>

#include <string.h>

enum {
    IMAGES_A_SLICE = 8192
};

#define IS_ON_A_DISK "f.state <> 'missing' AND f.origin = 'file'"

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
    static const char sql[] =
        "SELECT v.image_id, v.vector, i.width, i.height, min(f.bytes),"
        " strftime('%s', substr(min(taken_at), 1, 19))"
        " FROM vectors AS v CROSS JOIN images AS i ON i.id = v.image_id"
        " CROSS JOIN files AS f USING (image_id)"
        " WHERE kind_id = (SELECT id FROM descriptor_kinds WHERE kind = '" STIPPLE_DEFAULT_KIND "')"
        " AND v.image_id > ? AND " IS_ON_A_DISK " GROUP BY 1 ORDER BY 1 LIMIT ?";
    int64_t last = 0;
    for (size_t count = IMAGES_A_SLICE; count == IMAGES_A_SLICE;) {
        struct rows rows = store_select(store, sql, ARGS(INTEGER(last), INTEGER(IMAGES_A_SLICE)), error);
        for (count = 0; rows_next(&rows); count++) {
            size_t size;
            const int8_t *vector = rows_blob(&rows, 1, &size);
            const struct image_facts facts = {
                .id = rows_integer(&rows, 0),
                .pixels = (uint64_t)rows_integer(&rows, 2) * (uint64_t)rows_integer(&rows, 3),
                .bytes = (uint64_t)rows_integer(&rows, 4),
                .taken = rows_integer(&rows, 5),
            };
            last = facts.id;
            if (vector && size >= length)
                rows.status = visit(context, &facts, vector, error);
        }
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}

stipple_status store_visit_copies(struct store *store, int64_t image_id, copy_visitor *visit, void *context,
                                  stipple_error *error)
{
    struct rows rows =
        store_select(store,
                     "SELECT f.id, f.path, width, height, bytes, modified, keeper_id, format IS 'raw',"
                     " instr(substr(f.path, length(" STEM ") + 1), '/') = 0 AND EXISTS ("
                     "  SELECT 1 FROM files AS other CROSS JOIN images AS raw ON raw.id = other.image_id"
                     "  WHERE other.path > " STEM " AND other.path < " STEM " || '~' AND raw.format = 'raw'),"
                     " file_id NOT NULL AND keeper_id IS NULL, hash"
                     " FROM files AS f JOIN images AS i ON i.id = image_id LEFT JOIN copy_choices ON file_id "
                     "= f.id WHERE image_id = ? AND " IS_ON_A_DISK,
                     ARGS(INTEGER(image_id)), error);
    while (rows_next(&rows)) {
        size_t hash_size;
        const uint8_t *hash = rows_blob(&rows, 10, &hash_size);
        const struct copy_row row = {
            .file_id = rows_integer(&rows, 0),
            .path = rows_text(&rows, 1),
            .width = (uint32_t)rows_integer(&rows, 2),
            .height = (uint32_t)rows_integer(&rows, 3),
            .bytes = (uint64_t)rows_integer(&rows, 4),
            .modified = rows_integer(&rows, 5),
            .keeper_id = rows_integer(&rows, 6),
            .is_taken_out = rows_integer(&rows, 9) != 0,
            .hash = hash_size == CODEC_HASH_SIZE ? hash : NULL,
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

stipple_status store_put_choice(struct store *store, int64_t file_id, int64_t keeper_id, stipple_error *error)
{
    /* What was given up for a file is not given up for whatever replaces it. */
    if (keeper_id != file_id)
        TRY(store_run(store, "DELETE FROM copy_choices WHERE keeper_id = ?", ARGS(INTEGER(file_id)), error));
    return store_run(store, "REPLACE INTO copy_choices SELECT id, nullif(?2, 0) FROM files WHERE id = ?1",
                     ARGS(INTEGER(file_id), INTEGER(keeper_id)), error);
}

stipple_status store_is_ruled_out(struct store *store, int64_t spare_id, int64_t keeper_id, bool is_given_up,
                                  bool *is_ruled_out, stipple_error *error)
{
    static const char sql[] =
        "SELECT EXISTS (SELECT 1 FROM copy_choices WHERE file_id = ?1 AND coalesce(keeper_id, ?1) = ?1)"
        " OR (?3 AND NOT EXISTS (SELECT 1 FROM copy_choices WHERE file_id = ?1 AND keeper_id = ?2))"
        " OR EXISTS (SELECT 1 FROM not_copies AS a JOIN not_copies AS b USING (decision)"
        " WHERE a.image_id = (SELECT image_id FROM files WHERE id = ?1)"
        " AND b.image_id = (SELECT image_id FROM files WHERE id = ?2) AND a.image_id <> b.image_id)";
    int64_t found = 0;
    const stipple_status status = store_integer(
        store, sql, ARGS(INTEGER(spare_id), INTEGER(keeper_id), INTEGER(is_given_up)), &found, error);
    *is_ruled_out = found != 0;
    return status;
}

stipple_status store_drop_decisions(struct store *store, int64_t image_id, stipple_error *error)
{
    TRY(store_run(store,
                  "WITH its_files AS (SELECT id FROM files WHERE image_id = ?)"
                  " DELETE FROM copy_choices WHERE file_id IN its_files OR keeper_id IN its_files",
                  ARGS(INTEGER(image_id)), error));
    return store_run(store, "DELETE FROM not_copies WHERE image_id = ?", ARGS(INTEGER(image_id)), error);
}

stipple_status store_list_decisions(struct store *store, stipple_decision_visitor *visit, void *context,
                                    stipple_error *error)
{
    static const char *const kinds[] = {"not copies", "taken out", "chosen"};
    struct rows rows = store_select(
        store,
        "SELECT 0, decision, 0, path FROM not_copies JOIN files USING (image_id)"
        " WHERE decision IN (SELECT decision FROM not_copies GROUP BY 1 HAVING count(*) > 1)"
        " UNION ALL SELECT 1 + (keeper_id NOT NULL), coalesce(keeper_id, id), keeper_id <> id, path"
        " FROM copy_choices JOIN files ON id = file_id"
        " WHERE keeper_id IS NULL OR keeper_id IN (SELECT file_id FROM copy_choices) ORDER BY 1, 2, 3, 4",
        NO_ARGS, error);
    struct text_list paths = {0};
    for (int64_t kind = 0, decision = 0, has_row = true; has_row;) {
        has_row = rows_next(&rows);
        if (paths.count > 0 && rows.status == STIPPLE_OK &&
            (!has_row || rows_integer(&rows, 0) != kind || rows_integer(&rows, 1) != decision)) {
            rows.status = visit(context, kinds[kind], (const char *const *)paths.items, paths.count, error);
            text_list_release(&paths);
        }
        if (has_row && rows.status == STIPPLE_OK) {
            kind = rows_integer(&rows, 0);
            decision = rows_integer(&rows, 1);
            rows.status = text_list_add(&paths, rows_text(&rows, 3), strlen(rows_text(&rows, 3)), error);
        }
    }
    text_list_release(&paths);
    return rows_finish(&rows);
}

stipple_status store_list_labels_of(struct store *store, int64_t file_id, struct text_list *labels,
                                    stipple_error *error)
{
    struct rows rows =
        store_select(store, "SELECT DISTINCT label FROM photo_labels WHERE file_id = ? ORDER BY 1",
                     ARGS(INTEGER(file_id)), error);
    while (rows_next(&rows))
        rows.status = text_list_add(labels, rows_text(&rows, 0), strlen(rows_text(&rows, 0)), error);
    return rows_finish(&rows);
}

stipple_status store_put_groups(struct store *store, const stipple_dupes *dupes, stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM grouped_files", NO_ARGS, error));
    for (const stipple_group *group = dupes->groups; group < dupes->groups + dupes->count; group++)
        for (const stipple_copy *copy = group->copies; copy < group->copies + group->count; copy++) {
            char text[STIPPLE_DIFFERENCES_SIZE];
            const bool is_spare = copy->role == STIPPLE_SPARE_EXACT || copy->role == STIPPLE_SPARE_EDITED;
            TRY(store_run(
                store,
                "INSERT INTO grouped_files SELECT id, ?3, ?4, ?5, ?6 FROM files WHERE (id, image_id) = (?1, "
                "?2)",
                ARGS(INTEGER(copy->file_id), INTEGER(copy->image_id), INTEGER(group - dupes->groups + 1),
                     TEXT(stipple_role_name(copy->role)),
                     is_spare ? INTEGER(group->copies[copy->twin].file_id) : NULL_VALUE,
                     TEXT(copy->role == STIPPLE_KEEP ? group->why
                                                     : stipple_differences_text(copy->differences, text))),
                error));
        }
    return STIPPLE_OK;
}
