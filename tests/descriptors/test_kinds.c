/* What other programs see of an upgrade. */
#include "classify/models.h"
#include "db/statement.h"
#include "descriptors/describer.h"
#include "support/pictures.h"
#include "support/test.h"

#include <unistd.h>

enum {
    IMAGES = 300 /* more than one batch */
};

static char path[] = "/tmp/stipple-kinds-XXXXXX";
static stipple_catalogue *writer, *other;

static void add_image(const stipple_describer *describer, struct described_image *described, int number)
{
    int64_t image_id;
    described->row.hash[0] = (uint8_t)number;
    described->row.hash[1] = (uint8_t)(number >> 8);
    assert_ok(described_image_store(describer, described, &image_id, NULL, NULL));
}

static int fill_catalogue(void **state)
{
    close(mkstemp(path));
    assert_ok(stipple_catalogue_open(path, STIPPLE_CREATE, &writer, NULL));
    assert_ok(kinds_prepare(writer, &model_retrainer, NULL));
    stipple_describer *describer;
    assert_ok(describer_for_new_images(writer, &describer, NULL));
    struct picture picture = {.image = pictures_scene(1, SQUARE_SIDE, SQUARE_SIDE)};
    struct described_image described = {0};
    assert_ok(described_image_make(describer, &picture, &described, NULL));
    assert_ok(stipple_catalogue_begin(writer, NULL));
    for (int number = 0; number < IMAGES; number++)
        add_image(describer, &described, number);
    assert_ok(stipple_catalogue_end(writer, STIPPLE_OK, NULL));
    described_image_release(&described);
    image_release(&picture.image);
    stipple_describer_destroy(describer);
    return stipple_catalogue_open(path, STIPPLE_WRITE, &other, NULL) != STIPPLE_OK;
}

static int remove_catalogue(void **state)
{
    stipple_catalogue_close(other);
    stipple_catalogue_close(writer);
    return unlink(path);
}

static void outdate_sdpf(void)
{
    assert_ok(store_script(&writer->store,
                           "UPDATE descriptor_kinds SET version = -1 WHERE kind = 'sdpf';"
                           "UPDATE vectors SET vector = zeroblob(256) WHERE kind_id = (SELECT id FROM "
                           "descriptor_kinds WHERE kind = 'sdpf')",
                           NULL));
}

static int64_t old_vectors_seen(void)
{
    int64_t count = -1;
    assert_ok(store_integer(&other->store, "SELECT count(*) FROM descriptors WHERE vector = zeroblob(256)",
                            NO_ARGS, &count, NULL));
    return count;
}

static bool read_then_stop(void *context, const char *stage, uint64_t done, uint64_t total)
{
    assert_int_equal(old_vectors_seen(), IMAGES);
    return done == 0;
}

static void readers_see_the_old_vectors_until_an_upgrade_ends(void **state)
{
    outdate_sdpf();
    stipple_catalogue_set_progress(writer, read_then_stop, NULL);
    assert_int_equal(kinds_prepare(writer, &model_retrainer, NULL), STIPPLE_CANCELLED);
    assert_int_equal(old_vectors_seen(), IMAGES);

    stipple_catalogue_set_progress(writer, NULL, NULL);
    assert_ok(kinds_prepare(writer, &model_retrainer, NULL));
    assert_int_equal(old_vectors_seen(), 0);
}

/* Adds an image as an older program would, and removes the last. */
static bool write_once(void *has_written, const char *stage, uint64_t done, uint64_t total)
{
    if (!*(bool *)has_written)
        assert_ok(store_script(&other->store,
                               "CREATE TABLE mine (x);"
                               "INSERT INTO images (id, hash) VALUES (1000, x'01');"
                               "INSERT INTO thumbnails SELECT 1000, jpeg FROM thumbnails LIMIT 1;"
                               "INSERT INTO descriptors VALUES (1000, 'sdpf', zeroblob(256));"
                               "DELETE FROM images WHERE id = 300",
                               NULL));
    return *(bool *)has_written = true;
}

static void an_upgrade_lets_writers_in_and_takes_in_their_work(void **state)
{
    bool has_written = false;
    outdate_sdpf();
    stipple_catalogue_set_progress(writer, write_once, &has_written);
    assert_ok(kinds_prepare(writer, &model_retrainer, NULL));
    stipple_catalogue_set_progress(writer, NULL, NULL);
    assert_true(has_written);
    assert_int_equal(old_vectors_seen(), 0);
}

static void a_vector_of_a_replaced_version_is_not_stored(void **state)
{
    struct kind kind;
    const int8_t vector[256] = {1};
    assert_ok(kind_resolve(writer, "sdpf", &kind, NULL));
    assert_ok(stored_kind_put_vector(&writer->store, &kind.parts[0].stored, 1, vector, NULL));
    outdate_sdpf();
    assert_int_equal(stored_kind_put_vector(&writer->store, &kind.parts[0].stored, 1, vector, NULL),
                     STIPPLE_BUSY);
    assert_int_equal(old_vectors_seen(), IMAGES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_see_the_old_vectors_until_an_upgrade_ends),
        cmocka_unit_test(an_upgrade_lets_writers_in_and_takes_in_their_work),
        cmocka_unit_test(a_vector_of_a_replaced_version_is_not_stored),
    };
    return cmocka_run_group_tests(tests, fill_catalogue, remove_catalogue);
}
