/*
 * The SQL functions. The first byte picks a query, and the rest are its values: each a type, a size and
 * bytes.
 */
#include "codec/span.h"
#include "db/catalogue.h"
#include "db/statement.h"
#include "db/store.h"

#include <stipple/classify.h>
#include <stipple/sql.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char rows[] =
    "INSERT INTO descriptor_kinds VALUES (1, 'b', 0, 'int8', 8, 'l2'), (2, 'c', 0, 'int8', 8, 'cosine'),"
    " (3, 'f', 0, 'float32', 2, 'l2'), (4, 'g', 0, 'float32', 2, 'cosine');"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 19 FROM n WHERE i < 400)"
    " INSERT INTO images (id, hash) SELECT i, i FROM n;"
    "INSERT INTO files (path, folder_id, image_id, state) SELECT id, 0, id, 'offline' FROM images;"
    "INSERT INTO image_labels SELECT id, id % 2, 'user' FROM images;"
    "INSERT INTO vectors SELECT k.id, i.id, CAST(printf('%04d%04d', i.id % 2 * 9999, i.id) AS BLOB)"
    " FROM descriptor_kinds AS k, images AS i";

/* Those of the first few end in a distance, which must never fall. */
enum {
    SEARCHES = 6
};
static const char *const queries[] = {
    "SELECT *, distance FROM stipple_nearest(?1, ?3, ?2)",
    "SELECT nearest_to, nearest_k, distance FROM stipple_nearest(?1, ?3, ?2) WHERE image_id = ?4",
    "SELECT * FROM stipple_nearest(?1, ?3, ?2) WHERE image_id IN (?4, ?5, 20) AND image_id IN (?5, ?6)",
    "SELECT distance FROM stipple_nearest(?1, ?3, ?2) WHERE distance < ?4 AND distance <= ?5 LIMIT ?6",
    "SELECT path, distance FROM stipple_nearest(?1, NULL, ?2) JOIN photos USING (image_id) ORDER BY distance",
    "SELECT distance FROM stipple_nearest(?1)",
    "SELECT n.* FROM descriptors, stipple_nearest(vector, ?3, ?2) AS n LIMIT 40",
    "SELECT *, bins_of, bins_kind FROM stipple_bins(?1, ?2) UNION ALL SELECT *, 1, 2 FROM stipple_bins(?3)",
    "SELECT stipple_distance(?1, ?3, ?2), stipple_distance(?4, ?5, ?6), stipple_distance(?1, ?3)",
    "SELECT stipple_classify(?1, ?2), stipple_classify(?3, ?4), stipple_classify(?5)",
    "SELECT stipple_describe(?1, ?2), stipple_describe(?1)",
};

static void open_catalogue(stipple_catalogue *catalogue)
{
    struct store *store = &catalogue->store;
    if (sqlite3_open(":memory:", &store->connection) != SQLITE_OK ||
        migrate_apply(store, true, &(bool){false}, NULL) != STIPPLE_OK ||
        store_script(store, rows, NULL) != STIPPLE_OK || stipple_sql_enable(catalogue, NULL) != STIPPLE_OK)
        abort();
    for (const char *const *kind = (const char *[]){"b", "c", "f", "g", NULL}; *kind; kind++)
        if (stipple_train(catalogue, &(stipple_train_options){.model = *kind, .descriptor = *kind}, NULL,
                          NULL) != STIPPLE_OK)
            abort();
}

static void bind_next(sqlite3_stmt *statement, int place, struct span *rest)
{
    const uint32_t type = span_take_big_endian(rest, 1);
    const struct span value = span_take(rest, span_take_big_endian(rest, 2));
    union {
        int64_t integer;
        double real;
    } number = {0};
    memcpy(&number, value.bytes, size_min(value.size, sizeof number));
    if (type == SQLITE_INTEGER)
        sqlite3_bind_int64(statement, place, number.integer);
    else if (type == SQLITE_FLOAT)
        sqlite3_bind_double(statement, place, number.real);
    else if (type == SQLITE_TEXT)
        sqlite3_bind_text(statement, place, (const char *)value.bytes, (int)value.size, SQLITE_STATIC);
    else if (type == SQLITE_BLOB)
        sqlite3_bind_blob(statement, place, value.bytes, (int)value.size, SQLITE_STATIC);
    else if (type != SQLITE_NULL)
        sqlite3_bind_zeroblob(statement, place, (int)(uint16_t)number.integer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static stipple_catalogue catalogue;
    if (!catalogue.store.connection)
        open_catalogue(&catalogue);
    if (size == 0)
        return 0;
    struct span rest = {data, size};
    const size_t query = span_take_big_endian(&rest, 1) % COUNT_OF(queries);
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(catalogue.store.connection, queries[query], -1, &statement, NULL) != SQLITE_OK)
        abort();
    for (int place = 1; place <= sqlite3_bind_parameter_count(statement); place++)
        bind_next(statement, place, &rest);
    for (double farthest = 0; sqlite3_step(statement) == SQLITE_ROW;) {
        const double distance = sqlite3_column_double(statement, sqlite3_column_count(statement) - 1);
        if (query < SEARCHES && distance < farthest)
            abort();
        farthest = distance;
    }
    sqlite3_finalize(statement);
    return 0;
}
