/*
 * What becomes of each table in a merge. Images are matched by hash and files by path, and the other rows
 * follow through maps from the source's ids to the target's. Each source has its own connection, so there can
 * be any number of them.
 */
#include "exchange/exchange.h"

#include "db/files.h"
#include "db/images.h"
#include "descriptors/upgrade.h"

#include <string.h>

enum {
    ROWS_BETWEEN_REPORTS = 1024,
    MOST_COLUMNS = 20
};

/* A row that was selected, as the values for another statement. */
struct transfer_row {
    struct argument values[MOST_COLUMNS];
    size_t count;
};

static struct arguments transfer_arguments(const struct transfer_row *row)
{
    return (struct arguments){row->values, row->count};
}

static struct argument read_value(const struct rows *rows, int column)
{
    size_t size;
    const void *bytes;
    switch (sqlite3_column_type(rows->statement, column)) {
    case SQLITE_INTEGER:
        return INTEGER(rows_integer(rows, column));
    case SQLITE_FLOAT:
        return REAL(rows_real(rows, column));
    case SQLITE_TEXT:
        return TEXT(rows_text(rows, column));
    case SQLITE_BLOB:
        bytes = rows_blob(rows, column, &size);
        return BLOB(bytes ? bytes : "", size);
    default:
        return NULL_VALUE;
    }
}

/* Borrows the present row. */
static void transfer_read(const struct rows *rows, struct transfer_row *row)
{
    *row =
        (struct transfer_row){.count = size_min((size_t)sqlite3_column_count(rows->statement), MOST_COLUMNS)};
    for (size_t i = 0; i < row->count; i++)
        row->values[i] = read_value(rows, (int)i);
}

stipple_status transfer_all(struct store *from, struct store *to, const struct transfer *transfers,
                            size_t count, struct arguments arguments, stipple_error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct rows rows = store_select(from, transfers[i].select, arguments, error);
        while (rows_next(&rows)) {
            struct transfer_row row;
            transfer_read(&rows, &row);
            rows.status = store_run(to, transfers[i].insert, transfer_arguments(&row), error);
        }
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}

/* What a source's ids are in the target. */
struct id_map {
    struct id_list from; /* in rising order */
    struct id_list to;
};

/* The merging of one source. */
struct merging {
    struct merge *merge;
    struct store *target;
    struct store *source;
    struct id_map captures;
    struct id_map images;
    struct id_map files;
    const struct dependent *table; /* whose rows are being merged */
    struct stored_kind kind;       /* the target's, whose vectors are being merged */
};

static void map_release(struct id_map *map)
{
    id_list_release(&map->from);
    id_list_release(&map->to);
}

static stipple_status map_add(struct id_map *map, int64_t from, int64_t to, stipple_error *error)
{
    TRY(id_list_add(&map->from, from, error));
    return id_list_add(&map->to, to, error);
}

/* Turns a source's id into the target's. False for a row that points at nothing. */
static bool translate(const struct id_map *map, struct argument *id)
{
    const size_t place = id_list_find(&map->from, id->integer);
    if (place < map->from.count)
        *id = INTEGER(map->to.items[place]);
    return place < map->from.count;
}

typedef stipple_status row_merger(struct merging *merging, struct transfer_row *row, stipple_error *error);

static stipple_status merge_each(struct merging *merging, const char *select, struct arguments arguments,
                                 row_merger *merge, stipple_error *error)
{
    struct rows rows = store_select(merging->source, select, arguments, error);
    while (rows_next(&rows)) {
        struct transfer_row row;
        transfer_read(&rows, &row);
        rows.status = merge(merging, &row, error);
        if (rows.status == STIPPLE_OK && merging->merge->rows++ % ROWS_BETWEEN_REPORTS == 0)
            rows.status =
                work_report(&merging->merge->target->work, "Merging", merging->merge->rows, 0, error);
    }
    return rows_finish(&rows);
}

