/* Filters, as a C program gives them. */
#include "db/catalogue.h"
#include "db/statement.h"
#include "support/test.h"

#include <stipple/stipple.h>

#include <unistd.h>

static char path[] = "/tmp/stipple-filters-XXXXXX";
static stipple_catalogue *catalogue;

static int fill_catalogue(void **state)
{
    close(mkstemp(path));
    assert_ok(stipple_catalogue_open(path, STIPPLE_CREATE, &catalogue, NULL));
    return store_script(&catalogue->store,
                        "INSERT INTO images (id, hash) VALUES (1, 1);"
                        "INSERT INTO files (path, folder_id, image_id, state, taken_at)"
                        " VALUES ('a', 0, 1, 'offline', '2024-07-31T12:00:00')",
                        NULL) != STIPPLE_OK;
}

static int remove_catalogue(void **state)
{
    stipple_catalogue_close(catalogue);
    return unlink(path);
}

static uint64_t count_labelled(const stipple_filter *filter)
{
    uint64_t images = 0;
    assert_ok(stipple_label_add(catalogue, "x", filter, &images, NULL));
    assert_ok(stipple_label_remove(catalogue, "x", NULL, NULL, NULL));
    return images;
}

static void an_empty_list_picks_nothing(void **state)
{
    int64_t *ids;
    size_t count;
    assert_ok(stipple_images_list(catalogue, &(stipple_filter){.label = "absent"}, &ids, &count, NULL));
    assert_int_equal(count_labelled(&(stipple_filter){.image_ids = ids, .image_count = count}), 0);
    assert_int_equal(count_labelled(&(stipple_filter){.paths = (const char *[]){"a"}}), 0);
    assert_int_equal(count_labelled(&(stipple_filter){0}), 1);
    free(ids);
}

static void dates_are_iso_8601(void **state)
{
    for (const char **date = (const char *[]){"2024", "2024-07-31", "2024-07-31T12:00:00", NULL}; *date;
         date++)
        assert_int_equal(count_labelled(&(stipple_filter){.taken_from = *date, .taken_to = *date}), 1);
    for (const char **date = (const char *[]){"", "24", "31/07/2024", "2024-7-31", "July", NULL}; *date;
         date++)
        assert_int_equal(stipple_label_add(catalogue, "x", &(stipple_filter){.taken_to = *date}, NULL, NULL),
                         STIPPLE_INVALID);
}

static void a_confidence_is_no_percentage(void **state)
{
    size_t accepted;
    assert_int_equal(stipple_predictions_accept(catalogue, NULL, NULL, 90, &accepted, NULL), STIPPLE_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_list_picks_nothing),
        cmocka_unit_test(dates_are_iso_8601),
        cmocka_unit_test(a_confidence_is_no_percentage),
    };
    return cmocka_run_group_tests(tests, fill_catalogue, remove_catalogue);
}
