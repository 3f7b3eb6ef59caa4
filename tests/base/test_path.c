/* Splitting, joining and resolving paths. */
#include "support/test.h"

#include "base/file.h"

static void assert_gives(char *result, const char *expected)
{
    assert_string_equal(result, expected);
    free(result);
}

static void splits_and_joins(void **state)
{
    assert_gives(path_folder("/a/b.jpg"), "/a");
    assert_gives(path_folder("/b.jpg"), "/");
    assert_gives(path_folder("b.jpg"), "");
    assert_gives(path_join("/", "a"), "/a");
    assert_gives(path_join("/a", "b"), "/a/b");
    assert_string_equal(path_name("/a/b.jpg"), "b.jpg");
}

static void spells_an_absent_path_one_way(void **state)
{
    assert_gives(path_absolute("//no such place/./a/../b//"), "/no such place/b");
    assert_gives(path_absolute("/.."), "/");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_and_joins),
        cmocka_unit_test(spells_an_absent_path_one_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