#define SELECT_CAPTURES "SELECT id, label, captured_at FROM captures ORDER BY id"

/* A capture is known by its frames, since two can share a label and a second. */
static stipple_status merge_capture(struct merging *merging, struct transfer_row *row, stipple_error *error)
{
    int64_t id = 0;
    bool has_new_frames = false;
    struct rows frames = store_select(merging->source, "SELECT hash FROM images WHERE capture_id = ?",
                                      ARGS(row->values[0]), error);
    while (id == 0 && rows_next(&frames)) {
        struct transfer_row hash;
        transfer_read(&frames, &hash);
        frames.status = store_integer(merging->target, "SELECT capture_id FROM images WHERE hash = ?",
                                      transfer_arguments(&hash), &id, error);
        has_new_frames = id == 0;
    }
    TRY(rows_finish(&frames));
    if (has_new_frames) {
        TRY(store_run(merging->target, "INSERT INTO captures (label, captured_at) VALUES (?2, ?3)",
                      transfer_arguments(row), error));
        id = store_last_id(merging->target);
    }
    return id ? map_add(&merging->captures, row->values[0].integer, id, error) : STIPPLE_OK;
}

/*
 * A sharpness from a thumbnail is measured again, since an original may be here. `burst_files` stays behind.
 * So does the record of removals, with the images that are kept only for an undo.
 */
#define SELECT_IMAGES                                                                                        \
    "SELECT id, hash, format, width, height, sharpness, nullif(sharpness_source, 'thumbnail'),"              \
    " burst_sharpness, burst_stamp, capture_id FROM images"                                                  \
    " WHERE id NOT IN (SELECT image_id FROM removed_files WHERE holds_image)"                                \
    " OR id IN (SELECT image_id FROM files) ORDER BY id"

static stipple_status merge_image(struct merging *merging, struct transfer_row *row, stipple_error *error)
{
    const struct argument *hash = &row->values[1];
    if (hash->size != CODEC_HASH_SIZE)
        return FAIL(error, STIPPLE_DAMAGED, "an image has a damaged hash");
    int64_t id = 0;
    TRY(store_find_image(merging->target, hash->bytes, &id, error));
    struct argument *capture = &row->values[9];
    const bool is_frame = translate(&merging->captures, capture);
    if (id == 0) {
        row->count = 9;
        TRY(store_run(merging->target,
                      "INSERT OR FAIL INTO images (hash, format, width, height, sharpness, sharpness_source,"
                      " burst_sharpness, burst_stamp) VALUES (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
                      transfer_arguments(row), error));
        id = store_last_id(merging->target);
        merging->merge->counts.images++;
    }
    if (is_frame)
        TRY(store_run(merging->target, "UPDATE images SET capture_id = ? WHERE id = ? AND capture_id IS NULL",
                      ARGS(*capture, INTEGER(id)), error));
    return map_add(&merging->images, row->values[0].integer, id, error);
}

#define FILE_COLUMNS                                                                                         \
    "state, origin, bytes, modified, inode, changed, volume, rules_stamp, sidecar_stamp, taken_at, camera,"  \
    " latitude, longitude"
#define SELECT_FILES "SELECT id, image_id, CAST(path AS TEXT), " FILE_COLUMNS " FROM files ORDER BY id"

enum file_column {
    FILE_ID,
    FILE_IMAGE,
    FILE_PATH,
    FILE_STATE,
    FILE_ORIGIN
};

