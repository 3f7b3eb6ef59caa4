/* Searching a catalogue through its packed copy and its cache. */
#include "support/test.h"

#include "base/random.h"

#include <stipple/search.h>
#include <stipple/sql.h>

#include <stdio.h>
#include <unistd.h>

enum {
    ROWS = 4500,
    LENGTH = 100,
    QUERIES = 50,
    K = 4
};

static int8_t rows[ROWS][LENGTH];
static char path[] = "/tmp/stipple-search-XXXXXX";
static stipple_catalogue *catalogue;

static void run(const char *sql)
{
    assert_ok(stipple_sql_run(catalogue, sql, NULL, NULL, NULL));
}

/* Row r belongs to image 3 r + 1, so that chunks are only partly full. */
static int make_catalogue(void **state)
{
    random_fill(&(struct random){1}, rows, sizeof rows);
    const int file = mkstemp(path);
    assert_int_equal(write(file, rows, sizeof rows), sizeof rows);
    close(file);
    char sql[1024];
    snprintf(sql, sizeof sql,
             "INSERT INTO descriptor_kinds VALUES (7, 'noise', 0, 'int8', %d, 'l2');"
             "WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 3 FROM n LIMIT %d)"
             " INSERT INTO images (id, hash) SELECT id, id FROM n;"
             "INSERT INTO files (path, folder_id, image_id, state) SELECT id, 0, id, 'offline' FROM images;"
             "INSERT INTO vectors SELECT 7, id, substr(readfile('%s'), id / 3 * %d + 1, %d) FROM images",
             LENGTH, ROWS, path, LENGTH, LENGTH);
    char name[sizeof path + 3];
    snprintf(name, sizeof name, "%s.db", path);
    assert_ok(stipple_catalogue_open(name, STIPPLE_CREATE, &catalogue, NULL));
    run(sql);
    return unlink(path);
}

static int remove_catalogue(void **state)
{
    const int result = unlink(stipple_catalogue_path(catalogue));
    stipple_catalogue_close(catalogue);
    return result;
}

static void check_batch(const char *where, int64_t modulus)
{
    const stipple_filter filter = {.where = where};
    const stipple_search search = {
        .kind = "noise", .vectors = rows, .count = QUERIES, .k = K, .filter = &filter};
    stipple_neighbour neighbours[QUERIES][K];
    size_t found;
    assert_ok(stipple_search_images(catalogue, &search, neighbours[0], &found, NULL));
    assert_int_equal(found, K);
    for (size_t query = 0; query < QUERIES; query += 7) {
        size_t as_near = 0;
        for (int64_t row = 0; row < ROWS; row++) {
            double distance;
            assert_ok(stipple_distance(catalogue, "noise", rows[query], rows[row], &distance, NULL));
            for (size_t rank = 0; rank < K; rank++)
                assert_true(neighbours[query][rank].image_id != 3 * row + 1 ||
                            neighbours[query][rank].distance == distance);
            as_near += (3 * row + 1) % modulus == 0 && distance <= neighbours[query][K - 1].distance;
        }
        assert_int_equal(as_near, K);
    }
}

static void batches_are_exact_from_the_file_and_from_memory(void **state)
{
    stipple_catalogue_set_threads(catalogue, 3);
    check_batch(NULL, 1);
    check_batch(NULL, 1);
    check_batch("image_id % 5 = 0", 5);
    assert_ok(stipple_search_check(catalogue, NULL));
}

static void a_kind_that_changes_shape_loses_its_copy(void **state)
{
    const stipple_search search = {.kind = "noise", .vectors = rows, .count = 1, .k = 1};
    stipple_neighbour nearest;
    size_t found;
    run("UPDATE descriptor_kinds SET length = length - 1");
    assert_ok(stipple_search_images(catalogue, &search, &nearest, &found, NULL));
    assert_int_equal(found, 0);
    run("UPDATE descriptor_kinds SET length = length + 1");
    assert_ok(stipple_search_images(catalogue, &search, &nearest, &found, NULL));
    assert_int_equal(found, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_are_exact_from_the_file_and_from_memory),
        cmocka_unit_test(a_kind_that_changes_shape_loses_its_copy),
    };
    return cmocka_run_group_tests(tests, make_catalogue, remove_catalogue);
}
