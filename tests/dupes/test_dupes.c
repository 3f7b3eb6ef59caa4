/* Finding and removing copies while the catalogue changes, and past the end of a slice. */
#include "db/catalogue.h"
#include "db/statement.h"
#include "support/pictures.h"
#include "support/test.h"

#include <stipple/stipple.h>

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[32];
static stipple_catalogue *catalogue;

static void index_all(stipple_catalogue *into)
{
    stipple_index_counts counts;
    assert_ok(stipple_index(into, &(stipple_index_options){.paths = (const char *[]){"."}, .path_count = 1},
                            &counts, NULL));
}

static int make_library(void **state)
{
    strcpy(folder, "/tmp/stipple-dupes-XXXXXX");
    assert_true(mkdtemp(folder) && chdir(folder) == 0 && mkdir("kept", 0700) == 0);
    pictures_save_scene("kept/other.jpg", 2, 192, 144);
    pictures_save_scene("a.jpg", 1, 192, 144);
    pictures_save_scene("b.jpg", 1, 192, 144);
    assert_ok(stipple_catalogue_open("stipple.db", STIPPLE_CREATE, &catalogue, NULL));
    index_all(catalogue);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

static int remove_library(void **state)
{
    stipple_catalogue_close(catalogue);
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static bool add_to_kept_folder(void *context, const char *stage, uint64_t done, uint64_t total)
{
    if (access("kept/late.jpg", F_OK) == 0)
        return true;
    stipple_catalogue *other;
    pictures_save_scene("kept/late.jpg", 1, 192, 144);
    assert_ok(stipple_catalogue_open("stipple.db", STIPPLE_WRITE, &other, NULL));
    index_all(other);
    stipple_catalogue_close(other);
    return true;
}

static void a_file_that_comes_to_a_kept_folder_meanwhile_is_no_spare(void **state)
{
    stipple_catalogue_set_progress(catalogue, add_to_kept_folder, NULL);
    const stipple_dupes_options options = {.kept_folders = (const char *[]){"kept"}, .kept_folder_count = 1};
    stipple_dupes dupes;
    assert_ok(stipple_dupes_find(catalogue, &options, &dupes, NULL));
    assert_int_equal(access("kept/late.jpg", F_OK), 0);
    assert_int_equal(dupes.count, 1);
    for (const stipple_copy *copy = dupes.groups->copies; copy < dupes.groups->copies + dupes.groups->count;
         copy++)
        assert_false(copy->role == STIPPLE_SPARE_EXACT && strstr(copy->path, "/kept/"));
    stipple_dupes_release(&dupes);
}

static void a_spare_that_has_left_the_catalogue_still_finds_a_free_name(void **state)
{
    stipple_dupes dupes;
    stipple_removal *removal;
    assert_ok(stipple_dupes_find(catalogue, NULL, &dupes, NULL));
    assert_int_equal(mkdir("bin", 0700), 0);
    pictures_save_scene("bin/b.jpg", 3, 16, 16);
    assert_ok(stipple_removal_create(catalogue, &dupes, &(stipple_removal_options){.folder = "bin"}, &removal,
                                     NULL));
    assert_ok(store_script(&catalogue->store, "DELETE FROM files", NULL));
    alarm(60);
    assert_ok(stipple_removal_preview(removal, NULL, NULL, NULL));
    alarm(0);
    stipple_removal_destroy(removal);
    stipple_dupes_release(&dupes);
}

/* The first report of progress tells how many images were read. */
static bool note_total_and_stop(void *context, const char *stage, uint64_t done, uint64_t total)
{
    *(uint64_t *)context = total;
    return false;
}

static void each_of_many_images_is_read_once(void **state)
{
    assert_ok(
        store_script(&catalogue->store,
                     "WITH RECURSIVE n (id) AS (SELECT 3 UNION ALL SELECT id + 1 FROM n WHERE id < 9000)"
                     " INSERT INTO images (id, hash) SELECT id, id FROM n;"
                     "INSERT INTO files (path, folder_id, image_id, state)"
                     " SELECT id, 0, id, 'offline' FROM images WHERE id > 2;"
                     "INSERT INTO vectors SELECT kind_id, id, vector FROM images, vectors"
                     " WHERE id > 2 AND image_id = 1",
                     NULL));
    uint64_t count = 0;
    stipple_dupes dupes;
    stipple_catalogue_set_progress(catalogue, note_total_and_stop, &count);
    assert_int_equal(stipple_dupes_find(catalogue, NULL, &dupes, NULL), STIPPLE_CANCELLED);
    stipple_dupes_release(&dupes);
    assert_int_equal(count, 9000);
}

int main(void)
{
#define IN_A_LIBRARY(test) cmocka_unit_test_setup_teardown(test, make_library, remove_library)
    const struct CMUnitTest tests[] = {
        IN_A_LIBRARY(a_file_that_comes_to_a_kept_folder_meanwhile_is_no_spare),
        IN_A_LIBRARY(a_spare_that_has_left_the_catalogue_still_finds_a_free_name),
        IN_A_LIBRARY(each_of_many_images_is_read_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