/* `is_taken` if another image has the path. */
static stipple_status place_file(struct merging *merging, struct transfer_row row, bool *is_taken,
                                 stipple_error *error)
{
    struct store *target = merging->target;
    const char *path = row.values[FILE_PATH].bytes;
    int64_t file_id = 0, image_id = 0, folder_id = 0;
    TRY(store_find_file(target, path, &file_id, &image_id, error));
    *is_taken = file_id != 0 && image_id != row.values[FILE_IMAGE].integer;
    if (*is_taken)
        return STIPPLE_OK;
    const int64_t source_id = row.values[FILE_ID].integer;
    if (file_id == 0) {
        const struct argument *origin = &row.values[FILE_ORIGIN];
        const bool is_file =
            origin->type == SQLITE_TEXT && strcmp(origin->bytes, origin_name(ORIGIN_FILE)) == 0;
        TRY(store_put_folder_of(target, is_file ? path : NULL, &folder_id, error));
        row.values[FILE_ID] = NULL_VALUE;
        row.values[row.count++] = INTEGER(folder_id);
        TRY(store_run(target,
                      "INSERT OR FAIL INTO files (id, image_id, path, " FILE_COLUMNS ", folder_id)"
                      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      transfer_arguments(&row), error));
        file_id = store_last_id(target);
        merging->merge->counts.photos++;
    }
    return map_add(&merging->files, source_id, file_id, error);
}

/* Two hosts can have different pictures at one path. The second is renamed, so that its labels still show. */
static stipple_status place_renamed(struct merging *merging, struct transfer_row *row, stipple_error *error)
{
    struct buffer name = {0};
    stipple_status status = store_blob(
        merging->target,
        "SELECT 'merged:' || lower(hex(substr(hash, 1, 6))) || ':' || ? || char(0) FROM images WHERE id = ?",
        ARGS(row->values[FILE_PATH], row->values[FILE_IMAGE]), &name, error);
    row->values[FILE_PATH] = TEXT((const char *)name.bytes);
    row->values[FILE_STATE] = TEXT(stipple_state_name(STIPPLE_OFFLINE));
    row->values[FILE_ORIGIN] = TEXT(origin_name(ORIGIN_CONFLICT));
    const uint64_t photos = merging->merge->counts.photos;
    bool is_taken = false;
    if (status == STIPPLE_OK)
        status = place_file(merging, *row, &is_taken, error);
    merging->merge->counts.renamed += merging->merge->counts.photos - photos;
    if (is_taken)
        status =
            FAIL(error, STIPPLE_INVALID, "another picture is already called %s", (const char *)name.bytes);
    buffer_release(&name);
    return status;
}

static stipple_status merge_file(struct merging *merging, struct transfer_row *row, stipple_error *error)
{
    if (!row->values[FILE_PATH].bytes || !translate(&merging->images, &row->values[FILE_IMAGE]))
        return FAIL_WITH(error, STIPPLE_DAMAGED, STIPPLE_REMEDY_CHECK,
                         "a file has no image; check that catalogue");
    bool is_taken = false;
    TRY(place_file(merging, *row, &is_taken, error));
    return is_taken ? place_renamed(merging, row, error) : STIPPLE_OK;
}

/* A table whose first columns are ids. */
struct dependent {
    const char *select;
    const char *insert;
    unsigned traits;
};

enum {
    OF_IMAGE = 0,
    OF_FILE = 1,
    TWO_IDS = 2,
    IS_LABEL = 4
};

/* The label ?2 as the target calls it. One that the row already has by its old name is left at that. */
#define OWN_NAME(table, id)                                                                                  \
    "(SELECT coalesce((SELECT new_label FROM renamed_labels WHERE old_label = ?2 AND NOT EXISTS"             \
    " (SELECT 1 FROM " table " WHERE " id " = ?1 AND label = ?2)), ?2) AS name)"
#define IMAGE_LABEL_NAME OWN_NAME("image_labels", "image_id")
#define FILE_LABEL_NAME OWN_NAME("file_labels", "file_id")

