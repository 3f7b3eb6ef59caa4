#include "exchange/board_sql.h"

#include "classify/models_sql.h"
#include "exchange/transfer.h"

#include <stipple/classify.h>

#define CHOSEN_KINDS                                                                                         \
    "(SELECT id FROM descriptor_kinds WHERE instr('+sdpf2+sdpf+' || ?1 || '+', '+' || kind || '+'))"

stipple_status store_board_begin(struct store *from, struct store *board, const char *descriptor,
                                 int64_t model_id, stipple_error *error)
{
    static const struct transfer kinds[] = {
        {"SELECT id, kind, version, type, length, metric FROM descriptor_kinds WHERE id IN " CHOSEN_KINDS,
         "INSERT INTO descriptor_kinds VALUES (?, ?, ?, ?, ?, ?)"},
        {"SELECT kind_id, image_count, data FROM vocabularies WHERE kind_id IN " CHOSEN_KINDS,
         "INSERT INTO vocabularies VALUES (?, ?, ?)"},
    };
    /* Every label there is an example, so what picked them here is dropped. */
    static const struct transfer model[] = {
        {"SELECT trained_at, descriptor, descriptor_stamp, vector_scale, options, report FROM models WHERE "
         "id = ?",
         "INSERT INTO models (id, " MODEL_COLUMNS ") VALUES (1, '" STIPPLE_DEFAULT_MODEL "', ?, ?, ?, ?, -1,"
         " json_remove(?, '$.where', '$.labels', '$.source'), ?)"},
        {"SELECT class, label FROM model_labels WHERE model_id = ?",
         "INSERT INTO model_labels VALUES (1, ?, ?)"},
        {"SELECT data FROM model_data WHERE model_id = ?", "INSERT INTO model_data VALUES (1, ?)"},
    };
    static const struct transfer backgrounds = {
        "SELECT id, learnt_at, width, height, slack, pixels FROM backgrounds",
        "INSERT INTO backgrounds VALUES (?, ?, ?, ?, ?, ?)"};
    TRY(transfer_all(from, board, &backgrounds, 1, NO_ARGS, error));
    TRY(transfer_all(from, board, kinds, COUNT_OF(kinds), ARGS(TEXT(descriptor)), error));
    return transfer_all(from, board, model, COUNT_OF(model), ARGS(INTEGER(model_id)), error);
}

#define FIRST_FILE "(SELECT id FROM files WHERE image_id = ?1 ORDER BY state <> 'present', id LIMIT 1)"

stipple_status store_board_add_example(struct store *from, struct store *board, int64_t image_id,
                                       const char *label, stipple_error *error)
{
    static const struct transfer image[] = {
        {"SELECT id, label, captured_at FROM captures WHERE id = (SELECT capture_id FROM images WHERE id = "
         "?)",
         "INSERT OR IGNORE INTO captures VALUES (?, ?, ?)"},
        {"SELECT id, hash, format, width, height, capture_id, sharpness, sharpness_source FROM images WHERE "
         "id = ?",
         "INSERT OR IGNORE INTO images (id, hash, format, width, height, capture_id, sharpness, "
         "sharpness_source)"
         " VALUES (?, ?, ?, ?, ?, ?, ?, ?)"},
        {"SELECT image_id, jpeg FROM thumbnails WHERE image_id = ?",
         "INSERT OR IGNORE INTO thumbnails VALUES (?, ?)"},
        {"SELECT kind_id, image_id, vector FROM vectors WHERE kind_id IN (SELECT id FROM descriptor_kinds) "
         "AND image_id = ?",
         "INSERT OR IGNORE INTO vectors SELECT id, ?2, ?3 FROM descriptor_kinds WHERE id = ?1"},
        {"SELECT kind_id, image_id FROM provisional_vectors WHERE image_id = ?",
         "INSERT OR IGNORE INTO provisional_vectors SELECT ?2, id, 0 FROM descriptor_kinds WHERE id = ?1"},
        {"SELECT id, path FROM folders WHERE id = (SELECT folder_id FROM files WHERE id = " FIRST_FILE ")",
         "INSERT OR IGNORE INTO folders (id, path) VALUES (?, ?)"},
        {"SELECT id, path, folder_id, image_id, bytes FROM files WHERE id = " FIRST_FILE,
         "INSERT OR IGNORE INTO files (id, path, folder_id, image_id, bytes, state) VALUES (?, ?, ?, ?, ?, "
         "'offline')"},
    };
    TRY(transfer_all(from, board, image, COUNT_OF(image), ARGS(INTEGER(image_id)), error));
    return store_run(board, "INSERT INTO image_labels VALUES (?, ?, 'user')",
                     ARGS(INTEGER(image_id), TEXT(label)), error);
}

stipple_status store_board_settle_model(struct store *board, stipple_error *error)
{
    return store_script(board, "UPDATE models SET label_clock = (SELECT ticks FROM label_clock)", error);
}

/* A draft's journal is in memory, where VACUUM would put every page. A draft that fails is thrown away. */
stipple_status store_board_compact(struct store *board, stipple_error *error)
{
    sqlite3_db_config(board->connection, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL); /* or the pragma is ignored */
    return store_script(board, "PRAGMA journal_mode = OFF; VACUUM", error);
}