static const struct dependent dependents[] = {
    {"SELECT image_id, jpeg FROM thumbnails", "INSERT OR IGNORE INTO thumbnails VALUES (?, ?)", OF_IMAGE},
    {SQL_SELECT_KEYPOINTS, SQL_PUT_KEYPOINTS, OF_IMAGE},
    {"SELECT image_id, label, source FROM image_labels",
     "INSERT OR IGNORE INTO image_labels SELECT ?1, name, ?3 FROM " IMAGE_LABEL_NAME
     " WHERE NOT EXISTS (SELECT 1 FROM removed_labels WHERE image_id = ?1 AND label IN (name, ?2))",
     OF_IMAGE | IS_LABEL},
    {"SELECT file_id, label, source FROM file_labels",
     "INSERT OR IGNORE INTO file_labels SELECT ?1, name, ?3 FROM " FILE_LABEL_NAME
     " WHERE NOT EXISTS (SELECT 1 FROM removed_labels"
     " WHERE image_id = (SELECT image_id FROM files WHERE id = ?1) AND label IN (name, ?2))",
     OF_FILE | IS_LABEL},
    {"SELECT image_id, new_image_id, path, is_edit, is_carried FROM overwrites ORDER BY id",
     "INSERT INTO overwrites SELECT NULL, ?1, ?3, ?2, ?4, ?5"
     " WHERE NOT EXISTS (SELECT 1 FROM overwrites WHERE image_id = ?1 AND path = ?3)",
     OF_IMAGE | TWO_IDS},
    {"SELECT image_id, label, model, confidence FROM acceptances",
     "INSERT OR IGNORE INTO acceptances SELECT image_id, label, ?3, ?4 FROM image_labels WHERE image_id = ?1"
     " AND label IN (?2, (SELECT new_label FROM renamed_labels WHERE old_label = ?2))"
     " AND source = 'accepted'",
     OF_IMAGE},
    {"SELECT file_id FROM copy_choices WHERE keeper_id IS NULL",
     "INSERT OR IGNORE INTO copy_choices VALUES (?, NULL)", OF_FILE},
    /* Keepers come first. Nothing is given up for a file that the target has decided otherwise about. */
    {"SELECT file_id, keeper_id FROM copy_choices WHERE keeper_id NOT NULL ORDER BY file_id <> keeper_id",
     "INSERT OR IGNORE INTO copy_choices SELECT ?1, ?2"
     " WHERE ?2 IN (?1, (SELECT keeper_id FROM copy_choices WHERE file_id = ?2))",
     OF_FILE | TWO_IDS},
    {"SELECT image_id, decision FROM not_copies", "INSERT INTO temp.merged_decisions VALUES (?, ?)",
     OF_IMAGE},
    {"SELECT image_id, label FROM removed_labels", "INSERT INTO temp.merged_removals VALUES (?, ?)",
     OF_IMAGE},
};

static stipple_status merge_dependent(struct merging *merging, struct transfer_row *row, stipple_error *error)
{
    const struct dependent *table = merging->table;
    for (size_t i = 0; i < (table->traits & TWO_IDS ? 2U : 1U); i++)
        if (!translate(table->traits & OF_FILE ? &merging->files : &merging->images, &row->values[i]))
            return STIPPLE_OK;
    TRY(store_run(merging->target, table->insert, transfer_arguments(row), error));
    if (table->traits & IS_LABEL)
        merging->merge->counts.labels += store_changes(merging->target);
    return STIPPLE_OK;
}

#define ROOT_COLUMNS "path, is_named, labels, label_from_folder, label_pattern, excludes"

/* Tables without ids. Where both catalogues have a row, the target's stays. */
static const struct transfer independents[] = {
    {"SELECT " ROOT_COLUMNS " FROM roots WHERE is_named >= 0",
     "INSERT INTO roots (" ROOT_COLUMNS ") VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
     " ON CONFLICT DO UPDATE SET is_named = max(is_named, ?2), labels = coalesce(labels, ?3),"
     " label_from_folder = coalesce(label_from_folder, ?4), label_pattern = coalesce(label_pattern, ?5),"
     " excludes = coalesce(excludes, ?6)"},
    {"SELECT learnt_at, width, height, slack, pixels FROM backgrounds ORDER BY id",
     "INSERT INTO backgrounds SELECT NULL, ?1, ?2, ?3, ?4, ?5"
     " WHERE NOT EXISTS (SELECT 1 FROM backgrounds WHERE pixels = ?5)"},
    {"SELECT old_label, new_label FROM renamed_labels", "INSERT INTO temp.merged_renames VALUES (?, ?)"},
    {"SELECT path FROM folders WHERE id IN (SELECT folder_id FROM skipped_files)",
     "INSERT OR IGNORE INTO folders (path) VALUES (?)"},
    {"SELECT s.path, f.path, bytes, modified, format, reason, changed, codec_generation"
     " FROM skipped_files AS s JOIN folders AS f ON id = folder_id",
     "INSERT OR IGNORE INTO skipped_files SELECT ?1, id, ?3, ?4, ?5, ?6, ?7, ?8 FROM folders WHERE path = ?2"
     " AND NOT EXISTS (SELECT 1 FROM files WHERE path = ?1 AND state = 'present')"},
};

stipple_status merge_rows_begin(struct store *target, stipple_error *error)
{
    return store_script(target,
                        "CREATE TEMP TABLE merged_removals (image_id INTEGER, label TEXT);"
                        "CREATE TEMP TABLE merged_decisions (image_id INTEGER, decision INTEGER, PRIMARY KEY "
                        "(decision, image_id));"
                        "CREATE TEMP TABLE merged_renames (old_label TEXT, new_label TEXT)",
                        error);
}

/* Label changes wait until every source's labels are in, so the order of the sources does not matter. */
stipple_status merge_rows_end(struct store *target, stipple_error *error)
{
    return store_script(
        target,
        "DELETE FROM merged_removals AS m WHERE EXISTS"
        " (SELECT 1 FROM image_labels WHERE image_id = m.image_id AND label = m.label);"
        "INSERT OR IGNORE INTO removed_labels SELECT image_id, label FROM merged_removals;"
        "DELETE FROM file_labels WHERE (file_id, label) IN"
        " (SELECT id, label FROM merged_removals JOIN files USING (image_id));"
        /*
         * A rename would reach labels that still have the old name at their next rescan, or could form a
         * chain.
         */
        "INSERT OR IGNORE INTO renamed_labels SELECT old_label, new_label FROM merged_renames AS m"
        " WHERE NOT EXISTS (SELECT 1 FROM file_labels WHERE label = m.old_label)"
        " AND NOT EXISTS (SELECT 1 FROM renamed_labels WHERE old_label IN (m.old_label, m.new_label));"
        "DELETE FROM interim_labels;"
        "DROP TABLE merged_decisions; DROP TABLE merged_removals; DROP TABLE merged_renames",
        error);
}

/* Gives each of a source's decisions a new number, unless one that is here covers all of its images. */
static stipple_status merge_decisions(struct store *target, stipple_error *error)
{
    return store_script(
        target,
        "WITH sizes AS (SELECT decision, count(*) AS size FROM merged_decisions GROUP BY 1)"
        " DELETE FROM merged_decisions WHERE decision IN (SELECT m.decision FROM merged_decisions AS m"
        " JOIN sizes USING (decision) JOIN not_copies AS own USING (image_id)"
        " GROUP BY m.decision, own.decision HAVING count(*) = size);"
        "INSERT INTO not_copies SELECT (SELECT coalesce(max(decision), 0) FROM not_copies)"
        " + dense_rank() OVER (ORDER BY decision), image_id FROM merged_decisions;"
        "DELETE FROM merged_decisions",
        error);
}

/* Everything but vectors and models. */
static stipple_status merge_tables(struct merging *merging, stipple_error *error)
{
    TRY(merge_each(merging, SELECT_CAPTURES, NO_ARGS, merge_capture, error));
    TRY(merge_each(merging, SELECT_IMAGES, NO_ARGS, merge_image, error));
    TRY(merge_each(merging, SELECT_FILES, NO_ARGS, merge_file, error));
    for (merging->table = dependents; merging->table < dependents + COUNT_OF(dependents); merging->table++)
        TRY(merge_each(merging, merging->table->select, NO_ARGS, merge_dependent, error));
    TRY(merge_decisions(merging->target, error));
    return transfer_all(merging->source, merging->target, independents, COUNT_OF(independents), NO_ARGS,
                        error);
}

static stipple_status merge_vector(struct merging *merging, struct transfer_row *row, stipple_error *error)
{
    const struct stored_kind *kind = &merging->kind;
    const struct argument *vector = &row->values[1];
    if (vector->size != kind->shape.size)
        return FAIL(error, STIPPLE_DAMAGED, "one of its %s vectors has the wrong size", kind->shape.name);
    if (!translate(&merging->images, &row->values[0]))
        return STIPPLE_OK;
    struct store *target = merging->target;
    const int64_t image_id = row->values[0].integer;
    const bool is_provisional = row->values[2].integer;
    TRY(store_run(target, "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)",
                  ARGS(INTEGER(kind->id), INTEGER(image_id), *vector), error));
    if (store_changes(target) > 0)
        return is_provisional ? provisional_mark(target, kind->id, image_id, error) : STIPPLE_OK;

    /* Where both have a vector, the target's stays, unless only the source's was made from the original. */
    int64_t is_worse = 0;
    if (!is_provisional)
        TRY(store_integer(target, "SELECT 1 FROM provisional_vectors WHERE image_id = ? AND kind_id = ?",
                          ARGS(INTEGER(image_id), INTEGER(kind->id)), &is_worse, error));
    return is_worse ? store_put_remade(target, kind, image_id, vector->bytes, false, error) : STIPPLE_OK;
}

static stipple_status note_computed_kind(struct text_list *kinds, const char *name, stipple_error *error)
{
    for (size_t i = 0; i < kinds->count; i++)
        if (strcmp(kinds->items[i], name) == 0)
            return STIPPLE_OK;
    return text_list_add(kinds, name, strlen(name), error);
}

/* Vectors of another version or vocabulary are left behind, and their images are described again later. */
static stipple_status merge_kind(struct merging *merging, const char *name, stipple_error *error)
{
    struct stored_kind from, to;
    TRY(stored_kind_find(merging->source, name, &from, error));
    if (from.id == 0)
        return FAIL(error, STIPPLE_DAMAGED, "a descriptor has a damaged name");
    if (stored_kind_is_imported(&from)) {
        TRY(import_find_or_add_kind(merging->target, &from.shape, &to, error));
    } else {
        TRY(note_computed_kind(&merging->merge->computed_kinds, name, error));
        TRY(stored_kind_find(merging->target, name, &to, error));
    }
    const bool is_alike = to.id != 0 && to.version == from.version && to.shape.size == from.shape.size;
    merging->merge->lacks_vectors |= !is_alike;
    merging->kind = to;
    if (!is_alike)
        return STIPPLE_OK;
    return merge_each(merging,
                      "SELECT image_id, vector, EXISTS (SELECT 1 FROM provisional_vectors"
                      " WHERE image_id = v.image_id AND kind_id = ?1) FROM vectors AS v WHERE kind_id = ?1",
                      ARGS(INTEGER(from.id)), merge_vector, error);
}

stipple_status merge_rows(struct merge *merge, stipple_catalogue *source, stipple_error *error)
{
    struct merging merging = {.merge = merge, .target = &merge->target->store, .source = &source->store};
    struct text_list kinds = {0};
    TRY(store_begin_read(&source->store, error));
    stipple_status status = stored_kind_names(&source->store, &kinds, error);
    if (status == STIPPLE_OK)
        status = merge_tables(&merging, error);
    for (size_t i = 0; i < kinds.count && status == STIPPLE_OK; i++)
        status = merge_kind(&merging, kinds.items[i], error);
    text_list_release(&kinds);
    map_release(&merging.captures);
    map_release(&merging.images);
    map_release(&merging.files);
    return store_end(&source->store, status, error);
}
